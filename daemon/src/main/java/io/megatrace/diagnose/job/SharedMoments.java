package io.megatrace.diagnose.job;

import static io.megatrace.diagnose.job.Numbers.MILLI;

import io.megatrace.state.timing.KernelColumns;
import io.megatrace.state.timing.Samples;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Ties clocks together by the moments that come to all ranks at once, however late some were. */
public final class SharedMoments {
  private static final int MOST_KERNELS = 15;
  private static final int FEWEST_KERNELS = 3;
  private static final int MOST_CREATIONS = 5;

  /** A free-running clock gains or loses at most about one part in this many. */
  private static final long DRIFT = 20_000;

  /** Clocks that start this close are kept in step by something, and do not drift. */
  private static final long DISCIPLINED = 10 * MILLI;

  private record Creation(JobRank member, long time) {}

  private SharedMoments() {}

  /** A collective without a root cannot end on one member before the last has begun it. */
  static void tieByKernelEnds(MatchedSequence matched, Groups clocks) {
    if (!matched.collective()) {
      return;
    }
    Participant anchor =
        matched.timed.stream()
            .max(Comparator.comparingInt(participant -> participant.timing.kernels().size()))
            .orElseThrow();
    Samples samples = anchor.timing.kernels();
    long[] differences = new long[MOST_KERNELS];
    for (Participant participant : matched.timed) {
      if (clocks.together(participant.member().index, anchor.member().index)) {
        continue;
      }
      int count = 0;
      for (int row = samples.size() - 1; row >= 0 && count < MOST_KERNELS; row--) {
        int own = participant.timing.kernels().find(samples.number(row));
        if (own >= 0 && !KernelColumns.kind(samples.get(row, KernelColumns.SHAPE)).rooted()) {
          differences[count++] = participant.times().kernelEnd(own) - anchor.times().kernelEnd(row);
        }
      }
      if (count >= FEWEST_KERNELS) {
        clocks.join(
            participant.member().index, anchor.member().index, Numbers.median(differences, count));
      }
    }
  }

  /** A blocking creation ends with an exchange among all members. */
  static void tieByCreations(Job job, Groups clocks) {
    Map<Long, List<Creation>> byComm = new LinkedHashMap<>();
    for (JobRank member : job.members()) {
      member
          .timing()
          .comms()
          .forEach(
              (id, comm) -> {
                if (comm.created() != 0) {
                  byComm
                      .computeIfAbsent(id, unused -> new ArrayList<>())
                      .add(new Creation(member, comm.created()));
                }
              });
    }
    List<List<Creation>> largestFirst = new ArrayList<>(byComm.values());
    largestFirst.sort(Comparator.comparingInt(creations -> -creations.size()));

    for (List<Creation> creations : largestFirst) {
      JobRank anchor = creations.get(0).member();
      for (Creation creation : creations) {
        JobRank member = creation.member();
        if (!clocks.together(member.index, anchor.index)) {
          long offset = difference(member, anchor);
          if (Math.abs(offset) >= DISCIPLINED) {

            offset = checked(member, anchor, offset, creation.time());
          }
          clocks.join(member.index, anchor.index, offset);
        }
      }
    }
  }

  /** The median over the creations that both took part in. */
  private static long difference(JobRank member, JobRank anchor) {
    long[] differences = new long[MOST_CREATIONS];
    int count = 0;
    for (var entry : member.timing().comms().entrySet()) {
      var other = anchor.timing().comms().get(entry.getKey());
      if (count < MOST_CREATIONS
          && other != null
          && other.created() != 0
          && entry.getValue().created() != 0) {
        differences[count++] = entry.getValue().created() - other.created();
      }
    }
    return Numbers.median(differences, count);
  }

  /** A creation can return late on one host, and it may be long ago. The calls show either. */
  private static long checked(JobRank member, JobRank anchor, long offset, long created) {
    long[] calls = CallClocks.differences(member, anchor);
    String host = member.info().host();
    boolean oneHost = !host.isEmpty() && host.equals(anchor.info().host());
    if (calls.length < FEWEST_KERNELS) {
      return oneHost && Math.abs(offset) < Numbers.SECOND ? 0 : offset;
    }
    long least = Numbers.quantile(calls, calls.length, 0);
    long most = calls[calls.length - 1];
    long usual = Numbers.median(calls, calls.length);
    // The call just after a late return is as late, and so would bear the offset out.
    if (oneHost && 2 * Math.abs(usual) < Math.abs(offset)) {
      return 0;
    }
    boolean borneOut = offset > least - DISCIPLINED / 2 && offset < most + DISCIPLINED / 2;
    if (borneOut) {
      return offset;
    }
    if (Math.abs(usual) < CallClocks.TOGETHER && !member.calls().truncated()) {
      return 0;
    }
    long drift = (member.calls().time(member.calls().points().size() - 1) - created) / DRIFT;
    long nearest = offset < least ? least : most;
    return Math.abs(nearest - offset) <= drift ? nearest : offset;
  }
}
