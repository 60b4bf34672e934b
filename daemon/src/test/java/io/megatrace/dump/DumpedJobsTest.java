package io.megatrace.dump;

import static io.megatrace.dump.DumpSet.brief;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Verdict;
import io.megatrace.dump.TorchRank.Group;
import io.megatrace.event.RankInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each way in which PyTorch records a call, in jobs that are well and in jobs that are not. */
class DumpedJobsTest {
  private static final List<Integer> ALL = List.of(0, 1, 2, 3);
  private static final String STUCK = "scheduled";

  @TempDir Path temp;

  /** Ten healthy steps, and then one that the culprit never begins. */
  private static DumpSet job(int culprit, BiConsumer<TorchRank, Group> step) {
    return DumpSet.of(4, rank -> steps(rank, culprit, step));
  }

  private static void steps(TorchRank rank, int culprit, BiConsumer<TorchRank, Group> step) {
    Group world = rank.group("0", "default_pg", ALL);
    IntStream.range(0, 10).forEach(i -> step.accept(rank, world));
    if (culprit >= 0 && rank.rank != culprit) {
      step.accept(rank.leave(STUCK), world);
    }
  }

  /** Ten all-reduces, and then whatever each rank does. */
  private static DumpSet endingIn(BiConsumer<TorchRank, Group> end) {
    return DumpSet.of(
        4,
        rank -> {
          Group world = rank.group("0", "default_pg", ALL);
          IntStream.range(0, 10).forEach(i -> world.call("all_reduce", 1000));
          end.accept(rank, world);
        });
  }

  private void assertRightInEveryForm(BiConsumer<TorchRank, Group> step) throws IOException {
    List<Consumer<DumpSet>> forms =
        List.of(set -> {}, set -> set.wrapped(17), DumpSet::onlyUnfinished);
    for (int form = 0; form < forms.size(); form++) {
      for (int culprit = -1; culprit < 4; culprit++) {
        DumpSet set = job(culprit, step);
        forms.get(form).accept(set);
        assertThat(brief(set.judgeIn(temp)))
            .as("form %d", form)
            .isEqualTo(culprit < 0 ? "" : "missing-call [" + culprit + "]");
      }
    }
  }

  @Test
  void onlyTheRootOfAGatherOrScatterHasAllPieces() throws IOException {
    assertRightInEveryForm(
        (rank, world) -> {
          List<Long> pieces = rank.rank == 1 ? List.of(8L, 8L, 8L, 8L) : List.of(0L);
          world.call("all_reduce", 5).call("gather", List.of(8L), pieces);
          world.call("scatter", List.of(8L), pieces).call("scatter", pieces, List.of(8L));
        });
  }

  @Test
  void anAllToAllsSizesMayDiffer() throws IOException {
    assertRightInEveryForm(
        (rank, world) ->
            world
                .call("all_to_all", List.of(40L * rank.rank), List.of(60L))
                .call("all_to_all", 12 + 4 * rank.rank));
    assertRightInEveryForm((rank, world) -> world.call("all_to_all", 12 + 4 * rank.rank));
  }

  @Test
  void coalescedEmptyAndUnknownCollectivesKeepTheirNumbers() throws IOException {
    assertRightInEveryForm(
        (rank, world) ->
            world
                .coalesce("_broadcast_oop", "ALLGATHER_coalesced", 3, 4, 5, 6)
                .coalesce("_reduce_oop", "coalesced")
                .call("all_reduce", 0)
                .call("allreduce_coalesced", List.of(1L, 2L), List.of(1L, 2L))
                .call("something_new", 7));
  }

  @Test
  void loneMessagesRoundARing() throws IOException {
    assertRightInEveryForm(
        (rank, world) -> {
          String send = "->" + (rank.rank + 1) % 4;
          String receive = "<-" + (rank.rank + 3) % 4;
          world.message(rank.rank % 2 == 0 ? send : receive, 1 << 20);
          world.message(rank.rank % 2 == 0 ? receive : send, 1 << 20).call("all_reduce", 1);
        });
  }

