package io.megatrace.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Scene;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.Job;
import io.megatrace.event.Recording;
import io.megatrace.store.logdir.TestRuns;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntPredicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A run that is not replayed whole, as a long one is not. */
class LookbackTest {
  private static final long SECOND = 1_000_000_000;

  @TempDir private Path logs;

  @Test
  void aShortEarlyStragglerIsFoundAndCharted() throws IOException {
    States states = write(step -> step >= 400 && step < 440);
    Job job = Job.of(states.nodes(), Thresholds.DEFAULT);
    assertThat(Diagnosis.slowdowns(job).findings()).isEmpty();

    Lookback lookback =
        Lookback.atSlowStretches(states.nodes(), Sources.recording(logs), new ArrayList<>());

    Verdict verdict = lookback.slowdowns(job);
    assertThat(TextLogVerdictTest.brief(verdict)).containsExactly("straggler [1]");
    assertThat(verdict.findings().get(0).lostNanos()).isCloseTo(4 * SECOND, withinPercentage(10));
    assertThat(verdict.findings().get(0).summary()).contains("from 40");
    assertThat(verdict.notes()).isEmpty();
    Map<Integer, Long> charted = new HashMap<>();
    lookback.delays(job, delay -> charted.merge(delay.member().rank(), delay.nanos(), Long::sum));
    assertThat(charted.remove(1)).isCloseTo(4 * SECOND, withinPercentage(10));
    assertThat(charted.values()).allMatch(nanos -> nanos == 0);
  }

  @Test
  void aSteadyRunHasNoSlowStretch() throws IOException {
    States states = write(step -> false);
    Recording.Stream stream = Sources.recording(logs).streams().get(0);

    assertThat(new SlowStretches(stream, stream.info().time(), states.now(), SECOND / 10).find())
        .isEmpty();
  }

  /** Steps of 100 ms, in some of which rank 1 is as much late. */
  private States write(IntPredicate late) throws IOException {
    Scene scene = Scene.started(4, Scene.CALLS);
    for (int step = 0; step < 3000; step++) {
      scene.pass(0.1).each(rank -> rank.allReduce(scene.world, 8), 0, 2, 3);
      scene.pass(late.test(step) ? 0.1 : 0).rank(1).allReduce(scene.world, 8);
    }
    TestRuns.write(logs, scene.killAll().events());
    return Sources.states(logs);
  }
}
