package io.megatrace.service;

import static io.megatrace.service.Workload.calls;
import static io.megatrace.service.Workload.info;
import static io.megatrace.service.Workload.opCounts;
import static io.megatrace.service.Workload.range;
import static io.megatrace.service.Workload.settings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.service.MemoryQueues.Job;
import io.megatrace.store.file.SlotFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Kills the daemon between any two of its steps, including those inside a flush. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@Tag("slow")
class ExactlyOnceTest {
  @RegisterExtension final CapturedLog said = new CapturedLog();
  @TempDir Path temp;
  private boolean killed;

  private static final class Killed extends Error {
    private static final long serialVersionUID = 1L;
  }

  private Rig rig(int seed) {
    Random random = new Random(seed);
    Rig rig = new Rig(temp.resolve("logs"));
    rig.queues.atEachCall =
        () -> {
          if (random.nextInt(7) == 0) {
            throw new Killed();
          }
        };
    rig.outputs.add(new CountingOutput("steps", temp, rig.queues.atEachCall));
    return rig;
  }

  private static void step(Rig rig) throws IOException {
    try {
      rig.run(25);
    } catch (Killed killed) {
      rig.restart();
    }
  }

  private static void drain(Rig rig) throws IOException {
    while (!rig.queues.jobs.isEmpty()) {
      step(rig);
    }
  }

