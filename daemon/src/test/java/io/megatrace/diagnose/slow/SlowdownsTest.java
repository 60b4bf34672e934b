package io.megatrace.diagnose.slow;

import static io.megatrace.diagnose.slow.Loop.MILLI;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.ClockOffsets;
import io.megatrace.diagnose.job.Job;
import io.megatrace.simulate.JobSimulator;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules, on jobs that are small enough to work out by hand. */
class SlowdownsTest {
  @Test
  void aStragglerSaysWhenAndWhatItCost() {
    Verdict verdict =
        run(four().create(), (loop, step) -> loop.work(step >= 20 && step < 40 ? 80 : 0, 2));
    assertThat(said(verdict)).containsExactly("straggler [2]");
    Finding finding = verdict.findings().get(0);
    assertThat(finding.waiting()).containsExactly(0, 1, 3);
    assertThat(finding.lostNanos()).isCloseTo(1600 * MILLI, withinPercentage(2));
    assertThat(finding.since() - JobSimulator.START).isCloseTo(2020 * MILLI, withinPercentage(6));
    assertThat(finding.durationNanos()).isCloseTo(3620 * MILLI, withinPercentage(6));
    assertThat(finding.hang()).isFalse();
  }

  @Test
  void waitsAreFollowedAcrossCommunicators() {
    Loop loop = four().create();
    for (int step = 0; step < 40; step++) {
      loop.work(50).work(80, 0).reduce(0, 1).work(10).reduce(1, 2).work(10).reduce(2, 3).reduce();
    }
    assertThat(said(loop.verdict())).containsExactly("straggler [0]");
    assertThat(loop.verdict().findings().get(0).waiting()).containsExactly(1, 2, 3);
  }

  @Test
  void aPauseIsFollowedAcrossCommunicators() {
    Loop loop = four().create();
    for (int step = 0; step < 40; step++) {
      loop.work(50).work(step == 20 ? 3000 : 0, 0).reduce(0, 1).reduce(1, 2).reduce(2, 3).reduce();
    }
    assertThat(said(loop.verdict())).containsExactly("pause [0]");
  }

  @Test
  void anInterruptEndsTheSearch() {
    Loop loop = four().create().work(50).reduce();
    Thread.currentThread().interrupt();
    try {
      assertThatThrownBy(loop::verdict).isInstanceOf(CancellationException.class);
    } finally {
      Thread.interrupted();
    }
  }

  @Test
  void twoStragglersAreTwoFindings() {
    Verdict verdict =
        run(new Loop(0, 0, 0, 0, 0, 0).create(), (loop, step) -> loop.work(60, 1).work(150, 4));
    assertThat(said(verdict)).containsExactly("straggler [4]", "straggler [1]");
  }

  @Test
  void aStragglerAndAnotherRanksPauseAreTwoFindings() {
    Verdict verdict =
        run(four().create(), (loop, step) -> loop.work(60, 1).work(step == 30 ? 9000 : 0, 3));
    assertThat(said(verdict)).containsExactly("pause [3]", "straggler [1]");
  }

  @Test
  void aFewPausesAreOneFinding() {
    Verdict verdict =
        run(four().create(), (loop, step) -> loop.work(step == 20 || step == 45 ? 1000 : 0, 3));
    assertThat(said(verdict)).containsExactly("pause [3]");
    assertThat(verdict.findings().get(0).lostNanos()).isCloseTo(2000 * MILLI, withinPercentage(1));
  }

  @Test
  void underASecondLostIsNoFinding() {
    assertThat(
            said(
                run(
                    four().create(),
                    (loop, step) -> loop.work(step >= 20 && step < 27 ? 15 : 0, 2))))
        .isEmpty();
    assertThat(
            said(
                run(
                    four().create(),
                    (loop, step) -> loop.work(step >= 20 && step < 31 ? 80 : 0, 2))))
        .isEmpty();
  }

  @Test
  void fourRanksThatPauseOnceEachRotate() {
    Verdict verdict =
        run(
            four().create(),
            (loop, step) -> loop.work(step >= 20 && step % 10 == 0 ? 1400 : 0, step / 10 % 4));
    assertThat(said(verdict)).containsExactly("rotating-pause []");
    assertThat(verdict.findings().get(0).lostNanos()).isCloseTo(5600 * MILLI, withinPercentage(2));
  }

  @Test
  void aPauseIsStillFoundLongAfter() {
    Loop loop = four().create();
    for (int step = 0; step < 5000; step++) {
      loop.work(200).work(step == 1000 ? 2500 : 0, 1).reduce();
    }
    assertThat(said(loop.verdict())).containsExactly("pause [1]");
  }

  @ParameterizedTest
  @ValueSource(ints = {60, 1500})
  void ranksThatTakeTurnsAreNotAccused(int millis) {
    Verdict verdict = run(four().create(), (loop, step) -> loop.work(millis, step % 4));
    assertThat(said(verdict)).containsExactly("rotating-pause []");
  }

  /** However many groups there are, the job loses one delay a step: 4% of its time. */
  @ParameterizedTest
  @ValueSource(ints = {2, 8, 32})
  void shortDelaysSideBySideDoNotAddUp(int groups) {
    assertThat(said(sideBySide(groups, 35))).isEmpty();
  }

