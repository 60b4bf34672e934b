package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds the delays of a pipeline stage that has no twin to be compared with. It is compared with
 * itself: a gap between its calls, less what it spent waiting, outlasts the longest of its usual
 * steps.
 */
final class LoneDelays {
  private static final double LONGER = 1.15;
  private static final int FEWEST_STRETCHES = 6;
  private static final int MOST_STRETCHES = 12;

  private LoneDelays() {}

  static boolean applies(JobRank member) {
    return !member.twinned()
        && !member.calls().waitsUnseen()
        && member.timed().stream().anyMatch(side -> side.times().exchangesRegularly());
  }

  static List<Delay> of(JobRank member, Waits waits, long step) {
    int first = Math.max(1, member.calls().pointFrom(member.calls().judgedFrom() + 1) + 1);
    long[] work = new long[member.calls().points().size()];
    long[] longest = new long[work.length + 1];
    int stretches = 0;
    long stretchFrom = first < work.length ? member.calls().time(first) : 0;
    long judged = first < work.length ? member.calls().time(work.length - 1) - stretchFrom : 0;
    long stretch = Math.max(3 * step / 2, judged / MOST_STRETCHES);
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
    long usual = Numbers.quantile(longest, stretches, 0.15);
    for (int point = first; point < work.length && stretches >= FEWEST_STRETCHES; point++) {
      if (work[point] >= LONGER * usual + HostDelays.LEAST) {
        delays.add(
            new Delay(
                member.calls().participant(point),
                member.calls().time(point),
                work[point] - usual));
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
    return delays.size() < FEWEST_STRETCHES || rest >= 5 * usual / 2;
  }
}
