package io.megatrace.store.logdir;

import static io.megatrace.service.Workload.START;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.record.EventBatch;
import io.megatrace.service.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RunsTest {
  private static final long SECOND = 1_000_000_000L;

  @TempDir Path logs;
  private final AtomicLong processes = new AtomicLong();

  private JobSettings named(String runId, String jobId, int restart) {
    return new JobSettings(
        logs, logs, 3000, false, 1 << 20, "ERROR", runId, jobId, restart, Map.of());
  }

  private String start(JobSettings settings, int rank, int size, long world, long second)
      throws IOException {
    RankInfo info = Workload.info(processes.incrementAndGet(), rank, size, START + second * SECOND);
    return place(settings, info, world, info.time() + 30 * SECOND);
  }

  private static String place(JobSettings settings, RankInfo info, long world, long now)
      throws IOException {
    try (RankFiles files = RankFiles.create(settings, info, world, now)) {
      files.append(EventBatch.of(info));
      files.flush(false);
      files.link();
      return files.run().getFileName().toString();
    }
  }

  private String start(int rank, int size, long world, long second) throws IOException {
    return start(named("", "", -1), rank, size, world, second);
  }

  private String newest() throws IOException {
    return RunDirectory.find(logs).orElseThrow().name();
  }

  @Test
  void aRunIsNamedByItsIdOrTheLaunchers() throws IOException {
    assertThat(start(named("sweep-7", "4711", 2), 0, 1, 0, 0)).isEqualTo("sweep-7");
    assertThat(start(named("", "4711.0", 0), 0, 1, 0, 0)).isEqualTo("4711.0");
    assertThat(start(named("", "4711.0", 1), 0, 1, 0, 0)).isEqualTo("4711.0+1");
    assertThat(start(named("sweep-7", "", -1), 0, 1, 0, 0)).isEqualTo("sweep-7~2");
  }

  @Test
  void anyIdGivesAFolderOfItsOwnInsideRuns() throws IOException {
    List<String> ids =
        List.of(
            "..",
            ".",
            "../../x",
            "a/b",
            "a_b",
            "a%2Fb",
            "-rf",
            "a\nb",
            "a~2",
            "a",
            "*",
            "é",
            "x".repeat(4000),
            "x".repeat(4001));
    for (String id : ids) {
      assertThat(start(named(id, "", -1), ids.indexOf(id), 99, 0, 0))
          .matches("[\\w%][\\w%.=-]{0,130}");
    }
    assertThat(logs.resolve("runs").toFile().list()).hasSameSizeAs(ids);
  }

  @Test
  void aRankThatStartsAgainBeginsANewRunWhichTheOthersJoin() throws IOException {
    assertThat(
            List.of(
                start(0, 3, 0, 0),
                start(1, 3, 0, 0),
                start(1, 3, 0, 9),
                start(2, 3, 0, 9),
                start(0, 3, 0, 9)))
        .containsExactly("run", "run", "run~2", "run~2", "run~2");
    assertThat(start(2, 3, 0, 20)).as("the first run's gap stays").isEqualTo("run~3");
  }

  @Test
  void aLateDaemonsRanksJoinTheRunOfTheirTime() throws IOException {
    start(0, 2, 0, 0);
    start(0, 2, 0, 100);
    assertThat(List.of(start(1, 2, 0, 1), start(1, 2, 0, 101))).containsExactly("run", "run~2");
  }

  @Test
  void jobsWithNoIdAreToldApartByTheirWorldOrSize() throws IOException {
    assertThat(
            List.of(
                start(0, 2, 11, 0),
                start(1, 2, 22, 0),
                start(3, 4, 0, 0),
                start(0, 2, 22, 0),
                start(1, 2, 11, 0),
                start(2, 4, 0, 0)))
        .containsExactly("run", "run~2", "run~3", "run~2", "run", "run~3");
  }

  @Test
  void stepsOfOneJobIdGetAFolderEach() throws IOException {
    JobSettings job = named("", "4711", 0);
    assertThat(
            List.of(
                start(job, 0, 2, 11, 0),
                start(job, 1, 2, 22, 1),
                start(job, 1, 2, 11, 1),
                start(job, 0, 2, 22, 1)))
        .containsExactly("4711", "4711~2", "4711", "4711~2");
  }

  @Test
  void aRankFindsThePlaceThatItTookBeforeAKill() throws IOException {
    RankInfo info = Workload.info(99, 0, 1);
    place(named("", "", -1), info, 0, START);
    start(0, 1, 0, 5);
    assertThat(place(named("", "", -1), info, 0, START)).isEqualTo("run");
  }

  @Test
  void manyDaemonsAtOnceNeitherMixNorSplitJobs() throws Exception {
    List<Callable<String>> ranks = new ArrayList<>();
    for (int i = 0; i < 96; i++) {
      int rank = i / 3;
      long world = 1 + i % 3;
      ranks.add(() -> world + " " + start(rank, 32, world, 0));
    }
    Collections.shuffle(ranks, new Random(1));
    ExecutorService daemons = Executors.newFixedThreadPool(16);
    List<String> placed = new ArrayList<>();
    try {
      for (Future<String> result : daemons.invokeAll(ranks)) {
        placed.add(result.get());
      }
    } finally {
      daemons.shutdown();
    }
    assertThat(placed.stream().distinct()).hasSize(3);
    assertThat(logs.resolve("runs").toFile().list())
        .containsExactlyInAnyOrder("run", "run~2", "run~3");
  }

  @Test
  void linksAreRelativeAndLeadOnlyIntoTheNewestRun() throws IOException {
    start(named("old", "", -1), 0, 3, 0, 0);
    start(named("old", "", -1), 1, 3, 0, 0);
    start(named("new", "", -1), 0, 1, 0, 5);
    start(named("old", "", -1), 2, 3, 0, 1);
    assertThat(RunLayout.ranksWithLog(logs)).containsExactly(0);
    assertThat(Files.readSymbolicLink(logs.resolve("rank_0.log")))
        .hasToString("runs/new/rank_0.log");
    assertThat(newest()).isEqualTo("new");
    assertThat(RunDirectory.find(logs.resolve("runs/old")).orElseThrow().streams()).hasSize(3);
  }

  @Test
  void aRunStartedAfterTheClockWasSetBackIsStillTheNewest() throws IOException {
    start(0, 2, 0, 5000);
    start(1, 2, 0, 5000);
    assertThat(List.of(start(0, 2, 0, 0), start(1, 2, 0, 0))).containsOnly("run~2");
    assertThat(newest()).isEqualTo("run~2");
  }

  @Test
  void aUsersOwnLogIsKept() throws IOException {
    for (String content : List.of("first", "second")) {
      Files.deleteIfExists(logs.resolve("rank_0.log"));
      Files.writeString(logs.resolve("rank_0.log"), content);
      start(0, 1, 0, content.length());
    }
    assertThat(logs.resolve("rank_0.log")).isSymbolicLink();
    assertThat(logs.resolve("displaced/rank_0.log")).hasContent("first");
    assertThat(logs.resolve("displaced/rank_0.log~2")).hasContent("second");
  }

  @Test
  void aNewerRunIsRefusedByReadersAndAvoidedByWriters() throws IOException {
    start(0, 2, 0, 0);
    Files.writeString(logs.resolve("runs/run/run.info"), "format=2\n");
    assertThatIOException()
        .isThrownBy(this::newest)
        .withMessageContainingAll("format 2", "upgrade");
    assertThat(start(1, 2, 0, 0)).isEqualTo("run~2");
  }

  @Test
  void aRunWithDamagedDescriptionsIsStillRead() throws IOException {
    start(5, 8, 0, 0);
    Random random = new Random(3);
    for (int round = 0; round < 200; round++) {
      byte[] noise = new byte[random.nextInt(200)];
      random.nextBytes(noise);
      Files.write(logs.resolve("runs/run/run.info"), noise);
      Files.write(logs.resolve("runs/run/rank_5.history/owner"), noise);
      assertThat(RunDirectory.find(logs).orElseThrow().streams().get(0).info())
          .isEqualTo(Workload.info(1, 5, 8));
    }
  }

  @Test
  void anythingElseIsNoRun() throws IOException {
    Files.writeString(logs.resolve("rank_0.log"), "the original's");
    Files.createDirectories(logs.resolve("runs/tensorboard"));
    assertThat(RunDirectory.find(logs)).isEmpty();
    assertThat(RunDirectory.find(logs.resolve("absent"))).isEmpty();
    assertThat(RunDirectory.find(logs.resolve("rank_0.log"))).isEmpty();
  }
}
