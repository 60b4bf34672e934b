package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.GpuLog;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Measures the delays of a pipeline stage that has no peer to be compared with, against its own
 * past.
 */
final class LoneDelays {
  private LoneDelays() {}

  static boolean applies(JobRank member) {
    return !member.twinned()
        && !member.calls().waitsUnseen()
        && member.timed().stream().anyMatch(side -> side.times().exchangesRegularly());
  }

  /** Compares its GPU's work in each stretch with that in its quickest part of the run. */
  static void onGpu(JobRank member, long step, GpuDelays.Listener listener) {
    Participant rarest =
        member.timed().stream()
            .filter(side -> side.times().launches().size() > Criteria.PARTS_OF_THE_PAST)
            .min(
                Comparator.comparing((Participant side) -> !side.sequence().collective())
                    .thenComparingLong(side -> side.timing().operations()))
            .orElse(null);
    // A stretch need not be whole steps, so it takes two to even out their parts.
    List<Long> bounds = rarest == null ? List.of() : GpuStretch.bounds(rarest, 2 * step);
    GpuStretch usual = quickest(rarest, bounds);
    for (int i = 1; usual != null && i < bounds.size(); i++) {
      GpuStretch stretch = GpuStretch.between(rarest, bounds.get(i - 1), bounds.get(i));
      if (stretch != null) {
        double scale = (double) stretch.operations() / usual.operations();
        long nanos = stretch.work() - (long) (scale * atMost(usual));
        long starved = stretch.nanos(GpuLog.STARVED) - (long) (scale * usual.nanos(GpuLog.STARVED));
        boolean slower =
            stretch.work() >= Criteria.SLOWER_THAN_ITSELF * scale * atMost(usual)
                && nanos >= stretch.noise();
        listener.compared(stretch, 0, slower ? stretch.delay(nanos, nanos, starved, step) : null);
      }
    }
  }

  private static long atMost(GpuStretch stretch) {
    return stretch.work() + stretch.nanos(GpuLog.UNSEEN);
  }

  /** A short stretch may be the light part of a step, so it takes a good part of the run. */
  private static GpuStretch quickest(Participant participant, List<Long> bounds) {
    GpuStretch quickest = null;
    for (long from : bounds) {
      long least =
          Math.max(1, (bounds.get(bounds.size() - 1) - bounds.get(0)) / Criteria.PARTS_OF_THE_PAST);
      int last = Numbers.first(bounds.size(), each -> bounds.get(each) - from >= least);
      GpuStretch stretch =
          last == bounds.size() ? null : GpuStretch.between(participant, from, bounds.get(last));
      if (stretch != null
          && (quickest == null
              || atMost(stretch) / stretch.operations()
                  < atMost(quickest) / quickest.operations())) {
        quickest = stretch;
      }
    }
    return quickest;
  }

  /** The gaps between its calls that, less what it waited, outlast the longest of a usual step. */
  static List<Delay> onHost(JobRank member, Waits waits, long step) {
    int first = Math.max(1, member.calls().pointFrom(member.calls().judgedFrom() + 1) + 1);
    long[] work = new long[member.calls().points().size()];
    long[] longest = new long[work.length + 1];
    int stretches = 0;
    long stretchFrom = first < work.length ? member.calls().time(first) : 0;
    long judged = first < work.length ? member.calls().time(work.length - 1) - stretchFrom : 0;
    long stretch = Math.max(3 * step / 2, judged / (2 * Criteria.PARTS_OF_THE_PAST));
    for (int point = first; point < work.length; point++) {
      if (waits.unknown(member.calls().time(point - 1), member.calls().time(point))) {
        // What is left of a stretch may lack the longest gap of a step.
        longest[stretches] = 0;
        stretchFrom = member.calls().time(point);
        continue;
      }
      if (member.calls().points().afterGap(point)) {
        work[point] =
            member.calls().time(point)
                - member.calls().time(point - 1)
                - waits.atMostBefore(member, point);
      }
      longest[stretches] = Math.max(longest[stretches], work[point]);
      if (member.calls().time(point) - stretchFrom >= stretch) {
        stretchFrom = member.calls().time(point);
        stretches++;
      }
    }
    List<Delay> delays = new ArrayList<>();
    long usual = Numbers.quantile(longest, stretches, 1.0 / Criteria.PARTS_OF_THE_PAST);
    for (int point = first;
        point < work.length && stretches >= Criteria.PARTS_OF_THE_PAST;
        point++) {
      if (work[point] >= Criteria.SLOWER_THAN_ITSELF * usual + Criteria.NOISE) {
        delays.add(
            new Delay(
                member.calls().participant(point),
                member.calls().time(point),
                work[point] - usual,
                Delay.Place.UNKNOWN));
      }
    }
    return delays.isEmpty()
            || hasRests(
                delays, member.calls().time(first), member.calls().time(work.length - 1), waits)
        ? delays
        : List.of();
  }

  /**
   * Where only microbatches show, a step is taken for shorter than it is, and what each step does
   * once looks unusual. It then comes evenly from first to last, which a slowdown does not.
   */
  private static boolean hasRests(List<Delay> delays, long from, long to, Waits waits) {
    long[] spacings = new long[delays.size() + 1];
    long rest = 0;
    for (int i = 0; i < spacings.length; i++) {
      long begin = i == 0 ? from : delays.get(i - 1).time();
      long end = i == delays.size() ? to : delays.get(i).time();
      spacings[i] = end - begin;
      rest = Math.max(rest, waits.longestKnown(begin, end));
    }
    long usual = Numbers.quantile(spacings, spacings.length, 0.6);
    return delays.size() < Criteria.PARTS_OF_THE_PAST || rest >= 5 * usual / 2;
  }
}
