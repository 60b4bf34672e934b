package io.megatrace.service;

import static io.megatrace.service.Workload.calls;
import static io.megatrace.service.Workload.info;
import static io.megatrace.service.Workload.opCounts;
import static io.megatrace.service.Workload.range;
import static io.megatrace.service.Workload.settings;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.JobSettings;
import io.megatrace.event.Loss;
import io.megatrace.event.RankEnd;
import io.megatrace.service.MemoryQueues.Job;
import io.megatrace.store.logdir.TestRuns;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WorkerTest {
  @RegisterExtension final CapturedLog said = new CapturedLog();
  @TempDir Path temp;
  private Path logs;
  private Path log;
  private Rig rig;

  @BeforeEach
  void createRig() {
    logs = temp.resolve("logs");
    log = logs.resolve("rank_0.log");
    rig = new Rig(logs);
  }

  private Job start(int calls) throws IOException {
    Job job = rig.queues.job(settings(logs), info(1, 0, 2)).add(calls(0, calls)).publish();
    rig.restart();
    return job;
  }

  @Test
  void writesWhatWaitedAtOnceAndLaterCallsInBatchesWithinTheWindow() throws IOException {
    Job job = start(2);
    rig.run(25);
    assertThat(opCounts(log)).isEqualTo(range(0, 2));

    for (int call = 2; call < 400; call++) {
      job.add(calls(call, call + 1));
      rig.run(25);
      assertThat(opCounts(log).size()).isGreaterThan(call - 3000 / 25 * 3 / 4);
    }
    rig.run(3000);

    List<String> lines = Files.readAllLines(log);
    assertThat(opCounts(log)).isEqualTo(range(0, 400));
    assertThat(lines.stream().map(line -> line.split("]")[0]).distinct())
        .startsWith("[save_count 1", "[save_count 2", "[save_count 3")
        .hasSizeLessThan(10);
  }

  @ParameterizedTest
  @ValueSource(ints = {-24, 0, 24})
  void keepsItsWindowAndHeartbeatWhenTheClockIsStepped(int hours) throws IOException {
    Job job = start(1);
    rig.run(100);
    rig.unix += TimeUnit.HOURS.toNanos(hours);
    job.add(calls(1, 2));
    for (int window = 0; window < 3; window++) {
      long before = rig.unix;
      rig.run(3000);
      assertThat(opCounts(log)).isEqualTo(range(0, 2));
      assertThat(rig.state().heartbeat()).isBetween(before, rig.unix);
      assertThat(rig.state().ranks().get(0).aliveAt()).isBetween(before, rig.unix);
      assertThat(rig.state().left()).isFalse();
    }
  }

  @Test
  void releasesACrowdedRingEarly() throws IOException {
    Job job = start(1);
    rig.run(50);
    job.add(calls(1, 10)).fill = 0.3;
    rig.run(50);
    assertThat(job.released).isEqualTo(21);
  }

  @Test
  void aBacklogIsReleasedOnceThatIsWorthACheckpoint() throws IOException {
    Job job = start(1);
    rig.run(50);
    final int before = job.released;
    job.add(calls(1, 100_000)).fill = 0.9;
    job.releasable = 0.1;
    rig.run(50);
    assertThat(job.released).isEqualTo(before);

    job.releasable = 0.2;
    rig.run(10);
    assertThat(job.released).isGreaterThan(before).isLessThan(200_000);
  }

  @Test
  void removesADeadProcesssQueueAndRecordsItsEnd() throws IOException {
    start(5).exit();
    rig.run(50);
    assertThat(rig.queues.jobs).isEmpty();
    assertThat(rig.history()).last().isInstanceOf(RankEnd.class);
    assertThat(rig.state().left()).isTrue();
    assertThat(rig.state().ranks().get(0).state().end()).isPresent();
    assertThat(logs.toFile().list()).containsExactlyInAnyOrder("runs", "rank_0.log");
    assertThat(said.lines).isEmpty();
  }

  @Test
  void aLaterDaemonKeepsTheRanksThatEndedUnderAnEarlierOne() throws IOException {
    start(5).exit();
    rig.run(50);
    rig.queues.job(settings(logs), info(2, 1, 2)).add(calls(0, 7)).publish();
    rig.restart();
    rig.run(50);
    assertThat(rig.newest().stateFiles()).hasSize(1);
    assertThat(rig.state().ranks())
        .extracting(rank -> rank.state().operations())
        .containsExactly(5L, 7L);
  }

  @Test
  void stoppingDrainsALiveProcessAndLeavesItsQueue() throws IOException {
    Job job = rig.queues.job(settings(logs), info(1, 0, 2)).add(calls(0, 9000)).publish();
    assertThat(rig.restart().finish()).isTrue();
    assertThat(opCounts(log)).isEqualTo(range(0, 9000));
    assertThat(rig.state().left()).isTrue();
    assertThat(rig.queues.jobs).containsExactly(job);
  }

  @Test
  void anUnwritableDirectoryGetsOneMessageAndLosesNothing() throws IOException {
    Files.writeString(logs, "in the way");
    Job job = start(10);
    rig.queues.job(settings(logs), info(2, 1, 2)).add(calls(0, 3)).exit().publish();
    rig.restart();
    rig.run(20_000);
    assertThat(said.lines)
        .singleElement()
        .asString()
        .startsWith("ERROR Cannot write the logs in " + logs);
    assertThat(job.released).isZero();

    Files.delete(logs);
    rig.run(3000);
    assertThat(opCounts(log)).isEqualTo(range(0, 10));
    assertThat(opCounts(logs.resolve("rank_1.log"))).isEqualTo(range(0, 3));
  }

  @Test
  void aDiskThatFillsUpInAFlushRepeatsNothing() throws IOException {
    Job job = start(10);
    rig.run(100);
    Path draft = Files.createSymbolicLink(logs.resolve(".resume/.1.new"), Path.of("/dev/full"));
    rig.restart();
    job.add(calls(10, 20));
    rig.run(20_000);
    assertThat(said.lines).singleElement().asString().contains("No space left on device");
    assertThat(job.released).isEqualTo(21);

    Files.delete(draft);
    job.add(calls(20, 30));
    rig.run(6000);
    assertThat(opCounts(log)).isEqualTo(range(0, 30));
    assertThat(rig.opCountsInHistory()).isEqualTo(range(0, 30));
    assertThat(rig.state().ranks().get(0).state().operations()).isEqualTo(30);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "runs",
        "runs/run",
        "runs/run/rank_0.history",
        "runs/run/rank_0.history/000001.events"
      })
  void goesOnAfterItsFilesAreDeleted(String deleted) throws IOException {
    Job job = start(10);
    rig.run(100);
    Workload.deleteTree(logs.resolve(deleted));
    job.add(calls(10, 20));
    rig.run(6000);
    assertThat(opCounts(log)).endsWith(range(10, 20).toArray(Long[]::new)).doesNotHaveDuplicates();
    assertThat(rig.opCountsInHistory()).isEqualTo(range(10, 20));
    assertThat(rig.history())
        .filteredOn(Loss.class::isInstance)
        .extracting("operations")
        .containsExactly(10L);
    assertThat(rig.state().ranks().get(0).state().operations()).isEqualTo(20);
    assertThat(said.lines).isEmpty();
  }

  @Test
  void anIdleJobsDeletedDirectoryComesBack() throws IOException {
    start(10);
    rig.run(100);
    Workload.deleteTree(logs);
    rig.run(6000);
    assertThat(rig.state().ranks().get(0).state().operations()).isEqualTo(10);
  }

  @Test
  void anIdleJobsDeletedCheckpointComesBack() throws IOException {
    Job job = start(10);
    rig.run(100);
    Workload.deleteTree(logs.resolve(".resume"));
    rig.run(6000);
    rig.restart();
    job.add(calls(10, 20));
    rig.run(3000);
    assertThat(opCounts(log)).isEqualTo(range(0, 20));
    assertThat(said.lines).isEmpty();
  }

  @Test
  void aBusyRunsFoldersChangeOnlyToShowThatItIsAlive() throws IOException {
    Job job = start(10);
    rig.run(100);
    Path run = rig.newest().path();
    List<Path> folders = List.of(logs, logs.resolve(".resume"), run, run.resolve("rank_0.history"));
    FileTime old = FileTime.fromMillis(1_000_000);
    for (Path folder : folders) {
      Files.setLastModifiedTime(folder, old);
    }
    for (int second = 10; second < 25; second++) {
      job.add(calls(second, second + 1));
      rig.run(1000);
    }
    assertThat(opCounts(log)).hasSizeGreaterThan(22);
    assertThat(rig.state().heartbeat()).isGreaterThan(rig.unix - TimeUnit.SECONDS.toNanos(3));
    assertThat(folders).allMatch(folder -> folder.toFile().lastModified() == old.toMillis());

    rig.run(22_000);
    assertThat(folders)
        .filteredOn(folder -> folder.toFile().lastModified() != old.toMillis())
        .containsExactly(run);
  }

  @Test
  void withNoTextLogOnlyTheHistoryIsWrittenAndOlderLinksGo() throws IOException {
    start(5).exit();
    rig.run(50);
    rig.queues
        .job(settings(logs, "next", 1 << 30, Map.of("MEGATRACE_TEXT_LOG", "0")), info(2, 0, 2))
        .add(calls(0, 7))
        .exit()
        .publish();
    rig.restart();
    rig.run(50);
    Path run = logs.resolve("runs/next");
    assertThat(run.toFile().list()).contains("rank_0.history").doesNotContain("rank_0.log");
    assertThat(logs.toFile().list()).containsExactly("runs");
  }

  @Test
  void theSmallBatchesOfASmallLogLimitAreNoReasonToRest() throws IOException {
    rig.queues
        .job(settings(logs, "", 64 << 10, Map.of()), info(1, 0, 2))
        .add(calls(0, 100))
        .publish();
    Worker worker = rig.restart();
    worker.step();
    assertThat(worker.behind()).isTrue();
    rig.run(1000);
    assertThat(worker.behind()).isFalse();
  }

  @Test
  void anOldJobDoesNotWriteIntoTheRunThatReplacedItsDeletedOne() throws IOException {
    Job old = start(10);
    rig.run(100);
    Workload.deleteTree(logs);
    Path next = TestRuns.write(logs, Map.of(0, List.of(info(2, 0, 2), Workload.operation(77))));
    old.add(calls(10, 20));
    rig.run(6000);
    assertThat(opCounts(next.resolve("rank_0.log"))).containsExactly(77L);
    assertThat(opCounts(logs.resolve("runs/run~2/rank_0.log"))).isEqualTo(range(10, 20));
  }

  @Test
  void aLogThatAUserEmptiesIsAppendedTo() throws IOException {
    Job job = start(10);
    rig.run(100);
    Files.writeString(log, "");
    job.add(calls(10, 20));
    rig.run(3000);
    assertThat(opCounts(log)).isEqualTo(range(10, 20));
  }

  @Test
  void aCorruptQueueIsSetAsideAfterWhatPrecedesTheDamage() throws IOException {
    Job bad = start(10);
    bad.corruptAt = 9;
    rig.queues.job(settings(logs), info(2, 1, 2)).add(calls(0, 3)).publish();
    rig.restart();
    rig.run(100);
    assertThat(rig.queues.setAside).containsExactly(bad);
    assertThat(opCounts(log)).isEqualTo(range(0, 4));
    assertThat(rig.history()).last().hasFieldOrPropertyWithValue("cause", Loss.Cause.DAMAGED);
    assertThat(opCounts(logs.resolve("rank_1.log"))).isEqualTo(range(0, 3));
    assertThat(said.lines).singleElement().asString().contains("set aside", "a record is corrupt");
  }

  @Test
  void aCorruptQueueIsNotReadAgainByTheNextDaemon() throws IOException {
    Job bad = start(10);
    bad.corruptAt = 9;
    rig.restart().drain();
    rig.restart();
    rig.run(100);
    assertThat(rig.queues.setAside).containsExactly(bad);
    assertThat(opCounts(log)).isEqualTo(range(0, 4));
    assertThat(rig.history()).filteredOn(Loss.class::isInstance).hasSize(1);
  }

  @Test
  void aDamagedCheckpointSetsTheQueueAsideRatherThanOverwriteTheLog() throws IOException {
    Job job = start(10);
    rig.run(100);
    Files.writeString(logs.resolve(".resume/1"), "rubbish");
    rig.restart();
    rig.run(100);
    assertThat(rig.queues.setAside).containsExactly(job);
    assertThat(opCounts(log)).isEqualTo(range(0, 10));
  }

  @Test
  void lossIsToldAndKeptButIsNoLine() throws IOException {
    start(2)
        .add(List.of(new Loss(Workload.START, 14, 7, Loss.Cause.RING_FULL)))
        .add(calls(9, 10))
        .exit();
    rig.run(100);
    assertThat(opCounts(log)).containsExactly(0L, 1L, 9L);
    assertThat(rig.state().ranks().get(0).state().lostOperations()).isEqualTo(7);
    assertThat(said.lines).singleElement().asString().contains("14 records", "7 operations");
  }

  @Test
  void aJobsOwnLevelShowsItsMessages() throws IOException {
    JobSettings verbose =
        new JobSettings(temp, logs, 3000, false, 1 << 20, "INFO", "", "", -1, Map.of());
    rig.queues.job(verbose, info(1, 0, 2)).add(calls(0, 1)).publish();
    rig.queues.job(settings(logs), info(2, 1, 2)).add(calls(0, 1)).publish();
    rig.restart();
    rig.run(100);
    assertThat(said.lines).singleElement().asString().startsWith("INFO Process 4711 is rank 0 of");
  }

  @Test
  void aFailingOutputGetsAMessageAndTheOthersGoOn() throws IOException {
    Path file = Files.writeString(temp.resolve("file"), "");
    rig.outputs.add(new CountingOutput("unwritable", file, () -> {}));
    rig.outputs.add(new CountingOutput("buggy", temp, () -> Integer.parseInt("oops")));
    rig.outputs.add(new CountingOutput("good", temp.resolve("new"), () -> {}));
    Job job = start(2);
    rig.run(100);
    rig.restart();
    job.add(calls(2, 3));
    rig.run(3000);
    assertThat(temp.resolve("new/good0")).hasContent("1\n1\n1\nend\n");
    assertThat(opCounts(log)).isEqualTo(range(0, 3));
    assertThat(said.lines)
        .satisfiesExactly(
            line -> assertThat(line).contains("'unwritable'", file.toString()),
            line -> assertThat(line).contains("'buggy'", "oops"));
  }

  @Test
  void logAndHistoryStayWithinTheLimitAndKeepTheNewest() throws IOException {
    long limit = 64 << 10;
    Job job = rig.queues.job(settings(logs, "", limit, Map.of()), info(1, 0, 1)).publish();
    job.add(List.of(Workload.ready(Workload.COMM, 0, 1))).add(calls(0, 8000)).exit();
    rig.restart();
    while (!rig.queues.jobs.isEmpty()) {
      rig.run(25);
      long state = Files.size(rig.newest().stateFiles().get(0));
      assertThat(Workload.bytesUnder(rig.newest().path()) - state).isLessThanOrEqualTo(limit);
    }
    assertThat(opCounts(log)).isSorted().endsWith(7999L);
    assertThat(rig.history().get(1)).isEqualTo(Workload.ready(Workload.COMM, 0, 1));
    Loss trimmed = (Loss) rig.history().get(2);
    assertThat(trimmed.cause()).isEqualTo(Loss.Cause.TRIMMED);
    assertThat(rig.opCountsInHistory())
        .isEqualTo(range(trimmed.operations(), 8000))
        .hasSizeGreaterThan(100);
  }
}
