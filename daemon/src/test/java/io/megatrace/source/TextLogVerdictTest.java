package io.megatrace.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.textlog.LineLayout;
import io.megatrace.textlog.Logs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The verdicts on text logs, in every layout. */
@Tag("slow")
class TextLogVerdictTest {
  private static final int CALLS = 600;
  private static final long SECOND = 1_000_000_000L;

  private final Map<Integer, List<Event>> job = Logs.dataParallel(CALLS);

  @TempDir Path directory;

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void aHealthyJobHasNoFinding(LineLayout layout) throws IOException {
    assertThat(findings(layout)).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void aLackingLastLineIsANoteUnlessTheUserKnowsBetter(LineLayout layout) throws IOException {
    stop(3, 1);

    assertThat(findings(layout)).isEmpty();
    assertThat(verdict().notes()).anyMatch(note -> note.contains("log of rank 3"));
    Thresholds atOnce = new Thresholds(Duration.ZERO, Duration.ofHours(1));
    assertThat(brief(Sources.states(directory).diagnose(atOnce)))
        .containsExactly("missing-call [3]");
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void aRankThatStopsShortOfItsPeersHangsThem(LineLayout layout) throws IOException {
    stop(2, 3);

    assertThat(findings(layout)).containsExactly("missing-call [2]");
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void oneCallShortIsAHangOnceLaterLinesShowTheWait(LineLayout layout) throws IOException {
    stop(2, 1);
    long end = job.get(0).get(CALLS - 1).time();
    job.get(0).add(Logs.call(end + 30 * SECOND, 7_777_777_777L, OpKind.BROADCAST, 0, 1));

    assertThat(findings(layout)).containsExactly("missing-call [2]");
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void aLogThatStopsWhileTheJobGoesOnWasCut(LineLayout layout) throws IOException {
    stop(1, 400);

    assertThat(findings(layout)).isEmpty();
    assertThat(verdict().notes()).anyMatch(note -> note.contains("stops early for rank 1"));
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void logsCopiedWhileTheJobRanAreNoHang(LineLayout layout) throws IOException {
    stop(0, 2);
    stop(1, 5);

    assertThat(findings(layout)).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void aMissingLogAccusesNobody(LineLayout layout) throws IOException {
    job.remove(1);

    assertThat(findings(layout)).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void anotherCountIsAMismatch(LineLayout layout) throws IOException {
    Operation op = (Operation) job.get(1).get(CALLS - 5);
    job.get(1).set(CALLS - 5, Logs.call(op.time(), op.comm(), op.kind(), op.opCount(), 998));

    assertThat(findings(layout)).containsExactly("mismatch [1]");
  }

  @ParameterizedTest
  @EnumSource(names = {"CURRENT", "NO_HASH", "NULL_STREAM", "PREFIXED"})
  void aHoleIsNoSkippedCallAndHidesNoHang(LineLayout layout) throws IOException {
    stop(2, 2);
    layout.write(directory, job);
    for (int rank : List.of(1, 2)) {
      List<String> lines = Files.readAllLines(LineLayout.file(directory, rank));
      lines.subList(100, 200 + rank).clear();
      Files.write(LineLayout.file(directory, rank), lines);
    }

    assertThat(brief(verdict())).containsExactly("missing-call [2]");
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void aClockOffsetIsNoWait(LineLayout layout) throws IOException {
    stop(3, 1);
    job.get(1)
        .replaceAll(
            event -> {
              Operation op = (Operation) event;
              return Logs.call(
                  op.time() + 45 * SECOND, op.comm(), op.kind(), op.opCount(), op.count());
            });

    assertThat(findings(layout)).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void neighboursThatStopTogetherAreOneFault(LineLayout layout) throws IOException {
    stop(2, 3);
    stop(3, 3);

    assertThat(findings(layout)).containsExactly("missing-call [2, 3]");
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void mostRanksStoppingTogetherIsAHangOfNobody(LineLayout layout) throws IOException {
    for (int rank = 1; rank < job.size(); rank++) {
      stop(rank, 3);
    }

    assertThat(findings(layout)).containsExactly("missing-call []");
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void scatteredRanksThatAreBehindAreOnlyANote(LineLayout layout) throws IOException {
    stop(0, 3);
    stop(3, 3);

    assertThat(findings(layout)).isEmpty();
    assertThat(verdict().notes()).anyMatch(note -> note.contains("too soon to tell"));
  }

  @ParameterizedTest
  @EnumSource(names = {"NO_HASH", "PRELOADED"})
  void seededJobsAccuseNoHealthyRank(LineLayout layout) throws IOException {
    for (Optional<FindingKind> fault : TextLogAccuracy.FAULTS) {
      TextLogAccuracy.Score score = TextLogAccuracy.score(layout, fault, 6, directory);

      assertThat(score.wrong()).isEmpty();
      assertThat(score.found()).as("%s", fault).isGreaterThanOrEqualTo(fault.isPresent() ? 2 : 0);
    }
  }

  @Test
  void stagesThatAreGuessedToShareACommunicatorAreNotAccused() throws IOException {
    int[] seeds = {74, 91, 118};
    for (Optional<FindingKind> fault : TextLogAccuracy.FAULTS) {
      assertThat(TextLogAccuracy.score(LineLayout.NO_HASH, fault, seeds, directory).wrong())
          .isEmpty();
    }
  }

  @Test
  void aStagesLeadOverAnotherIsNotTakenForOneRanksClock() throws IOException {
    assertThat(
            TextLogAccuracy.score(LineLayout.NO_HASH, Optional.empty(), new int[] {48}, directory)
                .wrong())
        .isEmpty();
  }

  private void stop(int rank, int callsShort) {
    job.get(rank).subList(CALLS - callsShort, CALLS).clear();
  }

  private List<String> findings(LineLayout layout) throws IOException {
    layout.write(directory, job);
    return brief(verdict());
  }

  private Verdict verdict() throws IOException {
    return Sources.states(directory).diagnose(Thresholds.DEFAULT);
  }

  static List<String> brief(Verdict verdict) {
    return verdict.findings().stream()
        .map(finding -> finding.kind().label() + " " + finding.culprits())
        .toList();
  }
}
