package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.GpuLog;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToLongFunction;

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

  /** Compares its GPU's work for each message with that in its quickest part of the run. */
  static void onGpu(JobRank member, int stages, long step, GpuDelays.Listener listener) {
    Participant sampled =
        Collections.max(
            member.timed(), Comparator.comparingInt(side -> GpuStretch.bounds(side, step).size()));
    List<GpuStretch> parts = stretches(sampled, step, Criteria.MESSAGES_A_STAGE * stages);
    long usual = leastAMessage(parts, part -> part.work() + part.nanos(GpuLog.UNSEEN));
    long usuallyStarved = leastAMessage(parts, part -> part.nanos(GpuLog.STARVED));
    for (GpuStretch stretch : parts.isEmpty() ? parts : stretches(sampled, step, stages)) {
      long needed = usual * stretch.messages();
      long nanos = stretch.work() - needed;
      long starved = stretch.nanos(GpuLog.STARVED) - usuallyStarved * stretch.messages();
      boolean slower =
          stretch.work() >= Criteria.SLOWER_THAN_ITSELF * needed
              && nanos >= stretch.noise() + usual * stages / 2;
      listener.compared(stretch, 0, slower ? stretch.delay(nanos, nanos, starved, step) : null);
    }
  }

  private static long leastAMessage(List<GpuStretch> parts, ToLongFunction<GpuStretch> nanos) {
    return parts.stream()
        .mapToLong(part -> nanos.applyAsLong(part) / part.messages())
        .min()
        .orElse(0);
  }

  /** Cuts the run into stretches that have at least so many messages. */
  private static List<GpuStretch> stretches(Participant participant, long step, int messages) {
    List<Long> bounds = GpuStretch.bounds(participant, step);
    List<GpuStretch> stretches = new ArrayList<>();
    int first = 0;
    for (int last = 1; last < bounds.size(); last++) {
      GpuStretch stretch = GpuStretch.between(participant, bounds.get(first), bounds.get(last));
      if (stretch == null) {
        first = last;
      } else if (stretch.messages() >= messages) {
        stretches.add(stretch);
        first = last;
      }
    }
    return stretches;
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
