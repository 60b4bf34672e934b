package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.KernelLog;
import io.megatrace.state.timing.Samples;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the ranks whose GPU takes longer over its own work than others do over the same.
 *
 * <p>A GPU waits for its peers inside NCCL's kernels, so the time outside them is its own, whoever
 * kept it waiting and whatever the clocks say.
 */
final class GpuDelays {
  private static final int FEWEST_STRETCHES = 4;

  /** How much longer than usual the long stretches of a rank's work must be. */
  private static final double SLOWER = 1.08;

  /** The same for a stage that can only be compared with itself. */
  private static final double SLOWER_THAN_ITSELF = 1.2;

  private static final long LEAST_A_KERNEL = 20_000;

  /** How much longer than usual a rank worked in a stretch, and how much of that was its host's. */
  record Excess(Stretch stretch, long nanos, long starved, boolean significant) {}

  private final long step;
  private final Map<JobRank, List<List<Excess>>> byMember = new LinkedHashMap<>();

  GpuDelays(Job job, List<List<Participant>> cohorts, long step) {
    this.step = step;
    cohorts.stream().filter(GpuDelays::meetOnlyInSight).forEach(this::compare);
    job.members().stream()
        .filter(member -> LoneDelays.applies(member) && !member.calls().kernelsUnseen())
        .forEach(this::compareWithItself);
  }

  /**
   * Members that wait for each other in kernels that are not timed all look as slow as the slowest.
   */
  private static boolean meetOnlyInSight(List<Participant> cohort) {
    Set<MatchedSequence> unseen = new HashSet<>();
    return cohort.stream()
        .flatMap(participant -> participant.member().timed().stream())
        .filter(participant -> participant.timing().sendsToItself())
        .allMatch(participant -> unseen.add(participant.sequence()));
  }

  private void compare(List<Participant> cohort) {
    Participant anchor =
        cohort.stream()
            .max(Comparator.comparingInt(participant -> participant.timing().kernels().size()))
            .orElseThrow();
    List<Long> bounds = bounds(anchor, step);
    if (bounds.size() < 2) {
      return;
    }
    long noise = noise(cohort, bounds);
    Map<Participant, List<Excess>> found = new LinkedHashMap<>();
    for (int i = 1; i < bounds.size(); i++) {
      long first = bounds.get(i - 1);
      long last = bounds.get(i);
      List<Stretch> all =
          cohort.stream()
              .map(participant -> Stretch.between(participant, first, last))
              .filter(stretch -> stretch != null && stretch.whole())
              .toList();
      // Work next to a kernel that was not timed is left out, so only equal gaps compare.
      long unseen = Numbers.median(all, Stretch::unseen);
      List<Stretch> alike = all.stream().filter(stretch -> stretch.unseen() == unseen).toList();
      if (2 * alike.size() > cohort.size()) {
        Stretch usual = usual(alike);
        alike.forEach(
            stretch ->
                found
                    .computeIfAbsent(stretch.participant(), participant -> new ArrayList<>())
                    .add(excess(stretch, usual, noise)));
      }
    }
    found.forEach((participant, excesses) -> add(participant.member(), excesses));
  }

  private void add(JobRank member, List<Excess> excesses) {
    byMember.computeIfAbsent(member, unused -> new ArrayList<>()).add(excesses);
  }

  /** The sequence numbers of samples after start-up that are about this far apart, or further. */
  private static List<Long> bounds(Participant participant, long apart) {
    Samples samples = participant.timing().kernels();
    List<Long> bounds = new ArrayList<>();
    long previous = 0;
    for (int row = 0; row < samples.size(); row++) {
      if (participant.times().kernelStart(row) > participant.member().startUpEnd()
          && (bounds.isEmpty() || participant.times().kernelEnd(row) - previous >= apart * 3 / 4)) {
        bounds.add(samples.number(row));
        previous = participant.times().kernelEnd(row);
      }
    }
    return bounds;
  }

