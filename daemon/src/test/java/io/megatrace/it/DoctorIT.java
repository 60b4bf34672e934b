package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.queue.QueueSurvey;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code megatrace doctor} on the built tree. */
class DoctorIT {
  @TempDir private Path directory;

  @Test
  void aSoundInstallationPassesAndIsLeftAsItWas() throws Exception {
    Path nccl = Files.writeString(directory.resolve("libnccl.so.2"), "NCCL version 2.28.9+cuda12");
    try (TracedJob job = new TracedJob(directory).env("MEGATRACE_AUTOSTART", null)) {
      job.env("LD_LIBRARY_PATH", directory.toString()).env("KUBERNETES_SERVICE_HOST", null);

      assertThat(job.megatrace("doctor").succeed().out())
          .containsPattern("OK +library")
          .contains("2.28.9 in " + nccl.toRealPath())
          .containsPattern("OK +plugin")
          .containsPattern("OK +RemoveIPC")
          .containsPattern("OK +daemon .*a trial start worked")
          .doesNotContain("FAIL");
      assertThat(job.logs()).doesNotExist();
      assertThat(job.queueDirectory()).doesNotExist();
    }
  }

  @Test
  void eachFaultComesWithItsFix() throws Exception {
    try (TracedJob job = new TracedJob(directory)) {
      job.sim(2, "allreduce 8").succeed();
      Files.createFile(job.logs());
      TracedJob.Started doctor = job.env("NCCL_PROFILER_PLUGIN", "inspector").megatrace("doctor");

      assertThat(doctor.status()).isEqualTo(1);
      assertThat(doctor.out())
          .containsPattern("WARN +plugin .*inspector.*\n +fix: unset NCCL_PROFILER_PLUGIN")
          .containsPattern("FAIL +logs .*not a directory\n +fix: set NCCL_MEGATRACE_LOG_PATH")
          .containsPattern("WARN +daemon .*MEGATRACE_AUTOSTART.*\n +fix: run megatrace-daemon")
          .containsPattern("WARN +daemon +2 queues .*\n +fix: run megatrace-daemon --once");
    }
  }

  @Test
  void itSeesARunningDaemon() throws Exception {
    try (TracedJob job = new TracedJob(directory)) {
      job.env("MEGATRACE_LOG_LEVEL", "INFO");
      TracedJob.Started daemon = job.daemon();
      TracedJob.await("the daemon", () -> (daemon.out() + daemon.err()).contains("Serving"));

      assertThat(QueueSurvey.served(job.queueDirectory())).isTrue();
      assertThat(job.megatrace("doctor").succeed().out()).contains("one is serving");
    }
  }
}
