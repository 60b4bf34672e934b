package io.megatrace.service;

import static io.megatrace.service.Workload.opCounts;
import static io.megatrace.service.Workload.range;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.it.TracedJob;
import io.megatrace.it.TracedJob.Started;
import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The installed daemon, with the real library and real signals. */
class DaemonIT {
  private static final String MESSAGE =
      "\\[\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d\\.\\d{6}] \\[Rank: -?\\d+]"
          + " \\[(ERROR|WARN|INFO)] \\[\\w+\\.java:\\d+:\\S+] .+";

  @TempDir Path temp;
  private TracedJob job;

  @BeforeEach
  void createJob() throws IOException {
    job = new TracedJob(temp).env("NCCL_MEGATRACE_SENSTIME", "200");
  }

  @AfterEach
  void endJob() {
    job.close();
  }

  private Path log(int rank) {
    return job.logs().resolve("rank_" + rank + ".log");
  }

  private Started serving() throws Exception {
    Started daemon = job.env("MEGATRACE_LOG_LEVEL", "INFO").daemon();
    TracedJob.await("the daemon", () -> daemon.err().contains("Serving"));
    return daemon;
  }

  @Test
  void killedAgainAndAgainItWritesEachCallOnceEverywhere() throws Exception {
    job.env("MEGATRACE_RING_SIZE", "512M").env("MEGATRACE_OUTPUT_CSV", "csv");
    Started ranks = job.sim(2, "loop 150 { burst 200; sleep 20ms }");
    Random random = new Random(1);
    for (int kills = 0; kills < 4; kills++) {
      long before = log(0).toFile().length();
      Started daemon = job.daemon();
      TracedJob.await(
          "progress",
          () ->
              log(0).toFile().length() > before
                  || (!ranks.process().isAlive() && job.queues().isEmpty()));
      Thread.sleep(random.nextInt(150));
      daemon.kill();
    }
    ranks.succeed();
    assertThat(job.drain().err()).isEmpty();

    for (int rank = 0; rank < 2; rank++) {
      assertThat(opCounts(log(rank))).isEqualTo(range(0, 30_000));
      assertThat(job.events(rank, Operation.class).stream().map(Operation::opCount).toList())
          .isEqualTo(range(0, 30_000));
      assertThat(job.events(rank, RankEnd.class)).hasSize(1);
    }
    List<Path> tables = AtomicFiles.list(temp.resolve("csv"), "*");
    assertThat(tables).hasSize(2);
    for (Path table : tables) {
      assertThat(Files.readAllLines(table).size()).isEqualTo(30_001);
    }
    assertThat(job.queues()).isEmpty();
  }

  @Test
  void theServicesDaemonWaitsForAnotherAndTakesOverWhenThatIsKilled() throws Exception {
    Started first = serving();
    Started stopped = standingBy();
    stopped.signal("TERM");
    stopped.succeed();
    Started service = standingBy();
    first.signal("STOP");
    job.sim(1, "burst 100").succeed();

    first.kill();

    TracedJob.await("the takeover", () -> job.queues().isEmpty());
    assertThat(opCounts(log(0))).isEqualTo(range(0, 100));
    assertThat(service.process().isAlive()).isTrue();
  }

  /** Starts a daemon with the options of the systemd unit. */
  private Started standingBy() throws Exception {
    String unit =
        Files.readString(TracedJob.ROOT.resolve("daemon/deploy/systemd/megatrace-daemon@.service"));
    String options = unit.split("ExecStart=megatrace-daemon ")[1].lines().findFirst().orElseThrow();
    Started daemon = job.daemon(options.split(" "));
    TracedJob.await("the standby", () -> daemon.err().contains("Waiting for the daemon"));
    return daemon;
  }

  @Test
  void sigtermWritesTheCallThatHangsAndASecondDaemonLeavesQuietly() throws Exception {
    job.env("NCCL_MEGATRACE_SENSTIME", "600000");
    Started daemon = serving();
    assertThat(job.env("MEGATRACE_LOG_LEVEL", null).daemon().succeed().err()).isEmpty();
    Started asked = job.daemon("--metrics", "0");
    assertThat(asked.status()).isEqualTo(2);
    assertThat(asked.err()).contains("take no effect");
    Started ranks = job.sim(1, "burst 3; await go; burst 4; print called; sleep forever");
    TracedJob.await("the first lines", () -> !job.lines(0).isEmpty());
    Files.createFile(temp.resolve("go"));
    ranks.awaitOutput("called", 1);
    daemon.signal("TERM");

    assertThat(daemon.succeed().err().lines()).isNotEmpty().allMatch(line -> line.matches(MESSAGE));
    assertThat(opCounts(log(0))).isEqualTo(range(0, 7));
    assertThat(job.queues()).hasSize(1);
  }

