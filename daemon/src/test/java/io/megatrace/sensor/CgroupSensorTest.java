package io.megatrace.sensor;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.evidence.CgroupState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CgroupSensorTest {
  @TempDir private Path root;

  private void write(String file, String text) throws IOException {
    Files.createDirectories(root.resolve(file).getParent());
    Files.writeString(root.resolve(file), text);
  }

  private CgroupState first() {
    return CgroupSensor.first(new ProcEntry(root.resolve("7")), root.resolve("cgroup"));
  }

  @Test
  void version2CountsInTheNearestGroupThatHasTheController() throws IOException {
    write("7/cgroup", "0::/slurm/job_1/task_0\n");
    write("cgroup/slurm/job_1/memory.events", "oom 9\noom_kill 2\noom_group_kill 7\n");
    write("cgroup/slurm/job_1/task_0/cpu.stat", "nr_periods 100\nnr_throttled 10\n");
    CgroupState start = first();
    assertThat(CgroupSensor.changed(start, 50)).isEmpty();

    write("cgroup/slurm/job_1/memory.events", "oom 9\noom_kill 3\noom_group_kill 7\n");
    write("cgroup/slurm/job_1/task_0/cpu.stat", "nr_periods 200\nnr_throttled 70\n");
    CgroupState later = CgroupSensor.changed(start, 99).orElseThrow();

    assertThat(later.newKills()).isOne();
    assertThat(later.killedAt()).isEqualTo(99);
    assertThat(later.throttledShare()).isEqualTo(0.6);
  }

  @Test
  void version1InAContainerThatSeesItsOwnGroupAsTheTop() throws IOException {
    write("7/cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n");
    write("cgroup/memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 4\n");

    assertThat(first().killsAtStart()).isEqualTo(4);
    assertThat(first().cpuFile()).as("not readable").isEmpty();
  }
}