  @Test
  void batchesWhereTheEndsOfAPipelineMakeFewer() throws IOException {
    assertRightInEveryForm(DumpedJobsTest::pipelineStep);
  }

  @Test
  void batchesThatOlderVersionsCountAsCollectives() throws IOException {
    for (int kept : new int[] {1000, 17}) {
      for (int culprit = -1; culprit < 4; culprit++) {
        DumpSet set = job(culprit, (rank, world) -> pipelineStep(rank.countBatches(), world));
        assertThat(brief(set.wrapped(kept).judgeIn(temp)))
            .isEqualTo(culprit < 0 ? "" : "missing-call [" + culprit + "]");
      }
    }
  }

  private static void pipelineStep(TorchRank rank, Group world) {
    if (rank.rank > 0) {
      world.batch(1 << 20, "<-" + (rank.rank - 1));
    }
    if (rank.rank < 3) {
      world.batch(1 << 20, "->" + (rank.rank + 1), "<-" + (rank.rank + 1));
    }
    if (rank.rank > 0) {
      world.batch(1 << 20, "->" + (rank.rank - 1));
    }
    world.call("all_reduce", 1);
  }

  @Test
  void sendsThatFinishedEarlyAreNoMismatch() throws IOException {
    DumpSet set =
        DumpSet.of(
            2,
            rank -> {
              Group pair = rank.group("0", "default_pg", List.of(0, 1));
              for (int i = 0; i < (rank.rank == 0 ? 42 : 40); i++) {
                pair.message(rank.rank == 0 ? "->1" : "<-0", 1 + i % 5);
              }
              if (rank.rank == 0) {
                rank.leave(STUCK);
                pair.call("all_reduce", 1);
              }
            });
    assertThat(brief(set.wrapped(20).judgeIn(temp))).isEqualTo("missing-call [1]");
  }

  @Test
  void anotherOperationSizeOrEvenAllToAllIsAMismatch() throws IOException {
    List<BiConsumer<TorchRank, Group>> ends =
        List.of(
            (rank, world) -> world.call(rank.rank == 1 ? "broadcast" : "all_reduce", 9),
            (rank, world) -> world.call("all_reduce", rank.rank == 1 ? 8 : 9),
            (rank, world) -> world.call("all_to_all", rank.rank == 1 ? 80 : 40));
    for (BiConsumer<TorchRank, Group> end : ends) {
      DumpSet set =
          endingIn(
              (rank, world) -> {
                world.call("all_to_all", 40);
                end.accept(rank.leave(STUCK), world);
              });
      assertThat(brief(set.wrapped(5).judgeIn(temp))).isEqualTo("mismatch [1]");
    }
  }

  @Test
  void twoGroupsInOppositeOrdersAreADeadlock() throws IOException {
    DumpSet set =
        DumpSet.of(
            2,
            rank -> {
              Group one = rank.group("1", "", List.of(0, 1)).call("all_reduce", 4);
              Group two = rank.group("2", "", List.of(0, 1)).call("all_reduce", 4);
              rank.leave(STUCK);
              (rank.rank == 0 ? one : two).call("all_reduce", 4);
            });
    assertThat(brief(set.judgeIn(temp))).isEqualTo("deadlock [0, 1]");
  }

  @Test
  void groupsThatShareANameAreKeptApart() throws IOException {
    DumpSet set =
        endingIn(
            (rank, world) -> {
              Group half = rank.group("1", "", rank.rank < 2 ? List.of(0, 1) : List.of(3, 2));
              half.call("all_reduce", 1 + rank.rank / 2);
              if (rank.rank == 3) {
                rank.leave(STUCK);
                half.message("<-1", 1 << 20);
              }
            });
    assertThat(brief(set.judgeIn(temp))).isEqualTo("missing-call [2]");
  }