  private void assertWhole(Rig rig, int rank, int calls) throws IOException {
    assertThat(rig.state().ranks())
        .singleElement()
        .satisfies(only -> assertThat(only.state().operations()).isEqualTo(calls));
    assertThat(rig.history()).filteredOn(RankEnd.class::isInstance).hasSize(1);
    assertThat(temp.resolve("steps" + rank)).hasContent("1\n".repeat(calls) + "end\n");
    assertThat(said.lines).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5})
  void eachLineIsWrittenOnceAndNoneIsTakenBack(int seed) throws IOException {
    Rig rig = rig(seed);
    Path log = rig.logs.resolve("runs/run/rank_0.log");
    Job job = rig.queues.job(settings(rig.logs), info(1, 0, 1)).publish();
    rig.restart();
    String seen = "";
    for (int round = 0; round < 60; round++) {
      job.add(calls(round * 200L, round * 200L + 200)).fill = round % 9 == 0 ? 0.3 : 0;
      step(rig);
      String now = Files.exists(log) ? Files.readString(log) : "";
      assertThat(now.startsWith(seen)).as("a follower's lines stay").isTrue();
      seen = now;
    }
    job.exit();
    drain(rig);
    assertThat(opCounts(log)).isEqualTo(range(0, 12_000));
    assertThat(rig.opCountsInHistory()).isEqualTo(range(0, 12_000));
    assertWhole(rig, 0, 12_000);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5})
  void rotationAndTrimmingRepeatNothing(int seed) throws IOException {
    Rig rig = rig(seed);
    rig.queues
        .job(settings(rig.logs, "", 64 << 10, Map.of()), info(1, 0, 1))
        .add(calls(0, 1450))
        .exit()
        .publish();
    rig.restart();
    drain(rig);
    Path older = rig.logs.resolve("runs/run/rank_0.log.1");
    List<Long> lines = new ArrayList<>(Files.exists(older) ? opCounts(older) : List.of());
    lines.addAll(opCounts(rig.logs.resolve("rank_0.log")));
    assertThat(lines).isEqualTo(range(lines.get(0), 1450)).hasSizeBetween(100, 500);
    List<Long> history = rig.opCountsInHistory();
    assertThat(history).isEqualTo(range(history.get(0), 1450));
    assertWhole(rig, 0, 1450);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
  void aRenumberedRankMovesToItsNumberAndRun(int seed) throws IOException {
    Rig rig = rig(seed);
    Job job = rig.queues.job(settings(rig.logs), info(1, 0, 2)).add(calls(0, 50)).publish();
    rig.restart();
    while (job.released == 0) {
      step(rig);
    }
    RankInfo renumbered = info(1, 3, 4);
    job.add(List.of(renumbered)).add(calls(50, 80)).exit();
    drain(rig);

    Path log = rig.logs.resolve("rank_3.log");
    assertThat(opCounts(log)).isEqualTo(range(0, 80));
    assertThat(Files.readAllLines(log)).allMatch(line -> line.contains("[Rank 3]"));
    assertThat(rig.logs.toFile().list()).contains("rank_3.log").doesNotContain("rank_0.log");
    assertThat(rig.logs.resolve("runs").toFile().list()).hasSize(1);
    assertThat(rig.newest().streams().get(0).info()).isEqualTo(renumbered);
    assertThat(rig.opCountsInHistory()).isEqualTo(range(0, 80));
    assertWhole(rig, 3, 80);
  }

  @Test
  void aTornLineIsCompletedAndForeignBytesAreCut() throws IOException {
    for (String surplus :
        List.of("[save_count 2] [17558", "[save_count 2] [1] never called\n".repeat(99))) {
      Rig rig = new Rig(Files.createTempDirectory(temp, "logs"));
      Job job = rig.queues.job(settings(rig.logs), info(1, 0, 1)).add(calls(0, 3)).publish();
      rig.restart();
      rig.run(50);
      Path log = rig.logs.resolve("rank_0.log");
      Files.writeString(log, Files.readString(log) + surplus);
      job.add(calls(3, 5)).exit();
      rig.restart();
      drain(rig);
      assertThat(opCounts(log)).isEqualTo(range(0, 5));
    }
  }

  /** Kills the daemon once, between writing the files and saving their lengths. */
  private Rig killedWhen(BooleanSupplier due) {
    Rig rig = new Rig(temp.resolve("logs"));
    rig.outputs.add(new CountingOutput("steps", temp, () -> {}));
    Runnable killer =
        () -> {
          if (!killed && due.getAsBoolean()) {
            killed = true;
            throw new Killed();
          }
        };
    rig.outputs.add(new CountingOutput("killer", temp, killer));
    return rig;
  }

  @ParameterizedTest
  @CsvSource({
    "logs/runs/run/rank_0.log, true",
    "logs/runs/run/rank_0.log, false",
    "steps0, true",
    "steps0, false"
  })
  void aFileThatBeganAnewIsNotResumedAtItsOldLength(String name, boolean deleted)
      throws IOException {
    Path file = temp.resolve(name);
    AtomicLong before = new AtomicLong(Long.MAX_VALUE);
    Rig rig = killedWhen(() -> file.toFile().length() > before.get());
    Job job = rig.queues.job(settings(rig.logs), info(1, 0, 1)).add(calls(0, 10)).publish();
    rig.restart();
    rig.run(100);
    before.set(Files.size(file));
    if (deleted) {
      Files.delete(file);
    } else {
      Files.writeString(file, "");
    }

    job.add(calls(10, 40)).exit();
    drain(rig);

    boolean output = name.equals("steps0");
    assertThat(killed).isTrue();
    assertThat(opCounts(rig.logs.resolve("rank_0.log"))).isEqualTo(range(output ? 0 : 10, 40));
    assertThat(temp.resolve("steps0")).hasContent("1\n".repeat(output ? 30 : 40) + "end\n");
    assertThat(said.lines).isEmpty();
  }

  @Test
  void aQuietJobsDeletedOutputGetsItsEndingAtARestart() throws IOException {
    Rig rig = killedWhen(() -> false);
    rig.queues.job(settings(rig.logs), info(1, 0, 1)).add(calls(0, 10)).publish();
    rig.restart();
    rig.run(100);
    Files.delete(temp.resolve("steps0"));

    rig.restart();
    rig.run(100);

    assertThat(temp.resolve("steps0")).hasContent("end\n");
  }

  @Test
  void aRotationIsNotRepeatedBecauseItsOlderFileWasDeleted() throws IOException {
    Path older = temp.resolve("logs/runs/run/rank_0.log.1");
    Rig rig = killedWhen(() -> older.toFile().delete());
    rig.queues
        .job(settings(rig.logs, "", 64 << 10, Map.of()), info(1, 0, 1))
        .add(calls(0, 400))
        .exit()
        .publish();
    rig.restart();

    drain(rig);

    List<Long> lines = opCounts(rig.logs.resolve("rank_0.log"));
    assertThat(killed).isTrue();
    assertThat(older).doesNotExist();
    assertThat(lines).isEqualTo(range(lines.get(0), 400)).hasSizeGreaterThan(100);
  }

  @Test
  void everyDamagedCheckpointIsRefused() throws IOException {
    Rig rig = new Rig(temp.resolve("logs"));
    rig.queues.job(settings(rig.logs), info(1, 0, 1)).add(calls(0, 3)).publish();
    rig.restart();
    rig.run(50);
    byte[] good = SlotFile.read(rig.logs.resolve(".resume/1"), 1 << 20);
    Random random = new Random(1);
    for (int round = 0; round < 2000; round++) {
      byte[] bad =
          Arrays.copyOf(good, round % 2 == 0 ? good.length : 1 + random.nextInt(good.length));
      bad[random.nextInt(bad.length)] ^= (byte) (1 + random.nextInt(255));
      assertThatIOException().isThrownBy(() -> Checkpoint.decode(bad));
    }
    good[7] = 2;
    assertThatIOException()
        .isThrownBy(() -> Checkpoint.decode(good))
        .withMessageContaining("newer");
  }
}
