package io.megatrace.sensor;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QuietSpellsTest {
  private static final long LOOK = 250_000_000L;

  private final QuietSpells spells = new QuietSpells();
  private long now = 1_800_000_000_000_000_000L;

  /** Makes a call and is then quiet; returns after how many seconds it was read. */
  private List<Double> callAndRest(double seconds) {
    List<Double> read = new ArrayList<>();
    long call = now;
    for (; now < call + seconds * 1e9; now += LOOK) {
      if (spells.due(call, now)) {
        read.add((now - call) / 1e9);
      }
    }
    return read;
  }

  private List<Double> steps(int count, double seconds) {
    List<Double> read = new ArrayList<>();
    for (int step = 0; step < count; step++) {
      read.addAll(callAndRest(seconds));
    }
    return read;
  }

  @Test
  void aRankThatStopsIsReadSoonAndThenWithGrowingPauses() {
    steps(40, 0.25);

    assertThat(callAndRest(1200))
        .containsExactly(2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0, 812.0, 1112.0);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.25, 1, 1.75, 3, 4.75})
  void aSteadyJobIsNeverReadAndItsHangIsInTime(double step) {
    assertThat(steps(500, step)).isEmpty();
    assertThat(callAndRest(8)).isNotEmpty();
  }

  @Test
  void longStepsAreReadOnlyUntilTheyAreKnown() {
    assertThat(steps(3, 30)).isNotEmpty();
    assertThat(steps(100, 30)).isEmpty();
    assertThat(callAndRest(40)).containsExactly(37.5, 39.5);
  }

  @Test
  void checkpointsDoNotPutOffTheReadingOfAHang() {
    for (int checkpoint = 0; checkpoint < 10; checkpoint++) {
      steps(400, 0.25);
      callAndRest(40);
    }
    steps(40, 0.25);

    assertThat(callAndRest(10)).containsExactly(7.0, 9.0);
  }
}