  @Test
  void aRankThatStoppedSeeingItsWorkFinishIsNotTakenToWait() throws IOException {
    DumpSet set =
        endingIn(
            (rank, world) -> {
              rank.leave(rank.rank == 2 ? STUCK : "completed");
              world.message(
                  rank.rank % 2 == 0 ? "<-" + (rank.rank + 1) : "->" + (rank.rank - 1), 9);
              world.call("all_reduce", 7);
              if (rank.rank != 2) {
                rank.leave(STUCK);
                world.call("all_reduce", 8);
              }
            });
    Verdict verdict = set.onlyUnfinished().judgeIn(temp);
    assertThat(brief(verdict)).isEqualTo("missing-call [2]");
    assertThat(verdict.notes()).anyMatch(note -> note.matches("On rank 2, .*CUDA error.*"));
  }

  @Test
  void withTimingAStalledGpuIsNamed() throws IOException {
    DumpSet set =
        endingIn(
            (rank, world) -> {
              rank.timed().leave(rank.rank == 1 ? STUCK : "started");
              world.call("all_reduce", 7);
            });
    assertThat(brief(set.judgeIn(temp))).isEqualTo("gpu-stall [1]");
  }

  @Test
  void withoutTimingItIsAHangOfNobody() throws IOException {
    DumpSet set =
        endingIn(
            (rank, world) -> {
              rank.leave(STUCK);
              world.call("all_reduce", 7);
            });
    assertThat(set.judgeIn(temp).findings())
        .singleElement()
        .matches(finding -> finding.hang() && finding.culprits().isEmpty());
  }

  @Test
  void aRankThatWaitsInOneGroupIsNotBlamedInAnother() throws IOException {
    DumpSet set =
        endingIn(
            (rank, world) -> {
              Group half = rank.group("1", "", rank.rank < 2 ? List.of(0, 1) : List.of(2, 3));
              half.call("all_reduce", 5);
              rank.leave(STUCK);
              (rank.rank < 2 ? half : world).call("all_reduce", 7);
            });
    assertThat(set.judgeIn(temp).findings())
        .singleElement()
        .matches(finding -> finding.hang() && finding.culprits().isEmpty());
  }

