package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.SlowdownWording;
import io.megatrace.diagnose.job.ClockOffsets;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.slow.Pauses.Pause;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Finds what makes a job slower than it could be. docs/slowdowns.md gives the rules. */
public final class Slowdowns {
  /** Hears how late ranks were. */
  @FunctionalInterface
  public interface Lateness {
    /**
     * The rank was the last at a meeting.
     *
     * @param time on the job's common clock
     * @param nanos the delay that is held against it; 0 if the meeting was on time
     */
    void accept(int rank, long time, long nanos);
  }

  private final Job job;
  private final ClockOffsets offsets;
  private final List<List<Participant>> cohorts;
  private final long step;
  private final List<String> notes = new ArrayList<>();
  private Waits waits;

  private Slowdowns(Job job) {
    this.job = job;
    offsets = job.offsets();
    cohorts = job.cohorts().all();
    step = job.rhythm().step();
  }

  /**
   * The slowdowns of one run, the costliest first.
   *
   * @throws java.util.concurrent.CancellationException soon after the thread is interrupted
   */
  public static Verdict find(Job job) {
    return new Slowdowns(job).verdict();
  }

  /**
   * Tells the sink, in no order, of the delays that the verdict rests on and the meetings on time.
   */
  public static void lateness(Job job, Lateness sink) {
    new Slowdowns(job)
        .tell(delay -> sink.accept(delay.member().rank(), delay.time(), delay.nanos()));
  }

  private void tell(Consumer<Delay> sink) {
    Map<JobRank, List<Delay>> delays =
        withLoneStages(new HostDelays(cohorts, sink).own(this::waits));
    GpuDelays gpu = new GpuDelays(job, cohorts, step);
    gpu.episodes()
        .forEach(episode -> delays.put(episode.member(), gpu.delays(episode.participant())));
    new Pauses(job, this::waits, offsets.certain())
        .find()
        .forEach(
            (member, pauses) -> {
              List<Delay> own = new ArrayList<>(delays.getOrDefault(member, List.of()));
              for (Pause pause : pauses) {
                own.removeIf(
                    delay ->
                        Numbers.overlap(
                                delay.from(),
                                delay.time(),
                                pause.delay().from(),
                                pause.delay().time())
                            > 0);
                own.add(pause.delay());
              }
              delays.put(member, own);
            });
    delays.values().forEach(own -> own.forEach(sink));
  }

  private Waits waits() {
    if (waits == null) {
      waits = new Waits(job);
    }
    return waits;
  }

  private Map<JobRank, List<Delay>> withLoneStages(Map<JobRank, List<Delay>> delays) {
    job.members().stream()
        .filter(LoneDelays::applies)
        .forEach(member -> delays.put(member, LoneDelays.of(member, waits(), step)));
    return delays;
  }

  private Verdict verdict() {
    HostDelays host = new HostDelays(cohorts, onTime -> {});
    Map<JobRank, List<Delay>> delays =
        withLoneStages(
            Turns.worthFollowing(host.arrivals()) ? host.own(this::waits) : new LinkedHashMap<>());
    Turns turns = new Turns(delays.values(), job.members().size(), step);
    Map<JobRank, List<Pause>> pauses = new Pauses(job, this::waits, offsets.certain()).find();
    List<Episode> onHost =
        delays.values().stream()
            .flatMap(own -> Episode.dense(own, Episode.SHARE, step).stream())
            .filter(turns::standsOut)
            .map(Episode::of)
            .toList();
    List<Delay> rotating = turns.rotating(Stragglers.members(onHost));
    if (rotating.isEmpty()) {
      rotating =
          turns.among(pauses.values().stream().flatMap(List::stream).map(Pause::delay).toList());
    }
    List<Episode> suspects = withKernels(onHost, !rotating.isEmpty());
    suspects.removeIf(episode -> 2 * paused(episode, pauses) > episode.nanos());

    suspects.forEach(episode -> dropRoutine(episode, pauses));

    SlowdownWording words = new SlowdownWording(job, step);
    List<Finding> findings = new ArrayList<>();
    new Stragglers(job, this::waits, notes)
        .faults(suspects)
        .forEach(fault -> findings.add(words.straggler(fault)));
    if (!rotating.isEmpty()) {
      findings.add(words.rotatingPause(rotating));
      long turn = Numbers.median(rotating, Delay::nanos);
      pauses
          .values()
          .removeIf(own -> own.stream().allMatch(pause -> pause.delay().nanos() < 3 * turn));
    }
    Pauses.faults(job, pauses).forEach((culprits, own) -> findings.add(words.pause(culprits, own)));
    (WireSpeeds.known(job) ? WireSpeeds.find(job) : SlowTransfers.find(job, notes))
        .forEach(link -> findings.add(words.slowLink(link)));
    findings.sort(Comparator.comparingLong(Finding::lostNanos).reversed());
    noteLimits();
    return new Verdict(List.copyOf(findings), List.copyOf(notes));
  }

