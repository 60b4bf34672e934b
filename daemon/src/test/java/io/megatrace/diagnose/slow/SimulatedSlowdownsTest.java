package io.megatrace.diagnose.slow;

import static io.megatrace.diagnose.slow.Loop.MILLI;
import static io.megatrace.diagnose.slow.SlowdownsTest.said;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.ClockOffsets;
import io.megatrace.diagnose.job.Job;
import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.JobSpec.Detail;
import io.megatrace.simulate.Simulation;
import io.megatrace.source.Sources;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import io.megatrace.store.logdir.TestRuns;
import io.megatrace.textlog.LineLayout;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The full diagnosis, on whole parallel jobs. */
class SimulatedSlowdownsTest {
  @ParameterizedTest
  @EnumSource(Detail.class)
  void healthyJobsAreQuiet(Detail detail) {
    List<JobSpec> jobs =
        List.of(
            JobSpec.of(4, 2, 1),
            JobSpec.of(4, 2, 1).running(),
            JobSpec.of(1, 1, 4).stageSpread(2).syncAfterExchange(true),
            JobSpec.of(1, 1, 4).stageSpread(2).layers(2, 600 * MILLI).syncAfterExchange(true),
            JobSpec.of(2, 2, 4).stageSpread(1).syncAfterExchange(true).checkpoint(),
            JobSpec.of(8, 1, 1).ranksPerHost(2).clockSpread(3000 * MILLI),
            JobSpec.of(4, 2, 2).slowSteps(3),
            JobSpec.of(8, 2, 1).steps(100).noisyHosts(),
            JobSpec.of(8, 1, 1).experts(4).lossChance(0.5));
    for (JobSpec job : jobs) {
      assertThat(said(Simulation.of(job.detail(detail)).diagnose())).as("%s", job).isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource(Detail.class)
  void lostRecordsMakeNoCulpritInAPipeline(Detail detail) {
    assertThat(said(Simulation.of(JobSpec.random(4_000_049).detail(detail)).diagnose())).isEmpty();
  }

  @Test
  void aRecordThatEndsEarlyMakesNoCulprit() {
    JobSpec job = JobSpec.of(1, 1, 4).steps(60).stageSpread(2).syncAfterExchange(true);
    Map<Integer, List<Event>> events = JobSimulator.events(job);
    for (int cut = 0; cut < job.ranks(); cut++) {
      List<RankState> ranks = new ArrayList<>();
      for (int rank = 0; rank < job.ranks(); rank++) {
        List<Event> own = events.get(rank);
        RankState state = new RankState(new Timing(Timing.Bounds.history(job.ranks())));
        own.subList(0, rank == cut ? own.size() * 2 / 3 : own.size()).forEach(state::accept);
        ranks.add(state);
      }
      assertThat(said(Diagnosis.slowdowns(Job.of(Simulation.apart(ranks), Thresholds.DEFAULT))))
          .as("rank %d cut short", cut)
          .isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"GPU", "NETWORK"})
  void aHostWhoseSendsAreSlowIsASlowLink(Detail detail) {
    JobSpec job =
        JobSpec.of(4, 2, 4)
            .steps(200)
            .ranksPerHost(2)
            .detail(detail)
            .clockSpread(500 * MILLI)
            .plant(FindingKind.SLOW_LINK, 10);
    Verdict verdict = Simulation.of(job).diagnose();
    assertThat(said(verdict)).containsExactly("slow-link [10, 11]");
    assertThat(verdict.findings().get(0).summary()).contains("node5", "lost about");
  }

  @Test
  void aSlowLinkThatCostsUnderASecondIsNoFinding() {
    JobSpec job =
        JobSpec.of(4, 1, 1)
            .ranksPerHost(1)
            .steps(20)
            .detail(Detail.NETWORK)
            .plant(FindingKind.SLOW_LINK, 2);
    assertThat(said(Simulation.of(job).diagnose())).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "4, 1, 1, 1, true",
    "4, 2, 1, 1, true",
    "4, 1, 1, 4, false",
    "2, 1, 4, 1, true",
    "2, 2, 2, 2, false"
  })
  void theMarksNameASlowGpuWithoutThoseThatWaitForIt(
      int data, int tensor, int stages, int experts, boolean overlap) {
    JobSpec job =
        JobSpec.of(data, tensor, stages)
            .experts(experts)
            .steps(60)
            .layers(2, 20 * MILLI)
            .detail(Detail.PROGRESS)
            .syncAfterExchange(true);
    Verdict verdict =
        Simulation.of((overlap ? job.overlapped(12) : job).slowGpu(1, 1.6)).diagnose();
    assertThat(said(verdict)).containsExactly("straggler [1]");
    assertThat(verdict.findings().get(0).summary()).contains("on the GPU");
  }

  @Test
  void withoutMarksThePartnersOfASlowGpuAreOnlySuspects() {
    JobSpec job =
        JobSpec.of(4, 2, 2).ranksPerHost(16).steps(60).syncAfterExchange(true).slowGpu(11, 2);
    Verdict verdict = Simulation.of(job).diagnose();
    assertThat(said(verdict)).containsExactly("straggler []");
    assertThat(verdict.findings().get(0).suspects()).extracting(RankInfo::rank).contains(10, 11);
  }

  /** Its first sends of a step follow only forward passes, so a few steps can seem quick. */
  @Test
  void aLoneStageIsNotComparedWithALightPartOfItsSteps() {
    JobSpec job = JobSpec.random(500_199).detail(Detail.PROGRESS).plant(FindingKind.MISMATCH);
    assertThat(said(Simulation.of(job).diagnose())).containsExactly("mismatch [2, 3]");
  }

  @ParameterizedTest
  @CsvSource({"602490, 3", "602602, 1"})
  void whatALoneStageDoesOnceAStepIsNoDelay(long seed, int rank) {
    JobSpec job = JobSpec.random(seed).detail(Detail.PROGRESS).plant(FindingKind.STRAGGLER);
    assertThat(said(Simulation.of(job).diagnose())).containsExactly("straggler [" + rank + "]");
  }

  /** Each of 40 buckets waits for the same few milliseconds, beside the backward pass. */
  @Test
  void aGpuThatIsBarelySlowerIsNoStragglerHoweverOftenItIsWaitedFor() {
    JobSpec job =
        JobSpec.of(4, 1, 1)
            .steps(60)
            .layers(1, 400 * MILLI)
            .overlapped(40)
            .detail(Detail.PROGRESS)
            .slowGpu(1, 1.03);
    assertThat(said(Simulation.of(job).diagnose())).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = {"CALLS", "PROGRESS"})
  void aStragglerIsFoundAfterManyCommunicatorsHaveComeAndGone(Detail detail) {
    JobSpec job =
        JobSpec.of(2, 2, 1).steps(100).churn(200).detail(detail).plant(FindingKind.STRAGGLER, 0);
    Verdict verdict = Simulation.of(job).diagnose();
    assertThat(said(verdict)).containsExactly("straggler [0]");
    assertThat(verdict.notes()).noneMatch(note -> note.contains("left out"));
  }

  /** Text logs do not say who is in a communicator, nor whom a stage waits for. */
  @Test
  void ranksThatKeepUpWithTheirPartnersAreNotAccusedByTextLogs(@TempDir Path logs)
      throws IOException {
    JobSpec job = JobSpec.of(4, 2, 4).steps(40).syncAfterExchange(true).slowGpu(10, 2);
    LineLayout.NO_HASH.write(logs, JobSimulator.events(job));
    assertThat(said(Sources.states(logs).diagnose(Thresholds.DEFAULT))).isEmpty();
  }

  @Test
  void inOneRingOnlyTheProxyShowsWhichLinkIsSlow() {
    JobSpec job = JobSpec.of(4, 1, 1).steps(200).ranksPerHost(1).plant(FindingKind.SLOW_LINK, 2);
    assertThat(said(Simulation.of(job.detail(Detail.NETWORK)).diagnose()))
        .containsExactly("slow-link [2]");
    assertThat(said(Simulation.of(job.detail(Detail.GPU)).diagnose())).isEmpty();
  }

  @Test
  void theGpuTellsAHostFromAGpuAndWhatItCost() {
    for (int seed = 1; seed <= 8; seed++) {
      JobSpec job =
          JobSpec.of(4, 2, 1).seed(seed).steps(60).layers(2, 40 * MILLI).detail(Detail.PROGRESS);
      long healthy = JobSimulator.run(job, (rank, event) -> {}).last();
      long lost =
          JobSimulator.run(job.plant(FindingKind.STRAGGLER, 5), (rank, event) -> {}).last()
              - healthy;
      Simulation run = Simulation.of(job);
      Verdict verdict = run.diagnose();
      assertThat(said(verdict)).containsExactly("straggler [5]");
      assertThat(verdict.findings().get(0).summary())
          .contains(
              run.truth().orElseThrow().how().startsWith("GPU") ? "on the GPU" : "on the host");
      assertThat(verdict.findings().get(0).lostNanos())
          .as("%s", job)
          .isCloseTo(lost, withinPercentage(25));
    }
  }

  @ParameterizedTest
  @EnumSource(Detail.class)
  void offsetsAreFoundDespiteAStraggler(Detail detail) {
    JobSpec job =
        JobSpec.of(4, 2, 2)
            .ranksPerHost(2)
            .detail(detail)
            .clockSpread(2000 * MILLI)
            .plant(FindingKind.STRAGGLER);
    ClockOffsets offsets = ClockOffsets.estimate(Simulation.of(job).nodes());
    for (int rank = 0; rank < job.ranks(); rank++) {
      assertThat(offsets.of(rank) - offsets.of(0))
          .isCloseTo(
              job.clockOffset(rank) - job.clockOffset(0),
              within(detail.compareTo(Detail.GPU) < 0 ? 5 * MILLI : MILLI));
    }
  }

  @Test
  void callsStillCorrectACreationThatReturnedLate() {
    Loop loop = new Loop(0, 40, 0, 0).create();
    loop.stepClock(1, -40);
    for (int step = 0; step < 20; step++) {
      loop.work(50).reduce();
    }
    assertThat(ClockOffsets.estimate(loop.nodes()).of(1)).isZero();
  }

  @ParameterizedTest
  @EnumSource(names = {"CURRENT", "NO_HASH", "PREFIXED"})
  void textLogsNameAStragglerAndAPause(LineLayout layout, @TempDir Path directory)
      throws IOException {
    for (FindingKind kind : List.of(FindingKind.STRAGGLER, FindingKind.PAUSE)) {
      Path logs =
          layout.write(
              directory.resolve(kind.label()),
              JobSimulator.events(JobSpec.of(4, 2, 1).plant(kind, 3)));
      assertThat(said(Sources.states(logs).diagnose(Thresholds.DEFAULT)))
          .containsExactly(kind.label() + " [3]");
    }
  }

  @Test
  void theHistoryShowsAStragglerThatTheStatesHaveForgotten(@TempDir Path logs) throws IOException {
    JobSpec job = JobSpec.of(4, 1, 1).steps(2400).plant(FindingKind.STRAGGLER, 1);
    for (int seed = 1;
        !Simulation.of(job.seed(seed)).truth().orElseThrow().how().endsWith("800-1800");
        seed++) {
      assertThat(seed).isLessThan(30);
    }
    TestRuns.write(logs, JobSimulator.events(job));
    Verdict saved = Sources.states(logs).diagnose(Thresholds.DEFAULT);
    assertThat(saved.findings())
        .map(finding -> finding.kind())
        .containsExactly(FindingKind.SLOWDOWN);
    assertThat(saved.notes()).anyMatch(note -> note.contains("over the last"));
    assertThat(said(Sources.open(logs).verdict(Thresholds.DEFAULT)))
        .containsExactly("straggler [1]");
  }
}