  @Test
  void longDelaysSideBySideCostOneAStep() {
    Verdict verdict = sideBySide(8, 120);
    assertThat(said(verdict)).containsExactly("rotating-pause []");
    Finding finding = verdict.findings().get(0);
    assertThat((double) finding.lostNanos() / finding.durationNanos())
        .isCloseTo(120.0 / 929, withinPercentage(10));
  }

  /** In each step of eight layers, one rank of each group of eight is late in the group's layer. */
  private static Verdict sideBySide(int groups, int millis) {
    Loop loop = new Loop(new long[8 * groups]).create();
    for (int step = 0; step < 40; step++) {
      for (int layer = 0; layer < 8; layer++) {
        loop.work(100);
        for (int group = 0; group < groups; group++) {
          loop.work(group % 8 == layer ? millis : 0, 8 * group + step % 8);
          loop.reduce(IntStream.range(8 * group, 8 * group + 8).toArray());
        }
      }
      loop.reduce();
    }
    return loop.verdict();
  }

  /** No single turn is a tenth of a step, but each begins when the one before has ended. */
  @Test
  void turnsWithinAStepAddUp() {
    Loop loop = new Loop(new long[6]).create();
    for (int step = 0; step < 20; step++) {
      for (int turn = 0; turn < 5; turn++) {
        loop.work(150).work(40, (step + turn) % 6).reduce(5, 4, 3, 2, 1, 0);
      }
      loop.reduce();
    }
    assertThat(said(loop.verdict())).containsExactly("rotating-pause []");
  }

  @ParameterizedTest
  @ValueSource(longs = {-5000, -80, 0, 80, 5000})
  void anOffsetNeitherMakesNorHidesAStraggler(long offset) {
    assertThat(said(run(new Loop(0, offset, 0, 0).create(), (loop, step) -> {}))).isEmpty();
    assertThat(
            said(
                run(new Loop(0, offset, 0, 0).create().reduce(), (loop, step) -> loop.work(80, 1))))
        .containsExactly("straggler [1]");
    assertThat(
            said(
                run(new Loop(0, offset, 0, 0).create().reduce(), (loop, step) -> loop.work(80, 2))))
        .containsExactly("straggler [2]");
  }

  @ParameterizedTest
  @ValueSource(longs = {-5000, -80, 0, 80, 5000})
  void norDoesItWithoutAnyCreation(long offset) {
    assertThat(said(run(new Loop(0, 0, offset, offset), (loop, step) -> {}))).isEmpty();
    for (int from : List.of(1, 25)) {
      for (int rank : List.of(0, 2)) {
        Verdict verdict =
            run(
                new Loop(0, 0, offset, offset),
                (loop, step) -> loop.work(step >= from ? 120 : 0, rank));
        assertThat(said(verdict)).containsExactly("straggler [" + rank + "]");
      }
    }
  }

  @Test
  void aStragglerThatItsClockCancelsExactlyIsFound() {
    assertThat(
            said(
                run(
                    new Loop(0, -80, 0, 0).create(),
                    (loop, step) -> loop.work(step > 0 ? 80 : 0, 1))))
        .containsExactly("straggler [1]");
  }

  @Test
  void whatCannotBeToldFromAnOffsetIsANote() {
    Verdict verdict = run(four(), (loop, step) -> loop.work(80, 1));
    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.notes()).singleElement().asString().contains("clock offset");
  }

  @Test
  void offsetsCrossHostsThatShareNoCommunicator() {
    ClockOffsets offsets =
        ClockOffsets.estimate(
            new Loop(0, 300, -700, 50).create(0, 1).create(1, 2).create(2, 3).nodes());
    assertThat(offsets.of(2) - offsets.of(0)).isEqualTo(-700 * MILLI);
    assertThat(offsets.of(3) - offsets.of(0)).isEqualTo(50 * MILLI);
  }

  @Test
  void aClockThatIsSetIsNoPause() {
    Verdict verdict =
        run(four().create(), (loop, step) -> loop.stepClock(2, step == 30 ? 4000 : 0));
    assertThat(said(verdict)).isEmpty();
  }

  @Test
  void ranksThatAllPauseAtOnePlaceAreQuiet() {
    Verdict verdict =
        run(
            four().create(),
            (loop, step) -> loop.work(step == 30 ? 20_000 : 0).work(step == 30 ? 2000 : 0, 1));
    assertThat(said(verdict)).isEmpty();
  }

  @Test
  void slowFirstStepsAreQuiet() {
    assertThat(said(run(four().create(), (loop, step) -> loop.work(step < 3 ? 8000 : 0, 1))))
        .isEmpty();
  }

  @Test
  void nothingAtAllIsQuiet() {
    assertThat(Diagnosis.slowdowns(Job.of(List.of(), Thresholds.DEFAULT)))
        .isEqualTo(new Verdict(List.of(), List.of()));
    assertThat(four().verdict().findings()).isEmpty();
  }

  private static Loop four() {
    return new Loop(0, 0, 0, 0);
  }

  /** Sixty steps of 100 ms and an all-reduce, with something more in each. */
  private static Verdict run(Loop loop, ObjIntConsumer<Loop> more) {
    for (int step = 0; step < 60; step++) {
      more.accept(loop, step);
      loop.work(100).reduce();
    }
    return loop.verdict();
  }

  static List<String> said(Verdict verdict) {
    return verdict.findings().stream()
        .map(finding -> finding.kind().label() + " " + finding.culprits())
        .toList();
  }
}