  /**
   * How far apart healthy members may start one kernel. They end it apart by as much as they take
   * turns on a GPU, and a small part of a long transfer says little.
   */
  private static long noise(List<Participant> cohort, List<Long> sequences) {
    long[] spreads = new long[sequences.size()];
    long[] transfers = new long[sequences.size()];
    for (int i = 0; i < spreads.length; i++) {
      long first = Long.MAX_VALUE;
      long last = Long.MIN_VALUE;
      transfers[i] = Long.MAX_VALUE;
      for (Participant participant : cohort) {
        int row = participant.timing().kernels().find(sequences.get(i));
        if (row >= 0) {
          first = Math.min(first, participant.times().kernelEnd(row));
          last = Math.max(last, participant.times().kernelEnd(row));
          transfers[i] =
              Math.min(transfers[i], participant.times().kernel(row, KernelLog.DURATION));
        }
      }
      spreads[i] = last - first;
    }
    long noise =
        Math.max(
            2 * Numbers.median(spreads, spreads.length),
            Numbers.median(transfers, transfers.length) / 4);
    return Math.max(shareAGpu(cohort) ? HostDelays.LEAST : LEAST_A_KERNEL, noise);
  }

  private static boolean shareAGpu(List<Participant> cohort) {
    String uuid = cohort.get(0).member().info().gpuUuid();
    return !uuid.isEmpty() && uuid.equals(cohort.get(1).member().info().gpuUuid());
  }

  private static Stretch usual(List<Stretch> all) {
    return new Stretch(
        null,
        0,
        0,
        0,
        Numbers.median(all, Stretch::own),
        Numbers.median(all, Stretch::starved),
        all.size() == 2 ? lessBusy(all).otherBusy() : Numbers.median(all, Stretch::otherBusy),
        Numbers.median(all, Stretch::longWork),
        0);
  }

  private static Stretch lessBusy(List<Stretch> two) {
    return two.get(0).own() <= two.get(1).own() ? two.get(0) : two.get(1);
  }

  /**
   * A collective on a side stream hides the work that runs beside it, and hides more of it the
   * longer it waits. So a rank is excused what it waited elsewhere, and its long stretches of work
   * must be longer too: those come before any overlap.
   */
  private static Excess excess(Stretch stretch, Stretch usual, long noise) {
    long waitedElsewhere = Math.max(0, stretch.otherBusy() - usual.otherBusy());
    long nanos = stretch.own() - usual.own() - 4 * waitedElsewhere;
    boolean significant =
        nanos >= Episode.SHARE * stretch.nanos()
            && nanos >= noise * stretch.kernels()
            && stretch.longWork() >= SLOWER * usual.longWork();
    return new Excess(stretch, nanos, stretch.starved() - usual.starved(), significant);
  }

  private void compareWithItself(JobRank member) {
    Participant rarest =
        member.timed().stream()
            .filter(participant -> participant.timing().kernels().size() > 2 * FEWEST_STRETCHES)
            .min(Comparator.comparingLong(participant -> participant.timing().operations()))
            .orElse(null);
    List<Long> bounds = rarest == null ? List.of() : bounds(rarest, 2 * step);
    List<Stretch> all = new ArrayList<>();
    for (int i = 1; i < bounds.size(); i++) {
      all.add(Stretch.between(rarest, bounds.get(i - 1), bounds.get(i)));
    }
    all.removeIf(stretch -> stretch.unseen() != 0);
    Stretch usual = fastest(rarest, bounds);
    if (usual == null) {
      return;
    }
    List<Excess> excesses = new ArrayList<>();
    for (Stretch stretch : all) {
      double scale = (double) stretch.kernels() / usual.kernels();
      long nanos = stretch.own() - (long) (scale * usual.own());
      boolean significant =
          stretch.own() >= SLOWER_THAN_ITSELF * scale * usual.own()
              && nanos >= 2 * Episode.SHARE * stretch.nanos()
              && nanos >= HostDelays.LEAST * stretch.nanos() / step;
      excesses.add(
          new Excess(
              stretch, nanos, stretch.starved() - (long) (scale * usual.starved()), significant));
    }
    add(member, excesses);
  }

