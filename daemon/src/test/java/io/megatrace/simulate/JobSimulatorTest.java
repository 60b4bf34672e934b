package io.megatrace.simulate;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.event.Event;
import io.megatrace.event.RankEnd;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class JobSimulatorTest {
  @Test
  void aSeedDecidesEverything() {
    assertEquals(
        JobSimulator.events(JobSpec.of(2, 2, 2)), JobSimulator.events(JobSpec.of(2, 2, 2)));
    assertNotEquals(
        JobSimulator.events(JobSpec.of(2, 2, 2)), JobSimulator.events(JobSpec.of(2, 2, 2).seed(2)));
  }

  @Test
  void healthyJobsRunToTheirEnd() {
    for (int seed = 0; seed < 20; seed++) {
      JobSpec job = JobSpec.random(seed).steps(6);
      job.finishes = true;
      assertEquals(job.ranks(), exited(job), job.toString());
    }
  }

  @Test
  void onlyHangsKeepAJobFromItsEnd() {
    for (FindingKind kind : JobSpec.FAULTS) {
      for (int seed = 0; seed < 4 && kind != FindingKind.MISMATCH; seed++) {
        JobSpec job = JobSpec.random(seed).steps(8).plant(kind);
        job.finishes = true;
        assertEquals(kind.slowdown(), exited(job) == job.ranks(), kind + " " + job);
      }
    }
  }

  @Test
  void aSlowdownCostsTime() {
    long healthy = JobSimulator.run(JobSpec.of(4, 2, 2), (rank, event) -> {}).last();
    for (FindingKind kind :
        List.of(
            FindingKind.STRAGGLER,
            FindingKind.PAUSE,
            FindingKind.ROTATING_PAUSE,
            FindingKind.SLOW_LINK)) {
      long slowed = JobSimulator.run(JobSpec.of(4, 2, 2).plant(kind), (rank, event) -> {}).last();
      assertTrue(slowed > healthy, kind.label());
    }
  }

  private static long exited(JobSpec job) {
    Map<Integer, List<Event>> events = JobSimulator.events(job);
    return events.values().stream()
        .filter(each -> each.get(each.size() - 1) instanceof RankEnd)
        .count();
  }
}
