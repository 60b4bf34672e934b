package io.megatrace.watch;

import static io.megatrace.watch.TestFindings.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Scene;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.RunnableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The schedule for large jobs, tried on small ones in simulated time. */
@Tag("slow")
class LargeJobJudgeTest {
  private final FakeClock clock = new FakeClock();
  private final LargeJobJudge judge =
      new LargeJobJudge(Thresholds.DEFAULT, clock, LargeJobJudge.Means.of(Runnable::run));
  private final Map<Integer, NodeState> nodes = new TreeMap<>();
  private final Map<Integer, byte[]> encoded = new TreeMap<>();

  /** When each finding was first given. */
  private final Map<String, Long> found = new TreeMap<>();

  private final List<RunnableFuture<?>> searches = new ArrayList<>();
  private int verdicts;

  private static JobSpec job(int steps) {
    return JobSpec.of(8, 2, 1).ranksPerHost(2).steps(steps).layers(2, 150_000_000);
  }

  private Beats play(JobSpec job, int tailSeconds) {
    Beats beats =
        new Beats(
            job,
            "a",
            3000,
            (at, host, state) -> {
              clock.reach(at);
              receive(host, StateCodec.encode(state));
            });
    beats.play(Duration.ofSeconds(tailSeconds));
    return beats;
  }