  @Test
  void dumpsOfAMovingJobAreNoHang() throws IOException {
    DumpSet set =
        endingIn(
            (rank, world) -> {
              IntStream.range(0, 3 * rank.rank).forEach(i -> world.call("all_reduce", 7));
              rank.leave(STUCK);
              world.call("all_reduce", 7);
            });
    Verdict verdict = set.judgeIn(temp);
    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.notes()).anyMatch(note -> note.contains("job that was moving"));
  }

  @Test
  void dumpsTakenOnRequestShowAHangOnlyAfterALongWait() throws IOException {
    DumpSet oneBehind = job(2, (rank, world) -> world.call("all_reduce", 9));
    DumpSet allInFlight =
        endingIn(
            (rank, world) -> {
              rank.leave(STUCK);
              world.call("all_reduce", 7);
            });
    for (DumpSet set : List.of(oneBehind, allInFlight)) {
      for (long millis : new long[] {-900, 300, 9000}) {
        Verdict verdict = judgeDated(set, millis);
        assertThat(verdict.findings()).isEmpty();
        assertThat(verdict.doubt()).startsWith("calls had been unfinished for only");
      }
    }
    assertThat(brief(judgeDated(oneBehind, 11_000))).isEqualTo("missing-call [2]");
    assertThat(brief(judgeDated(oneBehind.without(2), 300))).isEqualTo("missing-call [2]");
  }

  @Test
  void dumpsThatTellTheirOwnTimeNeedNoDate() throws IOException {
    DumpSet set = job(2, (rank, world) -> world.call("all_reduce", 9));
    set.entries(0).get(9).put("retired", false);
    assertThat(brief(set.judgeIn(temp))).isEqualTo("missing-call [2]");
    set.entries(3).get(9).put("retired", false);
    for (long copiedAfter : new long[] {0, 30_000, 86_400_000}) {
      Verdict verdict = judgeDated(set, copiedAfter);
      assertThat(verdict.findings()).isEmpty();
      assertThat(verdict.doubt()).startsWith("calls had been unfinished for only");
    }
  }

  /** With files that were written this long after rank 0's last call. */
  private Verdict judgeDated(DumpSet set, long millis) throws IOException {
    List<Map<String, Object>> entries = set.entries(0);
    long last = (long) entries.get(entries.size() - 1).get("time_created_ns");
    FileTime date = FileTime.fromMillis(TimeUnit.NANOSECONDS.toMillis(last) + millis);
    Path folder = DumpSet.write(temp, set.pickled(), DumpSet.USUAL_NAME);
    for (int rank : set.dumps.keySet()) {
      Files.setLastModifiedTime(folder.resolve(DumpSet.USUAL_NAME.apply(rank)), date);
    }
    return DumpSet.judge(folder);
  }

  @Test
  void aFileOfAnEarlierRunCountsAsNoDump() throws IOException {
    DumpSet set =
        DumpSet.of(
            4,
            rank -> {
              boolean earlier = rank.rank == 3;
              rank.sleep(earlier ? 0 : TimeUnit.HOURS.toNanos(1));
              steps(
                  rank, earlier ? -1 : 3, (r, world) -> world.call("all_reduce", earlier ? 1 : 2));
            });
    Verdict verdict = set.judgeIn(temp);
    assertThat(brief(verdict)).isEqualTo("missing-call [3]");
    assertThat(verdict.findings().get(0).summary()).contains("likely");
    assertThat(verdict.notes()).anyMatch(note -> note.matches(".*rank_3 was left out.*earlier.*"));
  }

  @Test
  void twoRanksWithNoDumpAreOnlySuspects() throws IOException {
    Verdict verdict =
        job(2, (rank, world) -> world.call("all_reduce", 9)).without(1, 2).judgeIn(temp);
    assertThat(brief(verdict)).isEqualTo("missing-call []");
    assertThat(verdict.findings().get(0).suspects()).map(RankInfo::rank).containsExactly(1, 2);
  }

  @Test
  void aMissingDumpOfAFinishedJobIsOnlyADoubt() throws IOException {
    Verdict verdict =
        job(-1, (rank, world) -> world.call("all_reduce", 9)).without(2).judgeIn(temp);
    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.notes()).anyMatch(note -> note.contains("no log of rank 2"));
    assertThat(verdict.doubt()).isEqualTo("there is no usable dump of rank 2");
  }

  @Test
  void filesThatALargerJobLeftBehindAreLeftOut() throws IOException {
    List<Integer> eight = IntStream.range(0, 8).boxed().toList();
    DumpSet set =
        DumpSet.of(
            8, rank -> rank.leave(STUCK).group("0", "default_pg", eight).call("all_reduce", 1));
    set.dumps.putAll(DumpSet.real("loader-hang").onlyUnfinished().dumps);

    Verdict verdict = set.judgeIn(temp);

    assertThat(brief(verdict)).isEqualTo("missing-call [2]");
    assertThat(verdict.findings().get(0).waiting()).containsExactly(0, 1, 3);
    assertThat(verdict.notes()).anyMatch(note -> note.matches(".*rank_4 was left out.*earlier.*"));
  }

  @Test
  void anEmptyDumpOfTheNewerAttemptBeatsAFullOneOfTheOlder() throws IOException {
    Map<Integer, byte[]> files = job(1, (rank, world) -> world.call("all_reduce", 9)).pickled();
    DumpSet.real("loader-hang")
        .onlyUnfinished()
        .pickled()
        .forEach((rank, file) -> files.put(4 + rank, file));
    Path folder = DumpSet.write(temp, files, file -> "attempt" + file / 4 + "/trace_" + file % 4);

    Verdict verdict = DumpSet.judge(folder);

    assertThat(brief(verdict)).isEqualTo("missing-call [2]");
    assertThat(verdict.notes()).noneMatch(note -> note.contains("attempt1"));
  }
}