  @Test
  void goesOnAfterBothDirectoriesAreDeleted() throws Exception {
    Started daemon = serving();
    Started ranks = job.sim(1, "burst 5; await go; loop 50 { burst 2; sleep 20ms }");
    TracedJob.await("the first lines", () -> job.lines(0).size() == 5);
    Files.move(job.logs(), temp.resolve("old-logs"));
    Workload.deleteTree(Files.move(job.queueDirectory(), temp.resolve("old-queues")));
    TracedJob.await("a new queue", () -> job.queues().size() == 1);
    Files.createFile(temp.resolve("go"));
    ranks.succeed();
    TracedJob.await("the end", () -> job.queues().isEmpty());

    assertThat(opCounts(log(0))).as(daemon::err).isEqualTo(range(5, 105));
  }

  @Test
  void anUnwritableLogPathKeepsTheQueueForALaterDaemon() throws Exception {
    job.env("NCCL_MEGATRACE_LOG_PATH", "file/logs");
    Path file = Files.createFile(temp.resolve("file"));
    job.sim(2, "burst 5").succeed();
    Started blocked = job.daemon("--once");
    assertThat(blocked.status()).isEqualTo(2);
    assertThat(blocked.err().lines())
        .singleElement()
        .asString()
        .matches(MESSAGE)
        .contains("Cannot write the logs");

    Files.delete(file);
    job.daemon("--idle-exit", "200ms").succeed();
    assertThat(job.megatrace("tail", "file/logs").succeed().out().lines()).hasSize(10);
  }

  @ParameterizedTest
  @ValueSource(strings = {"C", "xx_XX.UTF-8"})
  void theJobsLocaleAndJavaOptionsDoNotBreakIt(String locale) throws Exception {
    job.env("LC_ALL", null).env("LANG", locale).env("JAVA_TOOL_OPTIONS", "-XX:+UseG1GC");
    String script =
        "export NCCL_MEGATRACE_LOG_PATH=$(printf 'n\\303\\251e'); exec \"$0\" -n 1 'burst 5'";
    job.traced("sh", "-c", script, TracedJob.SIM.resolve("megatrace-sim-job").toString()).succeed();
    assertThat(job.drain().err()).isEmpty();
    Started count =
        job.untraced("sh", "-c", "wc -l <$(printf 'n\\303\\251e')/rank_0.log && rm -r n??e");
    assertThat(count.succeed().out()).isEqualTo("5\n");
  }

  @Test
  void tailFollowsFromAnEmptyDirectoryIntoTheNextRun() throws Exception {
    Started tail = job.megatrace("tail", "-f", "logs");
    serving();
    job.sim(2, "burst 3").succeed();
    tail.awaitOutput("AllReduce", 6);
    job.sim(2, "allgather 8").succeed();
    tail.awaitOutput("AllGather", 2);

    assertThat(tail.out().lines()).hasSize(8);
    assertThat(tail.err()).contains("run~2");
  }

  @Test
  void theLauncherNamesAMissingJava() throws Exception {
    Path bare = Files.createDirectories(temp.resolve("tree/lib/java")).getParent().getParent();
    Files.createFile(bare.resolve("lib/java/megatrace.jar"));
    Path launcher =
        Files.copy(
            TracedJob.HOME.resolve("bin/megatrace"),
            Files.createDirectory(bare.resolve("bin")).resolve("megatrace"));
    Path old =
        Files.writeString(
            Files.createDirectories(temp.resolve("jdk/bin")).resolve("java"), "#!/bin/sh\n");
    assertThat(old.toFile().setExecutable(true)).isTrue();
    Files.writeString(temp.resolve("jdk/release"), "JAVA_VERSION=\"1.8.0_402\"\n");
    assertThat(job.megatrace("--version").succeed().out())
        .matches("megatrace \\d+\\.\\d+\\.\\d+\n");

    job.env("JAVA_HOME", null).env("PATH", old.getParent() + ":" + System.getenv("PATH"));
    Started failed = job.untraced("bash", launcher.toString(), "--version");
    assertThat(failed.status()).isEqualTo(2);
    assertThat(List.of(failed.err().split("; ")))
        .containsExactly(
            "megatrace: Java 17 or later is needed in JAVA_HOME or on the PATH",
            old + " is older\n");
  }
}
