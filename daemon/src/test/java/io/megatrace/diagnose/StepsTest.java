package io.megatrace.diagnose;

import static io.megatrace.diagnose.Trainer.Group.ACROSS;
import static io.megatrace.diagnose.Trainer.Group.NEIGHBOURS;
import static io.megatrace.diagnose.Trainer.Group.WORLD;
import static io.megatrace.event.OpKind.ALL_GATHER;
import static io.megatrace.event.OpKind.ALL_REDUCE;
import static io.megatrace.event.OpKind.REDUCE_SCATTER;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.megatrace.diagnose.explain.CommText;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Steps from the pattern of calls, and a slowdown of them all. */
class StepsTest {
  private static final long GRADIENTS = 1 << 22;

  private final Trainer job = new Trainer("node");
  private final Random random = new Random(1);

  private Job judged() {
    return Job.of(job.nodes(), Thresholds.DEFAULT);
  }

  private void assertSteps(long count, long millis) {
    Steps steps = judged().steps();
    assertThat(steps.count()).isEqualTo(count);
    assertThat(steps.medianNanos()).isCloseTo(millis * 1_000_000, withinPercentage(3));
  }

  private Verdict verdict(int steps, IntConsumer body) {
    job.steps(steps, body);
    return Diagnosis.diagnose(job.nodes(), job.now(), Thresholds.DEFAULT);
  }

  private double about(double millis) {
    return millis * (1 + 0.03 * random.nextGaussian());
  }

  @Test
  void loggingEvaluationAndCheckpointsAreNoSteps() {
    Verdict verdict =
        verdict(
            1000,
            step -> {
              job.host(step < 4 ? 9000 : 0).compute(about(step < 30 ? 60 : 40));
              job.reduce(GRADIENTS, 5).reduce(GRADIENTS + 9, 5);
              if (step % 10 == 0) {
                job.reduce(1, 0);
              }
              if (step % 64 == 0) {
                job.steps(30, batch -> job.compute(15).reduce(2, 0)).reduce(2000, 0);
                job.host(2000).call(WORLD, ALL_GATHER, GRADIENTS, 50);
              }
            });

    assertSteps(1000, 50);
    assertThat(verdict.findings()).isEmpty();
  }

  @Test
  void microbatchesAndLayersAreNoSteps() {
    job.steps(
        50,
        step -> {
          job.steps(
              8,
              micro ->
                  job.steps(
                      12, layer -> job.compute(6).call(NEIGHBOURS, ALL_REDUCE, GRADIENTS, 1)));
          job.call(ACROSS, ALL_REDUCE, GRADIENTS, 28).reduce(1, 0);
        });

    assertSteps(50, 700);
    assertThat(List.of(WORLD, NEIGHBOURS, ACROSS))
        .map(group -> CommText.of(judged().labels().of(Trainer.comm(group, 3)).orElseThrow()))
        .containsExactly(
            "world (ranks 0-3)",
            "r2-3 (ranks 2, 3, likely tensor parallel)",
            "r1-3/2 (ranks 1, 3, likely data parallel)");
  }

  @Test
  void equalShardsAreToldApartByTheLullBetweenSteps() {
    job.steps(
        80,
        step -> {
          for (int layer = 0; layer < 20; layer++) {
            job.call(WORLD, ALL_GATHER, GRADIENTS, 1).compute(2);
          }
          for (int layer = 0; layer < 20; layer++) {
            job.call(WORLD, ALL_GATHER, GRADIENTS, 1)
                .compute(5)
                .call(WORLD, REDUCE_SCATTER, GRADIENTS, 1);
          }
        });

    assertSteps(80, 200);
  }

  @Test
  void sizesMayChangeInEveryStep() {
    job.steps(300, step -> job.compute(45).reduce(GRADIENTS + random.nextInt(1 << 20), 5));

    assertSteps(300, 50);
  }

  @Test
  void callsThatDoNotRepeatHaveNoSteps() {
    job.compute(50).reduce(GRADIENTS, 5).host(900).call(WORLD, ALL_GATHER, 5, 1);

    assertSteps(0, 0);
    assertThat(judged().steps().at(job.now())).isEmpty();
  }

  @Test
  void annotatedStepsComeFirstAndKeepTheirNumbers() {
    job.steps(
        30,
        step -> job.annotate(1040 + step).steps(4, micro -> job.compute(20).reduce(GRADIENTS, 5)));

    assertSteps(30, 100);
    assertThat(judged().steps().at(job.now() - 1)).hasValue(1070);
    assertThat(judged().steps().at(job.now() - 2_950_000_000L)).hasValue(1041);
  }

