package io.megatrace.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.JobSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpusTest {
  @TempDir Path root;

  private void gpu(String pci, int minor, boolean inContainer) throws IOException {
    Files.writeString(
        Files.createDirectories(root.resolve("driver/nvidia/gpus").resolve(pci))
            .resolve("information"),
        "Model: \t\t H100\nGPU UUID: \t GPU-" + minor + "abc\nDevice Minor: \t " + minor + "\n");
    if (inContainer) {
      Files.createFile(root.resolve("nvidia" + minor));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "'', 0, GPU-3abc",
    "'', 1, GPU-0abc",
    "'', 2, ''",
    "'', -1, ''",
    "'1,0', 0, GPU-0abc",
    "1, -1, GPU-0abc",
    "GPU-3a, 0, GPU-3abc",
    "MIG-1, 0, ''"
  })
  void anOrdinalCountsTheVisibleDevicesByAddress(String visible, int ordinal, String uuid)
      throws IOException {
    assertThat(find(visible, ordinal, "/job_1/task_0")).isEqualTo(uuid);
  }

  @ParameterizedTest
  @CsvSource({"0, ''", "'', ''", "GPU-1a, GPU-1abc"})
  void aProcessInAnotherCgroupHasOnlyTheGpuThatItNames(String visible, String uuid)
      throws IOException {
    assertThat(find(visible, 0, "/job_1/task_1")).isEqualTo(uuid);
  }

  private String find(String visible, int ordinal, String cgroup) throws IOException {
    gpu("0000:18:00.0", 1, false);
    gpu("0000:2a:00.0", 3, true);
    gpu("0000:3b:00.0", 0, true);
    Files.writeString(
        Files.createDirectory(root.resolve("self")).resolve("cgroup"), "0::/job_1/task_0");
    Files.writeString(Files.createDirectory(root.resolve("7")).resolve("cgroup"), "0::" + cgroup);
    JobSettings job =
        new JobSettings(
            root, root, 1, false, 1, "ERROR", "", "", 0, Map.of("CUDA_VISIBLE_DEVICES", visible));
    return new Gpus(root, root).find(ordinal, 7, job).uuid();
  }
}
