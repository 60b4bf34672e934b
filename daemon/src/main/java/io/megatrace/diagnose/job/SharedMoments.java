package io.megatrace.diagnose.job;

import static io.megatrace.diagnose.job.Numbers.MILLI;

import io.megatrace.diagnose.slow.Run;
import io.megatrace.diagnose.slow.TimedParticipant;
import io.megatrace.diagnose.slow.TimedRank;
import io.megatrace.diagnose.slow.TimedSequence;
import io.megatrace.state.timing.KernelLog;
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

  private record Creation(TimedRank member, long time) {}

  private SharedMoments() {}

  /** A collective without a root cannot end on one member before the last has begun it. */
  static void tieByKernelEnds(TimedSequence matched, Groups clocks) {
    if (!matched.collective()) {
      return;
    }
    TimedParticipant anchor =
        matched.timed.stream()
            .max(Comparator.comparingInt(participant -> participant.timing.kernels().size()))
            .orElseThrow();
    Samples samples = anchor.timing.kernels();
    long[] differences = new long[MOST_KERNELS];
    for (TimedParticipant participant : matched.timed) {
      if (clocks.together(participant.member.index, anchor.member.index)) {
        continue;
      }
      int count = 0;
      for (int row = samples.size() - 1; row >= 0 && count < MOST_KERNELS; row--) {
        int own = participant.timing.kernels().find(samples.number(row));
        if (own >= 0 && !KernelLog.kind(samples.get(row, KernelLog.SHAPE)).rooted()) {
          differences[count++] = participant.kernelEnd(own) - anchor.kernelEnd(row);
        }
      }
      if (count >= FEWEST_KERNELS) {
        clocks.join(
            participant.member.index, anchor.member.index, Numbers.median(differences, count));
      }
    }
  }

  /**
   * A blocking creation ends with an exchange among all members.
   *
   * @return whether an offset was large enough to be checked against the calls
   */
  static boolean tieByCreations(Run job, Groups clocks) {
    Map<Long, List<Creation>> byComm = new LinkedHashMap<>();
    for (TimedRank member : job.members) {
      member
          .timing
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
    boolean anyChecked = false;
    for (List<Creation> creations : largestFirst) {
      TimedRank anchor = creations.get(0).member();
      for (Creation creation : creations) {
        TimedRank member = creation.member();
        if (!clocks.together(member.index, anchor.index)) {
          long offset = difference(member, anchor);
          if (Math.abs(offset) >= DISCIPLINED) {
            anyChecked = true;
            offset = checked(member, anchor, offset, creation.time());
          }
          clocks.join(member.index, anchor.index, offset);
        }
      }
    }
    return anyChecked;
  }

  /** The median over the creations that both took part in. */
  private static long difference(TimedRank member, TimedRank anchor) {
    long[] differences = new long[MOST_CREATIONS];
    int count = 0;
    for (var entry : member.timing.comms().entrySet()) {
      var other = anchor.timing.comms().get(entry.getKey());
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
  private static long checked(TimedRank member, TimedRank anchor, long offset, long created) {
    long[] calls = CallClocks.differences(member, anchor);
    if (calls.length < FEWEST_KERNELS) {
      return offset;
    }
    long least = Numbers.quantile(calls, calls.length, 0);
    long most = calls[calls.length - 1];
    long usual = Numbers.median(calls, calls.length);
    boolean borneOut = offset > least - DISCIPLINED / 2 && offset < most + DISCIPLINED / 2;
    if (borneOut) {
      return offset;
    }
    if (Math.abs(usual) < CallClocks.TOGETHER && !member.truncated()) {
      return 0;
    }
    long drift = (member.time(member.points.size() - 1) - created) / DRIFT;
    long nearest = offset < least ? least : most;
    return Math.abs(nearest - offset) <= drift ? nearest : offset;
  }
}
