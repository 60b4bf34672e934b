package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.campaign.Round.Excuse;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.GpuStatus;
import io.megatrace.operation.Kernel;
import io.megatrace.source.Sources;
import io.megatrace.state.RankState;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** GPUs that stall or fail, and drivers that fail the library's calls or never answer them. */
final class GpuFaults {
  private static final Thresholds THRESHOLDS =
      new Thresholds(Duration.ofSeconds(1), Duration.ofMinutes(10));

  /** After the phases' bursts, this lets the library mark every launch again. */
  private static final String REST = "sleep 300ms; ";

  private GpuFaults() {}

  /**
   * One rank's GPU stalls. Some jobs are killed as it does, and the others once it has stood still.
   * In half of the stages the daemon is dead by then, and only the queues have the marks.
   */
  static void killStalledJob(Stage stage) throws Exception {
    stage.excuse(Excuse.DEATH);
    Map<Round, Integer> victims = new HashMap<>();
    for (Round round : stage.rounds) {
      round.useMarks();
      round.ranks = 2;
      victims.put(round, round.random.nextInt(2));
      round.ending =
          REST
              + "if rank==%d { compute forever }; print stalling; ".formatted(victims.get(round))
              + neverRun(round)
              + "sleep 3s; print standing; sleep forever";
      round.status = Signals.SIGKILL_STATUS;
    }
    stage.begin();
    stage.finishPhases();
    stage.awaitLogged(stage.rounds);
    boolean daemonDies = stage.random.nextBoolean();
    if (daemonDies) {
      stage.daemon.kill();
    }
    List<Round> early = stage.rounds.subList(0, stage.rounds.size() / 2);
    List<Round> late = stage.rounds.subList(early.size(), stage.rounds.size());
    for (Round round : late) {
      round.open(Round.PHASES);
    }
    for (Round round : stage.rounds) {
      round.open(Round.PHASES);
      String word = early.contains(round) ? "stalling" : "standing";
      stage.await("the stall", () -> round.said(word) == round.ranks);
      Thread.sleep(round.random.nextInt(30));
      round.job.process().children().toList().forEach(ProcessHandle::destroyForcibly);
    }
    if (daemonDies) {
      stage.startDaemon();
    }
    stage.finish();
    for (Round round : late) {
      checkStall(round, victims.get(round));
    }
  }

  /** The work behind a kernel that fails is skipped, so its stream soon looks empty. */
  static void failKernel(Stage stage) throws Exception {
    for (Round round : stage.rounds) {
      round.useMarks();
      round.ending =
          REST
              + "try { compute %dus; fault %d; "
                  .formatted(round.random.nextInt(50_000), round.pick(214, 700, 710))
              + neverRun(round)
              + "sync }; sleep 1s; exit";
    }
    stage.begin();
    stage.recover();
    for (Round round : stage.rounds) {
      for (RankState rank : round.states()) {
        assertThat(rank.launches().status().orElseThrow().sight())
            .as("%s", round.logs)
            .isEqualTo(GpuStatus.Sight.STICKY);
      }
    }
  }

  static void failDriver(Stage stage) throws Exception {
    breakDriver(
        stage,
        round ->
            "%d in=%s %s"
                .formatted(
                    round.pick(1, 2, 999),
                    round.pick("cuEventQuery", "cuEventRecord", "cuCtxGetCurrent"),
                    round.pick("", "times=1")));
  }

  static void hangDriver(Stage stage) throws Exception {
    breakDriver(stage, round -> "forever in=cuEventQuery");
  }

  /** Every other job's GPU then stalls unseen. The rest are healthy, and must not seem to hang. */
  private static void breakDriver(Stage stage, Function<Round, String> fault) throws Exception {
    for (Round round : stage.rounds) {
      round.useMarks();
      round.middle =
          "driverfault %s after=%d".formatted(fault.apply(round), round.random.nextInt(50));
      round.ending =
          (stalls(stage, round) ? REST + "compute forever; " + neverRun(round) : "")
              + "sleep 1500ms; drivercalls; exit";
    }
    stage.begin();
    stage.recover();
    for (Round round : stage.rounds) {
      assertThat(round.said("made to fail")).isEqualTo(round.ranks);
      assertThat(round.said(" 0 of them made to fail")).as("ranks that it spared").isZero();
      if (!stalls(stage, round)) {
        assertThat(hangs(round)).as("%s", round.logs).isEmpty();
      }
    }
  }

  private static boolean stalls(Stage stage, Round round) {
    return stage.rounds.indexOf(round) % 2 == 1;
  }

  private static String neverRun(Round round) {
    return "burst %d first=%d; ".formatted(round.random.nextInt(1, 100), Round.NEVER_RUN);
  }

  private static void checkStall(Round round, int victim) throws IOException {
    for (RankState rank : round.states()) {
      assertThat(rank.launches().heads())
          .as("where the GPU stands in %s", round.logs)
          .extracting(head -> List.of(head.op().count(), head.state()))
          .startsWith(
              List.of(
                  (long) Round.NEVER_RUN,
                  rank.info().rank() == victim ? Kernel.State.QUEUED : Kernel.State.RUNNING));
    }
    assertThat(hangs(round)).as("%s", round.logs).containsExactly("gpu-stall " + List.of(victim));
  }

  private static List<String> hangs(Round round) throws IOException {
    return Sources.states(round.logs).diagnose(THRESHOLDS).findings().stream()
        .filter(Finding::hang)
        .map(finding -> finding.kind().label() + " " + finding.culprits())
        .toList();
  }
}
