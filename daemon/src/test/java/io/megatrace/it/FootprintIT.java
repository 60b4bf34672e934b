package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Loss;
import io.megatrace.event.RankEnd;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the library leaves alone, how it takes bad settings, and the daemon that it starts. */
class FootprintIT extends JobFixture {
  @Test
  void aProcessWithNothingToRecordGetsNothing() throws Exception {
    job.env("MEGATRACE_AUTOSTART", "1").env("RANK", "0").env("MEGATRACE_RING_SIZE", "wrong");
    TracedJob.Started shell = job.traced("sh", "-c", "ls /proc/$$/task | wc -l").succeed();
    assertThat(shell.out().strip()).isEqualTo("1");
    assertThat(shell.err()).isEmpty();
    assertThat(job.queueDirectory()).doesNotExist();
  }

  @Test
  void disabledCreatesNothing() throws Exception {
    job.env("MEGATRACE_AUTOSTART", "1").env("NCCL_MEGATRACE_ENABLE", "0").sim(2, "tour").succeed();
    assertThat(job.queueDirectory()).doesNotExist();
    assertThat(job.logs()).doesNotExist();
  }

  @Test
  void forkedWorkersNeitherEndNorOutliveTheirRank() throws Exception {
    TracedJob.Started started =
        job.sim(
            1,
            "allreduce 1; loop 3 { fork { group { }; exit 3 } }; allreduce 2; fork wait=0 { await"
                + " released }; kill");
    assertThat(started.status()).isNotZero();
    assertThat(job.queues()).hasSize(1);
    try {
      job.drain();
    } finally {
      Files.createFile(job.directory().resolve("released"));
    }
    assertThat(logged(0, "Data")).containsExactly("1", "2");
    assertThat(job.events(0, RankEnd.class))
        .extracting(RankEnd::how)
        .containsExactly(RankEnd.How.KILLED);
  }

  @Test
  void eachUnusableSettingGetsOneMessageAndItsDefault() throws Exception {
    Map<String, String> defaults =
        Map.of(
            "NCCL_MEGATRACE_ENABLE",
            "1",
            "NCCL_MEGATRACE_SENSTIME",
            "3000",
            "MEGATRACE_LOG_LEVEL",
            "ERROR",
            "MEGATRACE_LOG_LAYOUT",
            "plain",
            "MEGATRACE_LOG_LIMIT",
            "1G",
            "MEGATRACE_RING_SIZE",
            "32M",
            "MEGATRACE_DETAIL",
            "progress",
            "NCCL_PROFILE_EVENT_MASK",
            "6",
            "MEGATRACE_CLOCK",
            "counter");
    defaults.keySet().forEach(name -> job.env(name, "-1\u001b[2J\n"));
    List<String> messages = job.sim(1, "allreduce 1").succeed().err().lines().toList();
    assertThat(messages).hasSameSizeAs(defaults.keySet());
    defaults.forEach(
        (name, value) ->
            assertThat(messages)
                .filteredOn(line -> line.contains(name + "=\"-1?[2J?\""))
                .singleElement()
                .asString()
                .endsWith("using the default, " + value));
    job.drain();
    assertThat(job.lines(0)).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"link", "shared", "file"})
  void aQueueDirectoryThatIsNotPrivateIsRefused(String kind) throws Exception {
    Path elsewhere = Files.createDirectory(job.directory().resolve("elsewhere"));
    switch (kind) {
      case "link" -> Files.createSymbolicLink(job.queueDirectory(), elsewhere);
      case "shared" ->
          Files.setPosixFilePermissions(
              Files.createDirectory(job.queueDirectory()),
              PosixFilePermissions.fromString("rwxrwxrwx"));
      default -> Files.createFile(job.queueDirectory());
    }
    assertThat(job.sim(1, "burst 25").succeed().err())
        .contains("MEGATRACE_QUEUE_DIR", "runs untraced", "25 operations were not recorded");
    assertThat(job.queues()).isEmpty();
    assertThat(elsewhere).isEmptyDirectory();
  }

  @Test
  void aLimitOnFileSizeDoesNotKillTheJob() throws Exception {
    job.traced("sh", "-c", "ulimit -f 1024; exec \"$0\" --rank 0 --size 1 'burst 25'", SIM_JOB)
        .succeed();
    job.drain();
    assertThat(
            job.lines(0).size()
                + job.events(0, Loss.class).stream().mapToLong(Loss::operations).sum())
        .isEqualTo(25);
  }

  @Test
  void theJobStartsOneDetachedDaemonAndAnotherIfItDies() throws Exception {
    job.env("MEGATRACE_AUTOSTART", "1").env("NCCL_MEGATRACE_SENSTIME", "200");
    TracedJob.Started started = job.sim(4, "allreduce 1; await go; allreduce 2; await end");
    TracedJob.await("the first line", () -> job.lines(3).size() == 1);
    assertThat(job.autostartedDaemons()).hasSize(1);
    ProcessHandle daemon = job.autostartedDaemons().get(0);
    Path proc = Path.of("/proc/" + daemon.pid());
    String[] stat = Files.readString(proc.resolve("stat")).replaceFirst(".*\\) ", "").split(" ");
    assertThat(List.of(stat[2], stat[3]))
        .as("its group and session")
        .containsOnly("" + daemon.pid());
    assertThat(started.process().descendants()).doesNotContain(daemon);
    assertThat(Files.readString(proc.resolve("maps"))).doesNotContain("libmegatrace");
    assertThat(Files.readSymbolicLink(proc.resolve("fd/0"))).hasToString("/dev/null");
    assertThat(Files.readSymbolicLink(proc.resolve("fd/2")))
        .isEqualTo(job.queueDirectory().resolve("daemon.log"));

    daemon.destroyForcibly();
    Files.createFile(job.directory().resolve("go"));
    TracedJob.await("the second line", () -> job.lines(3).size() == 2);
    Files.createFile(job.directory().resolve("end"));
    started.succeed();
    TracedJob.await("the idle daemon's exit", () -> job.autostartedDaemons().isEmpty());
    assertThat(logged(3, "Data")).containsExactly("1", "2");
    assertThat(job.queues()).isEmpty();
  }
}
