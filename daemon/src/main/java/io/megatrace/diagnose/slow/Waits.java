package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;

/**
 * Works out how long each host may have been waiting for other ranks, directly or not.
 *
 * <p>An operation cannot end before every member has called it, nor before the operations that
 * those members enqueued ahead of it. So each call is labelled with the latest call, of any rank,
 * that it depends on. Spreading the labels from the latest call down visits each call once.
 */
final class Waits {
  private static final int POINT_BITS = 25;

  private record Reached(JobRank member, int point) {}

  private final Job job;
  private final UnrecordedTimes holes;
  private final int[] firstPoint;

  /** For each call, the one that it depends on last. A job with no late call never needs it. */
  private int[] cause;

  /** For each member, the first point that has its label; all later ones have theirs too. */
  private int[] labelledFrom;

  private long[] sequenceLabelledFrom;

  Waits(Job job) {
    this.job = job;
    holes = new UnrecordedTimes(job);
    firstPoint = new int[job.members().size() + 1];
    for (JobRank member : job.members()) {
      firstPoint[member.index() + 1] = firstPoint[member.index()] + member.calls().points().size();
    }
  }

  private int cause(JobRank member, int point) {
    if (cause == null) {
      label();
    }
    return cause[firstPoint[member.index()] + point];
  }

  private void label() {
    labelledFrom =
        job.members().stream().mapToInt(member -> member.calls().points().size()).toArray();
    cause = new int[firstPoint[job.members().size()]];
    sequenceLabelledFrom = new long[job.timedSequences().size()];
    Arrays.fill(sequenceLabelledFrom, Long.MAX_VALUE);
    int[] owner = new int[cause.length];
    job.members()
        .forEach(
            member ->
                Arrays.fill(
                    owner,
                    firstPoint[member.index()],
                    firstPoint[member.index() + 1],
                    member.index()));
    long[] order = inOrderOfTime();
    Deque<Reached> reached = new ArrayDeque<>();
    for (int i = order.length - 1; i >= 0; i--) {
      int source = (int) (order[i] & (1 << POINT_BITS) - 1);
      int point = source - firstPoint[owner[source]];
      if (point < labelledFrom[owner[source]]) {
        reached.add(new Reached(job.members().get(owner[source]), point));
        spread(source, reached);
      }
    }
  }

  /** Every point, below as many bits of its time as fit. */
  private long[] inOrderOfTime() {
    long earliest = Long.MAX_VALUE;
    long latest = Long.MIN_VALUE;
    for (JobRank member : job.members()) {
      if (member.calls().points().size() > 0) {
        earliest = Math.min(earliest, member.calls().time(0));
        latest = Math.max(latest, member.calls().time(member.calls().points().size() - 1));
      }
    }
    int shift = Math.max(0, POINT_BITS + 1 - Long.numberOfLeadingZeros(latest - earliest));
    long[] order = new long[cause.length];
    for (JobRank member : job.members()) {
      for (int point = 0; point < member.calls().points().size(); point++) {
        int id = firstPoint[member.index()] + point;
        order[id] = member.calls().time(point) - earliest >>> shift << POINT_BITS | id;
      }
    }
    Arrays.sort(order);
    return order;
  }

  private void spread(int source, Deque<Reached> reached) {
    while (!reached.isEmpty()) {
      Cancellation.check();
      Reached next = reached.pop();
      JobRank member = next.member();
      while (labelledFrom[member.index()] > next.point()) {
        int point = --labelledFrom[member.index()];
        cause[firstPoint[member.index()] + point] = source;
        reachPartners(
            member.calls().participant(point).sequence(),
            member.calls().points().sequence(point),
            reached);
      }
    }
  }

  private void reachPartners(MatchedSequence matched, long sequence, Deque<Reached> reached) {
    if (matched.timed().size() < 2 || sequence >= sequenceLabelledFrom[matched.index()]) {
      return;
    }
    sequenceLabelledFrom[matched.index()] = sequence;
    for (Participant participant : matched.timed()) {
      int place = participant.times().placeFrom(sequence);
      if (place < participant.times().size()
          && participant.times().points()[place] < labelledFrom[participant.member().index()]) {
        reached.push(new Reached(participant.member(), participant.times().points()[place]));
      }
    }
  }

  /** Whether calls are missing between these times, so that a wait can have gone unseen. */
  boolean unknown(long from, long to) {
    return holes.during(from, to);
  }

  /** The longest part of this time in which no calls are missing. */
  long longestKnown(long from, long to) {
    return holes.longestWithout(from, to);
  }

  /** The member whose call this one depends on last. It may be the member itself. */
  JobRank awaited(JobRank member, int point) {
    int source = cause(member, point);
    return job.members()
        .get(Numbers.first(job.members().size(), index -> firstPoint[index + 1] > source));
  }

  /** When that call was made. */
  long released(JobRank member, int point) {
    JobRank awaited = awaited(member, point);
    return awaited.calls().time(cause(member, point) - firstPoint[awaited.index()]);
  }

  /** How much of the time up to this point, since the one before, can have been waiting. */
  long atMostBefore(JobRank member, int point) {
    return Math.max(
        0,
        Math.min(released(member, point - 1), member.calls().time(point))
            - member.calls().time(point - 1));
  }

  /** How much of the time between two of the member's calls can have been waiting. */
  long atMost(JobRank member, long from, long to) {
    return between(member, from, to, false);
  }

  /** The same, but a host that went on before its partners had called was not waiting for them. */
  long evident(JobRank member, long from, long to) {
    return between(member, from, to, true);
  }

  private long between(JobRank member, long from, long to, boolean evident) {
    long sum = 0;
    for (int point = member.calls().pointFrom(from) + 1;
        point < member.calls().points().size() && member.calls().time(point) <= to;
        point++) {
      boolean blocked =
          member.calls().points().afterGap(point)
              && released(member, point - 1) <= member.calls().time(point) + Criteria.CLOCK_ERROR;
      if (member.calls().points().afterGap(point) && member.calls().waitsUnseenBefore(point)) {
        // Nothing says when the peer of an unpaired send or receive came.
        sum += member.calls().time(point) - member.calls().time(point - 1);
      } else if (blocked || !evident) {
        sum += atMostBefore(member, point);
      }
    }
    return sum;
  }
}