  @Test
  void stepsSurviveBeingSaved() throws IOException {
    job.steps(500, step -> job.compute(about(45)).reduce(GRADIENTS, 5));
    byte[] saved = StateCodec.encode(job.nodes().get(0));
    NodeState restored = StateCodec.decode(saved);

    assertThat(Job.of(List.of(restored), Thresholds.DEFAULT).steps().count()).isEqualTo(500);
    assertThat(StateCodec.encode(restored)).isEqualTo(saved);
  }

  @ParameterizedTest
  @CsvSource({"20, 0, 0, the host", "0, 20, 0, the GPU's own work", "0, 0, 20, communication"})
  void aSlowdownSaysSinceWhenByHowMuchAndWhere(int host, int gpu, int wire, String part) {
    Verdict verdict =
        verdict(
            1100,
            step -> {
              int slow = step >= 1041 ? 1 : 0;
              job.host(10 + slow * host)
                  .compute(about(30) + slow * gpu)
                  .reduce(GRADIENTS, 10 + slow * wire);
            });

    assertThat(verdict.findings())
        .singleElement()
        .satisfies(
            finding -> {
              assertThat(finding.kind()).isEqualTo(FindingKind.SLOWDOWN);
              assertThat(finding.culprits()).isEmpty();
              assertThat(finding.bearings().step().orElseThrow()).isBetween(1039L, 1043L);
              assertThat(finding.lostNanos()).isCloseTo(1_200_000_000L, withinPercentage(10));
              assertThat(finding.summary())
                  .containsPattern("(39|40|41)% longer since step 10")
                  .contains("the time went to " + part + ";");
              assertThat(FindingText.of(finding)).containsPattern("since +step 10");
            });
  }

  @Test
  void waitsThatGrowWithTheWorkAreNotItsCause() {
    Verdict verdict =
        verdict(
            300, step -> job.compute(step > 150 ? 20 : 10).reduce(GRADIENTS, step > 150 ? 60 : 30));
    assertThat(verdict.findings().get(0).summary()).contains("went to the GPU's own work;");
  }

  @Test
  void aSlowdownThatPassedIsGivenWithItsEnd() {
    Verdict verdict =
        verdict(
            600,
            step -> job.compute(about(step > 300 && step <= 480 ? 90 : 45)).reduce(GRADIENTS, 5));

    assertThat(verdict.findings())
        .singleElement()
        .extracting(Finding::summary)
        .asString()
        .containsPattern("longer from step (29|30|31). to step 4[78].");
  }

  @Test
  void moreCallsOrMoreDataAreMoreWork() {
    Verdict verdict =
        verdict(
            400,
            step -> {
              long batch = step > 200 ? 2 : 1;
              job.compute(40 * batch).call(NEIGHBOURS, ALL_REDUCE, batch * GRADIENTS, 5);
              job.call(ACROSS, ALL_REDUCE, GRADIENTS, 5);
            });

    assertThat(verdict.findings()).isEmpty();
    assertThat(judged().steps().count()).isEqualTo(400);
  }

  @Test
  void evenBesideGradientsThatDwarfThem() {
    Verdict verdict =
        verdict(
            400,
            step -> {
              long batch = step > 200 ? 2 : 1;
              job.compute(40 * batch).call(NEIGHBOURS, ALL_REDUCE, batch * GRADIENTS / 100, 1);
              job.call(ACROSS, ALL_REDUCE, GRADIENTS, 5);
            });
    assertThat(verdict.findings()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"1, 0.1", "100, 20", "150, 40"})
  void aBatchThatGrowsWithoutChangingAnyCallGetsOnlyANote(int every, double millis) {
    Verdict verdict =
        verdict(449, step -> job.compute(about(40 + step / every * millis)).reduce(GRADIENTS, 5));

    assertThat(verdict.findings()).isEmpty();
    assertThat(verdict.notes()).anyMatch(note -> note.startsWith("Steps grew in stages"));
  }

  @Test
  void aHostThatGrowsEverSlowerIsNoBatch() {
    Verdict verdict =
        verdict(450, step -> job.host(step * 0.1).compute(about(40)).reduce(GRADIENTS, 5));

    assertThat(verdict.findings()).extracting(Finding::kind).containsExactly(FindingKind.SLOWDOWN);
  }
}