  /** A short stretch may be the light part of a step, so it takes a good part of the run. */
  private static Stretch fastest(Participant participant, List<Long> bounds) {
    Stretch fastest = null;
    for (int first = 0; first < bounds.size(); first++) {
      long from = bounds.get(first);
      long least = Math.max(1, (bounds.get(bounds.size() - 1) - bounds.get(0)) / 6);
      int last = Numbers.first(bounds.size(), each -> bounds.get(each) - from >= least);
      Stretch stretch =
          last == bounds.size() ? null : Stretch.between(participant, from, bounds.get(last));
      if (stretch != null
          && stretch.unseen() == 0
          && (fastest == null
              || stretch.own() / stretch.kernels() < fastest.own() / fastest.kernels())) {
        fastest = stretch;
      }
    }
    return fastest;
  }

  /** Each member's episodes, from the one sequence where they add up to most. */
  List<Episode> episodes() {
    List<Episode> all = new ArrayList<>();
    for (List<List<Excess>> lanes : byMember.values()) {
      lanes.stream()
          .map(this::episodes)
          .max(
              Comparator.comparingLong(
                  episodes -> episodes.stream().mapToLong(Episode::nanos).sum()))
          .ifPresent(all::addAll);
    }
    return all;
  }

  private List<Episode> episodes(List<Excess> excesses) {
    List<Episode> episodes = new ArrayList<>();
    int first = 0;
    for (int i = 0; i <= excesses.size(); i++) {
      if (i < excesses.size() && excesses.get(i).significant()) {
        continue;
      }
      if (i - first >= FEWEST_STRETCHES) {
        Episode episode = episode(excesses.subList(first, i));
        if (episode.to() - episode.from() > Episode.FEWEST_STEPS * step) {
          episodes.add(episode);
        }
      }
      first = i + 1;
    }
    return episodes;
  }

  private static Episode episode(List<Excess> run) {
    long nanos = run.stream().mapToLong(Excess::nanos).sum();
    long starved = run.stream().mapToLong(Excess::starved).sum();
    Stretch last = run.get(run.size() - 1).stretch();
    return new Episode(
        last.participant(),
        run.get(0).stretch().from(),
        last.to(),
        nanos,
        run.size(),
        2 * starved >= nanos ? Episode.Source.STARVED_GPU : Episode.Source.SLOW_GPU);
  }

  /**
   * Whether the kernels show that calls which came late were not the rank's doing, or did no harm.
   */
  boolean clears(Episode episode) {
    if (episode.member().calls().kernelsUnseen()) {
      return false;
    }
    boolean cleared = false;
    for (List<Excess> lane : byMember.getOrDefault(episode.member(), List.of())) {
      long covered = 0;
      long nanos = 0;
      for (Excess excess : lane) {
        long common =
            Numbers.overlap(
                excess.stretch().from(), excess.stretch().to(), episode.from(), episode.to());
        if (common > 0 && excess.stretch().unseen() == 0) {
          covered += common;
          nanos += excess.nanos();
        }
      }
      double part = (double) covered / (episode.to() - episode.from());
      if (part >= 0.5 && nanos >= part * episode.nanos() / 4) {
        return false;
      }
      cleared |= part >= 0.5;
    }
    return cleared;
  }

  /** The significant excesses on one sequence. */
  List<Delay> delays(Participant participant) {
    return byMember.getOrDefault(participant.member(), List.of()).stream()
        .flatMap(List::stream)
        .filter(excess -> excess.stretch().participant() == participant && excess.significant())
        .map(excess -> new Delay(participant, excess.stretch().to(), excess.nanos()))
        .toList();
  }
}