  private void receive(int host, byte[] bytes) {
    byte[] before = encoded.put(host, bytes);
    try {
      nodes.put(
          host,
          before == null
              ? StateCodec.decode(bytes)
              : StateCodec.decode(bytes, before, nodes.get(host)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<NodeState> states = List.copyOf(nodes.values());
    judge.judge(states, RunStatus.Sums.of(states)).ifPresent(this::note);
  }

  private void note(Verdict verdict) {
    verdicts++;
    verdict
        .findings()
        .forEach(f -> found.putIfAbsent(f.kind().label() + " " + f.culprits(), clock.nanos()));
  }

  @ParameterizedTest
  @EnumSource(
      names = {
        "MISSING_CALL",
        "GPU_STALL",
        "NETWORK_STALL",
        "MISMATCH",
        "DEADLOCK",
        "DEAD_RANK",
        "EARLY_EXIT",
        "FAILED_CALL"
      })
  void aForecastNamesWhatDiagnoseNames(FindingKind kind) {
    JobSpec job = job(20).detail(JobSpec.Detail.GPU).plant(kind, 5);
    play(job, 35);
    assertThat(found)
        .containsOnlyKeys(
            kind.label() + " " + Simulation.of(job).diagnose().findings().get(0).culprits());
  }

  @Test
  void aHangIsReportedNeitherEarlyNorLate() {
    Beats beats = play(job(20).plant(FindingKind.MISSING_CALL, 5), 30);
    assertThat(found.get("missing-call [5]") - beats.lastProgress(5))
        .isBetween(10 * SECOND, 14 * SECOND);
  }

  @ParameterizedTest
  @CsvSource({"-500, false", "0, true", "-2900, true"})
  void aForecastWaitsForAStateThatIsALittleLate(long millisAfterStop, boolean allIn) {
    List<NodeState> ended = Simulation.of(job(20).plant(FindingKind.MISSING_CALL, 5)).nodes();
    long stop =
        ended.stream()
            .flatMap(node -> node.ranks().stream())
            .mapToLong(rank -> rank.state().lastProgress())
            .max()
            .orElseThrow();
    List<NodeState> states = new ArrayList<>();
    for (NodeState node : ended) {
      long heartbeat = stop + (states.isEmpty() ? millisAfterStop : 3200) * 1_000_000;
      states.add(new NodeState("a", node.node(), "", heartbeat, 3000, false, node.ranks()));
    }
    assertThat(Forecast.suits(states, Thresholds.DEFAULT.stallAfter())).isTrue();
    assertThat(Forecast.allIn(states)).isEqualTo(allIn);
  }

  @Test
  void aForecastCountsFromADeathJustAfterTheLastCall() {
    Scene scene = new Scene(4, Scene.CALLS, 4);
    scene.steps(scene.create(scene.world), 3).pass(0.3).rank(2).kill();
    Forecast forecast =
        new Forecast(
            scene.pass(3).nodes(),
            Thresholds.DEFAULT.stallAfter(),
            states -> Diagnosis.diagnose(states, Forecast.newest(states), Thresholds.DEFAULT));
    assertThat(forecast.verdict().findings())
        .extracting(Finding::kind)
        .containsExactly(FindingKind.DEAD_RANK);
  }

  @Test
  void aForecastIsVoidIfANodeThatSeemedSilentOnlyHasASlowClock() {
    List<NodeState> then = Scene.started(4, Scene.CALLS).pass(3).nodes();
    Verdict none = new Verdict(List.of(), List.of());
    Forecast forecast = new Forecast(then, Thresholds.DEFAULT.stallAfter(), states -> none);
    List<NodeState> later =
        then.stream()
            .map(
                node ->
                    new NodeState(
                        "run",
                        node.node(),
                        "",
                        node.heartbeat() + SECOND,
                        3000,
                        false,
                        node.ranks()))
            .toList();

    assertThat(forecast.check(then)).isEqualTo(Forecast.Outcome.PENDING);
    assertThat(forecast.check(later)).isEqualTo(Forecast.Outcome.VOID);
  }

  @Test
  void aForecastIsDroppedWhenTheJobGoesOn() {
    play(job(60).plant(FindingKind.PAUSE, 5).checkpoint().running(), 0);
    assertThat(found.keySet()).isSubsetOf("pause [5]");
  }

  @Test
  void aVastJobsSearchWaitsUntilTheWatcherHasCaughtUp() {
    LargeJobJudge vast = vastJudge(0);
    routine(vast);
    clock.reach(clock.nanos() + 5 * SECOND);
    vast.current();
    assertThat(searches).isEmpty();
    vast.current();
    assertThat(searches).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({"false", "true"})
  void aVastJobsRoutineVerdictComesFromTheOtherThreadUnlessANewerOneCameFirst(boolean overtaken) {
    LargeJobJudge vast = searchedVastJudge();
    List<NodeState> states =
        Simulation.of(job(80).plant(FindingKind.STRAGGLER, 5).running()).nodes();
    assertThat(vast.atEase()).isTrue();
    assertThat(vast.routine(() -> () -> states)).isEmpty();
    if (overtaken) {
      routine(vast);
    }
    searches.remove(0).run();
    vast.routine(() -> () -> states).ifPresent(routine -> note(routine.verdict()));
    assertThat(found.keySet()).isEqualTo(overtaken ? Set.of() : Set.of("straggler [5]"));
  }

  @ParameterizedTest
  @CsvSource({"0, true", "1000000000, false"})
  void aVastJobsSearchGivesWayAndTheNextOnlyIfTheHeapIsTight(long heap, boolean again) {
    LargeJobJudge vast = vastJudge(heap);
    for (int round = 0; round < 2; round++) {
      routine(vast);
      vast.current();
      vast.current();
      vast.makeWay();
    }
    assertThat(searches).extracting(Future::isCancelled).containsExactly(true, again);
  }

  @Test
  void aFailedSearchIsToldOnceAndNotTriedAgainAtOnce() {
    LargeJobJudge vast = searchedVastJudge();
    vast.routine(
        () ->
            () -> {
              throw new IllegalStateException("odd");
            });
    searches.remove(0).run();
    assertThat(vast.routine(() -> List::of)).isEmpty();
    assertThat(searches).isEmpty();
    assertThat(vast.takeFailure()).get().hasToString("java.lang.IllegalStateException: odd");
    assertThat(vast.takeFailure()).isEmpty();
    routine(vast);
  }

  @Test
  void aHangInAnOldSnapshotOnlyAsksForNewStates() {
    LargeJobJudge vast = searchedVastJudge();
    List<NodeState> hung = Simulation.of(job(20).plant(FindingKind.MISSING_CALL, 5)).nodes();
    vast.routine(() -> () -> hung);
    searches.remove(0).run();
    assertThat(vast.routine(() -> () -> hung)).isEmpty();
    assertThat(vast.atEase()).isFalse();
  }

  /** One whose first search is over, and whose next routine verdict is due. */
  private LargeJobJudge searchedVastJudge() {
    LargeJobJudge vast = vastJudge(0);
    routine(vast);
    vast.current();
    vast.current();
    searches.remove(0).run();
    clock.reach(clock.nanos() + 60 * SECOND);
    return vast;
  }

  private LargeJobJudge vastJudge(long heap) {
    Executor later = search -> searches.add((RunnableFuture<?>) search);
    return new LargeJobJudge(Thresholds.DEFAULT, clock, new LargeJobJudge.Means(later, heap, 16));
  }

  private void routine(LargeJobJudge vast) {
    clock.reach(clock.nanos() + 30 * SECOND);
    List<NodeState> states = Simulation.of(job(10).running()).nodes();
    assertThat(vast.judge(states, RunStatus.Sums.of(states))).isPresent();
  }

  @Test
  void aHealthyJobIsJudgedRarelyAndAStragglerIsStillFound() {
    play(job(80).plant(FindingKind.STRAGGLER, 5).running(), 0);
    assertThat(found).containsOnlyKeys("straggler [5]");
    assertThat(verdicts).isLessThanOrEqualTo(1 + (int) (clock.nanos() / (30 * SECOND)));
  }
}
