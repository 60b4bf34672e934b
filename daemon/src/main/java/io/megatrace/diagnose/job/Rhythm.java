package io.megatrace.diagnose.job;

import io.megatrace.state.timing.SequenceTiming;
import io.megatrace.state.timing.Timing;
import java.util.Arrays;
import java.util.List;

/** NCCL knows nothing of training steps. This guesses how long one is, and when start-up ended. */
public final class Rhythm {

  private final long step;
  private final long completeFrom;
  private final long[] startUpEnds;

  Rhythm(Job job) {
    step = step(job);
    completeFrom =
        job.members().stream().mapToLong(member -> member.calls().keptFrom()).max().orElse(0);
    startUpEnds = job.members().stream().mapToLong(Rhythm::ownStartUpEnd).toArray();
    // A rank that happened to be quick in one slow step is still starting up with the others.
    long usual = Numbers.median(startUpEnds.clone(), startUpEnds.length);
    Arrays.setAll(startUpEnds, index -> Math.max(startUpEnds[index], usual));
  }

  /** About how long a step is, in nanoseconds. */
  public long step() {
    return step;
  }

  /** How many nanoseconds are start-up at least, in a run of this length. */
  public static long leastStartUp(long length) {
    return Math.min(Criteria.ALWAYS_START_UP_NANOS, (long) (Criteria.ALWAYS_START_UP * length));
  }

  long completeFrom() {
    return completeFrom;
  }

  long startUpEnd(JobRank member) {
    return startUpEnds[member.index()];
  }

  /** The time between the rounds of the sequence that has them least often. */
  private static long step(Job job) {
    List<JobRank> active =
        job.members().stream().filter(member -> member.calls().points().size() > 0).toList();
    return Math.max(
        Criteria.SHORTEST_STEP,
        Math.min(Criteria.LONGEST_STEP, Numbers.median(active, member -> step(member))));
  }

  private static long step(JobRank member) {
    long step = 0;
    long running = 0;
    for (SequenceTiming lane : member.timing().lanes()) {
      if (lane.rounds() > SequenceTiming.WARM_UP_ROUNDS) {
        step =
            Math.max(
                step,
                (lane.lastTime() - lane.warmTime())
                    / (lane.rounds() - SequenceTiming.WARM_UP_ROUNDS));
        running = Math.max(running, lane.lastTime() - lane.warmTime());
      }
    }
    return Math.min(step, running / Criteria.STEPS_OF_A_RUN);
  }

  /**
   * Start-up lasts until every sequence has had a few rounds, and for as long as slow steps follow
   * each other. Since some sequences are rare, and some jobs have only slow steps, it is at most
   * the first quarter of the calls.
   */
  private static long ownStartUpEnd(JobRank member) {
    Participant busiest = member.calls().busiest();
    if (busiest == null) {
      return Long.MIN_VALUE;
    }
    SequenceTiming lane = busiest.timing;
    long allWarm =
        member.timing().lanes().stream().mapToLong(SequenceTiming::warmTime).max().orElse(0)
            - member.offset;
    long warm = lane.warmTime() == 0 ? Long.MAX_VALUE : lane.warmTime() - member.offset;
    boolean bursts = lane.rounds() >= 2 * SequenceTiming.WARM_UP_ROUNDS;
    long began = lane.firstTime() - member.offset;
    long end = bursts ? warm : began;
    long sequence = 0;
    long slowUntil = 0;
    boolean slowStart = false;
    for (int point = 0; point < member.calls().points().size(); point++) {
      long time = member.calls().time(point);
      boolean slow =
          member.calls().points().afterGap(point)
              && point > 0
              && time - member.calls().time(point - 1) >= Timing.LONG_GAP;
      slowUntil = slow ? 3 * sequence : slowUntil;
      slowStart |= slow;
      sequence =
          member.calls().participant(point) == busiest
              ? member.calls().points().sequence(point)
              : sequence;
      double share = sequence / (lane.lastSequence() + 1.0);
      boolean startUp =
          time < warm && (bursts || sequence < Criteria.FIRST_CALLS)
              || share < Criteria.MOST_START_UP && (time < allWarm || sequence < slowUntil)
              || share < (slowStart ? Criteria.SLOW_START_UP : Criteria.ALWAYS_START_UP)
                  && time - began < Criteria.ALWAYS_START_UP_NANOS;
      if (!startUp) {
        break;
      }
      end = Math.max(end, time);
    }
    return end;
  }
}
