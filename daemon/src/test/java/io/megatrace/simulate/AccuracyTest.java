package io.megatrace.simulate;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.FindingKind;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A short run of what {@code AccuracyBench} measures, on seeds that the rules get right. */
@Tag("slow")
class AccuracyTest {
  @ParameterizedTest
  @EnumSource(value = FindingKind.class, names = "SLOWDOWN", mode = EnumSource.Mode.EXCLUDE)
  void findsWhatWasPlantedAndNothingElse(FindingKind kind) {
    Accuracy accuracy = new Accuracy(JobSpec.Detail.PROGRESS, false);
    for (int seed = 0; seed < 12; seed++) {
      accuracy.trial(kind, seed);
    }
    assertThat(accuracy.mistakes()).isEmpty();
    assertThat(accuracy.table()).contains("`" + kind.label() + "`");
  }

  @Test
  void namesNoThirdRankWhenTwoFailAtOnce() {
    Accuracy accuracy = new Accuracy(JobSpec.Detail.PROGRESS, false);
    for (int seed = 0; seed < 18; seed++) {
      accuracy.trialOfTwo(seed);
    }
    assertThat(accuracy.mistakes()).isEmpty();
  }

  @Test
  void findsNothingInHealthyJobs() {
    Accuracy accuracy = new Accuracy(JobSpec.Detail.PROGRESS, false);
    for (int seed = 0; seed < 40; seed++) {
      accuracy.trial(null, seed);
    }
    assertThat(accuracy.mistakes()).isEmpty();
  }
}
