package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.state.timing.Spell;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The times in which some rank's calls are missing. Whoever waited for such a call, directly or
 * through others, seems to have been working.
 */
final class UnrecordedTimes {
  private record Hole(long from, long to) {}

  /** In order, and apart from each other. */
  private final List<Hole> merged = new ArrayList<>();

  UnrecordedTimes(Job job) {
    List<Hole> all = new ArrayList<>();
    for (JobRank member : job.members()) {
      for (Spell hole : member.timing().holes()) {
        all.add(new Hole(hole.from() - member.offset(), hole.to() - member.offset()));
      }
    }
    // A loss shows as a hole only once a later call is recorded.
    for (JobRank member : behind(job)) {
      all.add(new Hole(member.calls().time(member.calls().points().size() - 1), Long.MAX_VALUE));
    }
    all.sort(Comparator.comparingLong(Hole::from));
    all.forEach(this::append);
  }

  /** The members whose record ends before an operation that a partner has called. */
  private static Set<JobRank> behind(Job job) {
    Set<JobRank> behind = new HashSet<>();
    for (MatchedSequence matched : job.timedSequences()) {
      long newest =
          matched.timed().stream()
              .mapToLong(participant -> participant.timing().lastSequence())
              .max()
              .orElse(0);
      matched.timed().stream()
          .filter(
              participant ->
                  participant.times().size() > 0 && participant.timing().lastSequence() < newest)
          .forEach(participant -> behind.add(participant.member()));
    }
    return behind;
  }

  private void append(Hole hole) {
    int last = merged.size() - 1;
    if (last >= 0 && hole.from() <= merged.get(last).to()) {
      Hole before = merged.get(last);
      merged.set(last, new Hole(before.from(), Math.max(before.to(), hole.to())));
    } else {
      merged.add(hole);
    }
  }

  /** Whether calls of any rank are missing between these times. */
  boolean during(long from, long to) {
    int next = firstEndingAfter(from);
    return next < merged.size() && merged.get(next).from() < to;
  }

  /** The longest part of this time that is free of holes. */
  long longestWithout(long from, long to) {
    long longest = 0;
    long since = from;
    for (int i = firstEndingAfter(from); i < merged.size() && merged.get(i).from() < to; i++) {
      longest = Math.max(longest, merged.get(i).from() - since);
      since = Math.min(to, merged.get(i).to());
    }
    return Math.max(longest, to - since);
  }

  private int firstEndingAfter(long time) {
    return Numbers.first(merged.size(), index -> merged.get(index).to() > time);
  }
}
