package io.megatrace.watch;

import static io.megatrace.diagnose.FindingKind.DEAD_RANK;
import static io.megatrace.diagnose.FindingKind.MISMATCH;
import static io.megatrace.diagnose.FindingKind.MISSING_CALL;
import static io.megatrace.diagnose.FindingKind.NETWORK_STALL;
import static io.megatrace.diagnose.FindingKind.STRAGGLER;
import static io.megatrace.watch.TestFindings.SECOND;
import static io.megatrace.watch.TestFindings.hang;
import static io.megatrace.watch.TestFindings.mild;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Verdict;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class FindingTrackerTest {
  private final List<String> told = new ArrayList<>();
  private final FindingTracker tracker =
      new FindingTracker(
          "job",
          n ->
              told.add(
                  (n.type().label()
                          + " "
                          + n.finding().kind().label()
                          + " "
                          + n.finding().culprits()
                          + " "
                          + n.reason())
                      .strip()));

  private void at(long seconds, Finding... findings) {
    tracker.update(new Verdict(List.of(findings), List.of()), seconds * SECOND);
    tracker.act(Duration.ofSeconds(60));
    tracker.expire(seconds * SECOND);
  }

  @Test
  void aHangAppearsIsActedOnAndClearsOnceEach() {
    for (int now = 10; now < 60; now += 3) {
      at(now, hang(MISSING_CALL, 0, now, 2));
    }
    assertThat(told).containsExactly("appeared missing-call [2]");
    for (int now = 60; now < 90; now += 3) {
      at(now, hang(MISSING_CALL, 0, now, 2));
    }
    for (int now = 90; now < 120; now += 3) {
      at(now);
    }
    assertThat(told)
        .containsExactly(
            "appeared missing-call [2]",
            "action missing-call [2]",
            "cleared missing-call [2] the job went on");
  }

  @Test
  void moreCulpritsAndOneMissedVerdictAreNoNews() {
    at(10, hang(DEAD_RANK, 0, 10, 8));
    at(13);
    at(16, hang(DEAD_RANK, 1, 15, 8, 9));
    at(30, hang(DEAD_RANK, 1, 29, 8, 9, 10));
    assertThat(told).containsExactly("appeared dead-rank [8]");
    assertThat(tracker.open())
        .singleElement()
        .extracting(Finding::culprits)
        .isEqualTo(List.of(8, 9, 10));
  }

  @Test
  void aFindingWithoutCulpritsIsOneFinding() {
    at(10, hang(NETWORK_STALL, 0, 10));
    at(20, hang(NETWORK_STALL, 0, 20));
    assertThat(told).containsExactly("appeared network-stall []");
  }

  @Test
  void independentFaultsOfOneKindAreToldApart() {
    at(10, hang(MISSING_CALL, 0, 10, 2), hang(MISSING_CALL, 0, 10, 5));
    at(13, hang(MISSING_CALL, 0, 13, 5));
    at(19, hang(MISSING_CALL, 0, 19, 5));
    assertThat(told)
        .containsExactly(
            "appeared missing-call [2]",
            "appeared missing-call [5]",
            "cleared missing-call [2] the job went on");
  }

  @Test
  void aSecondHangOfTheSameRankIsNewsAndIsActedOnAgain() {
    at(70, hang(MISSING_CALL, 0, 70, 2));
    at(140, hang(MISSING_CALL, 75, 65, 2));
    assertThat(told)
        .containsExactly(
            "appeared missing-call [2]",
            "action missing-call [2]",
            "cleared missing-call [2] the job went on",
            "appeared missing-call [2]",
            "action missing-call [2]");
  }

  @Test
  void killingTheCulpritChangesTheKindButDoesNotActTwice() {
    at(70, hang(MISSING_CALL, 0, 70, 2));
    at(73, hang(DEAD_RANK, 72, 1, 2));
    at(200, hang(DEAD_RANK, 72, 128, 2));
    assertThat(told)
        .containsExactly(
            "appeared missing-call [2]",
            "action missing-call [2]",
            "cleared missing-call [2] another finding explains it now",
            "appeared dead-rank [2]");
  }

  @Test
  void aSlowdownNeitherFlapsNorActs() {
    for (int now = 0; now < 1000; now += 40) {
      at(now, mild(STRAGGLER, now, 1));
      at(now + 3);
      at(now + 37);
    }
    at(1100);
    assertThat(told)
        .containsExactly("appeared straggler [1]", "cleared straggler [1] the job went on");
  }

  @Test
  void aMismatchIsActedOnOnlyOnceItHangs() {
    at(500, mild(MISMATCH, 500, 3));
    assertThat(told).containsExactly("appeared mismatch [3]");
    at(600, hang(MISMATCH, 530, 70, 3));
    assertThat(told).containsExactly("appeared mismatch [3]", "action mismatch [3]");
  }

  @Test
  void aLateStateOfAnEndedJobRepeatsNothing() {
    at(10, hang(MISSING_CALL, 0, 10, 2));
    tracker.closeAll("the job ended");
    at(70, hang(MISSING_CALL, 0, 70, 2));
    tracker.closeAll("the job ended");
    assertThat(told)
        .containsExactly("appeared missing-call [2]", "cleared missing-call [2] the job ended");
    assertThat(tracker.open()).isEmpty();
  }
}