  /** Kernel times, where there are any, have the last word on who is slow. */
  private List<Episode> withKernels(List<Episode> onHost, boolean rotating) {
    GpuDelays gpu = new GpuDelays(job, cohorts, step);
    Set<JobRank> lateHosts = Stragglers.members(onHost);
    List<Episode> suspects = new ArrayList<>(gpu.episodes());
    // Of ranks that wait for each other unseen, the slowest is far ahead of those it slows.
    List<Episode> unseen =
        suspects.stream().filter(episode -> episode.member().calls().kernelsUnseen()).toList();
    JobRank slowest = rotating || unseen.isEmpty() ? null : Stragglers.byFar(unseen);
    suspects.removeIf(
        episode -> episode.member().calls().kernelsUnseen() && episode.member() != slowest);
    // Samples far apart cannot tell a rank that is always late from one that has had its turn.
    suspects.removeIf(
        episode ->
            rotating
                && episode.source() == Episode.Source.STARVED_GPU
                && !lateHosts.contains(episode.member()));
    List<Episode> lone = suspects.stream().filter(episode -> !episode.member().twinned()).toList();
    if (2 * Stragglers.members(lone).size()
        > job.members().stream().filter(LoneDelays::applies).count()) {
      suspects.removeAll(lone);
    }
    Set<JobRank> confirmed = Stragglers.members(suspects);
    for (Episode episode : onHost) {
      boolean slowed =
          slowest != null
              && episode.member().calls().kernelsUnseen()
              && !lateAlone(episode, onHost);
      if (!confirmed.contains(episode.member()) && !slowed && !gpu.clears(episode)) {
        suspects.add(episode);
      }
    }
    return suspects;
  }

  private static boolean lateAlone(Episode episode, List<Episode> all) {
    return all.stream()
        .noneMatch(other -> other.member() != episode.member() && other.overlaps(episode));
  }

  /** A straggler that is late by seconds in every step makes no pause by being so once more. */
  private void dropRoutine(Episode episode, Map<JobRank, List<Pause>> pauses) {
    double share = (double) episode.nanos() / Math.max(1, episode.to() - episode.from());
    double routine =
        Math.max(
            share * step,
            episode.source() == Episode.Source.CALLS ? episode.nanos() / episode.times() : 0);
    pauses
        .getOrDefault(episode.member(), new ArrayList<>())
        .removeIf(pause -> pause.delay().nanos() < 3 * routine);
    pauses.values().removeIf(List::isEmpty);
  }

  private static long paused(Episode episode, Map<JobRank, List<Pause>> pauses) {
    return pauses.getOrDefault(episode.member(), List.of()).stream()
        .mapToLong(
            pause ->
                Numbers.overlap(
                    pause.delay().from(), pause.delay().time(), episode.from(), episode.to()))
        .sum();
  }

  private void noteLimits() {
    if (offsets.guessed()) {
      notes.add(
          "Some ranks' calls are a constant time apart, and nothing recorded tells a clock offset"
              + " from a rank that is late for every call. It was taken for an offset.");
    }
    List<JobRank> crowded =
        job.members().stream().filter(member -> member.timing().turnedAway() > 0).toList();
    if (!crowded.isEmpty()) {
      notes.add(
          "Some operations of "
              + Text.count(crowded.size(), "rank")
              + " were left out of the search for slowdowns: they use too many communicators and"
              + " peers at once.");
    }
    long judged =
        job.members().stream()
            .filter(member -> member.calls().truncated() && member.calls().points().size() > 0)
            .mapToLong(
                member ->
                    member.calls().time(member.calls().points().size() - 1)
                        - member.calls().keptFrom())
            .min()
            .orElse(0);
    if (judged > 0) {
      notes.add(
          "Calls were compared for stragglers over the last " + Text.duration(judged) + " only.");
    }
  }
}
