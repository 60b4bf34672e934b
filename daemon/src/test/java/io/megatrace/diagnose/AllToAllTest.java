package io.megatrace.diagnose;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Expert-parallel jobs, whose healthy GPUs stand still in all-to-alls that cannot be seen. */
class AllToAllTest {
  @ParameterizedTest
  @CsvSource({
    // A stale report that is only just too early must not pass for the end of an all-to-all.
    "GPU_STALL, 1001196",
    "MISSING_CALL, 2001022",
    "MISSING_CALL, 2001104",
    // The hosts are further ahead of their GPUs than a state keeps calls.
    "DEAD_RANK, 2002145",
    "GPU_STALL, 3001395",
    "GPU_STALL, 5000202",
    // No kernel is seen running anywhere.
    "DEAD_RANK, 1001820"
  })
  void onlyTheRankAtFaultIsNamed(FindingKind kind, long seed) {
    Simulation run = Simulation.of(JobSpec.random(seed).plant(kind));
    String expected = kind.label() + " " + run.truth().orElseThrow().culprits();
    assertThat(Answers.of(run.diagnose())).isEqualTo(expected);
    assertThat(Answers.of(run.killAll().diagnose())).isEqualTo(expected);
  }
}
