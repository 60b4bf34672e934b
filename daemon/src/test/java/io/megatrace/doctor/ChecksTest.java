package io.megatrace.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.doctor.Result.Level;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChecksTest {
  @TempDir private Path root;
  private final Map<String, String> variables = new HashMap<>();
  private Path queues = Path.of("/dev/shm/megatrace-1000");

  @ParameterizedTest
  @CsvSource({
    "2.18.1, WARN, only the preload",
    "2.26.2, WARN, GPU's own times",
    "2.27.5, WARN, capture",
    "2.28.9, OK, 2.28.9",
    "3.0.0, OK, 3.0.0"
  })
  void ncclIsJudgedByItsVersion(String version, Level level, String words) throws Exception {
    Path library = write("libnccl.so.2", "NCCL version %s\0NCCL version " + version + "+cuda12.8");
    Result result = examine(new NcclCheck(Optional.of(library)));
    assertThat(result.level()).isEqualTo(level);
    assertThat(result.finding()).contains(words);
  }

  @Test
  void theVersionIsFoundAcrossChunksAndInNoise() throws Exception {
    Random random = new Random(6);
    String banner = "NCCL version 2.28.19+";
    for (int before = 0; before <= banner.length(); before++) {
      byte[] bytes = new byte[NcclVersion.CHUNK + 100];
      random.nextBytes(bytes);
      Path file = Files.write(root.resolve("noise"), bytes);
      assertThat(NcclVersion.of(file)).isEmpty();
      for (int at = 0; at < banner.length(); at++) {
        bytes[NcclVersion.CHUNK - before + at] = (byte) banner.charAt(at);
      }
      assertThat(NcclVersion.of(Files.write(file, bytes))).contains(new NcclVersion(2, 28, 19));
    }
    assertThat(NcclVersion.of(write("libnccl.so.2.21.5", "NCCL version 99999999999.1.1 ")))
        .contains(new NcclVersion(2, 21, 5));
  }

  @Test
  void aPluginInAFileCompetesUntilTheEnvironmentNamesOurs() throws Exception {
    write("etc/nccl.conf", "NCCL_DEBUG=WARN\nNCCL_PROFILER_PLUGIN=\u001b[2Jother\n");
    Result competing = examine(new PluginCheck());
    assertThat(competing.level()).isEqualTo(Level.WARN);
    assertThat(competing.text()).contains("other", "etc/nccl.conf").doesNotContain("\u001b");

    variables.put("NCCL_PROFILER_PLUGIN", "megatrace");
    assertThat(examine(new PluginCheck()).level()).isEqualTo(Level.OK);
  }

  @ParameterizedTest
  @CsvSource({
    "'', '', WARN",
    "#RemoveIPC=yes, '', WARN",
    "#RemoveIPC=no, '', OK",
    "RemoveIPC = no, #RemoveIPC=yes, OK",
    "RemoveIPC=no, RemoveIPC=true, WARN",
    "RemoveIPC=yes, RemoveIPC=off, OK"
  })
  void removeIpcFollowsTheLastSetting(String main, String dropIn, Level level) throws Exception {
    Files.createDirectories(root.resolve("run/systemd/system"));
    write("etc/systemd/logind.conf", "[Login]\n" + main);
    write("usr/lib/systemd/logind.conf.d/50-site.conf", "[Login]\n" + dropIn);
    assertThat(examine(new RemoveIpcCheck()).level()).isEqualTo(level);

    write("var/lib/systemd/linger/trainer", "");
    assertThat(examine(new RemoveIpcCheck()).level()).isEqualTo(Level.OK);
  }

  @Test
  void theQueueDirectoryMustBePrivateAndRoomy() throws Exception {
    queues = Files.createDirectory(root.resolve("queues"));
    variables.put("MEGATRACE_RING_SIZE", "1000TiB");
    assertThat(examine(new QueueCheck()).fix()).contains("lower MEGATRACE_RING_SIZE");

    Files.setPosixFilePermissions(queues, PosixFilePermissions.fromString("rwxrwxrwx"));
    Result shared = examine(new QueueCheck());
    assertThat(shared.level()).isEqualTo(Level.FAIL);
    assertThat(shared.finding()).contains("other users can write");
  }

  @Test
  void aMissingOrBrokenLibraryFails() throws Exception {
    assertThat(examine(new LibraryCheck()).text()).contains("FAIL", "is missing");
    write("lib/libmegatrace.so", "not a library");
    assertThat(examine(new LibraryCheck()).text()).contains("FAIL", "does not load");
  }

  @Test
  void aDaemonThatCannotStartFails() throws Exception {
    queues = root.resolve("queues");
    assertThat(examine(new DaemonCheck()).text()).contains("FAIL", "does not start");
  }

  @ParameterizedTest
  @CsvSource({"'', OK", "1, OK", "2, WARN", "3, WARN"})
  void stacksNeedPySpyAndYamasLeave(String scope, Level level) throws Exception {
    variables.put("PATH", root.resolve("bin").toString());
    write("proc/sys/kernel/yama/ptrace_scope", scope);
    assertThat(examine(new StacksCheck()).fix()).contains("pip install py-spy");

    assertThat(write("bin/py-spy", "#!/bin/sh\n").toFile().setExecutable(true)).isTrue();
    assertThat(examine(new StacksCheck()).level()).isEqualTo(level);
  }

  private Result examine(Check check) throws Exception {
    return check.examine(new Site(variables, root, root, queues, 1000, "trainer")).get(0);
  }

  private Path write(String name, String text) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    return Files.writeString(root.resolve(name), text);
  }
}
