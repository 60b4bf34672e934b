package io.megatrace.diagnose.slow;

import static io.megatrace.diagnose.slow.Loop.MILLI;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.it.TracedJob;
import io.megatrace.source.Sources;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Real NCCL's timing, with ranks that took turns on one GPU, through the library and the daemon.
 */
class SlowdownTapesIT {
  private static final List<String> TAPES =
      List.of("slow-host", "healthy", "ddp", "pipeline", "tour", "alltoall-timing");

  @ParameterizedTest
  @ValueSource(strings = {"calls", "gpu"})
  void onlyTheSlowHostIsSlow(String detail, @TempDir Path directory) throws Exception {
    try (TracedJob job = new TracedJob(directory).env("MEGATRACE_DETAIL", detail)) {
      List<TracedJob.Started> players = new ArrayList<>();
      for (String tape : TAPES) {
        players.add(job.env("NCCL_MEGATRACE_LOG_PATH", tape).tape(tape));
      }
      for (TracedJob.Started player : players) {
        player.succeed();
      }
      job.drain();
    }
    for (String tape : TAPES) {
      Path logs = directory.resolve(tape);
      check(tape, Sources.states(logs).diagnose(Thresholds.DEFAULT));
      check(tape, Sources.open(logs).verdict(Thresholds.DEFAULT));
    }
  }

  private static void check(String tape, Verdict verdict) {
    if (tape.equals("slow-host")) {
      assertThat(SlowdownsTest.said(verdict)).containsExactly("straggler [1]");
      // It slept 80 ms in each of 30 steps, of which the first few count as start-up.
      assertThat(verdict.findings().get(0).lostNanos()).isBetween(1700 * MILLI, 2500 * MILLI);
    } else {
      assertThat(verdict.findings()).as(tape).isEmpty();
    }
  }
}
