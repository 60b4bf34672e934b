package io.megatrace.diagnose.job;

import static io.megatrace.diagnose.job.Numbers.MILLI;

import io.megatrace.state.NodeState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * How far each rank's clock is from the job's common one, which is that of its median rank.
 *
 * <p>Each pair of clocks is tied by the best evidence there is, through other hosts if need be: the
 * ends of kernels, then the returns of blocking creations, then a host name. A late rank moves none
 * of these. Only where all are missing, as in the original tool's logs, do the calls decide.
 */
public final class ClockOffsets {
  /** Estimates for one host differ by less. If not, the name is not one machine's. */
  private static final long ONE_HOST = 25 * MILLI;

  /** A creation returns on its members too far apart to show an offset below this. */
  private static final long CREATION_ERROR = 5 * MILLI;

  private final Map<Integer, Long> offsets = new HashMap<>();
  private boolean guessed;
  private boolean allTied;

  private ClockOffsets() {}

  /** Estimates the offsets of the ranks of one run. */
  public static ClockOffsets estimate(List<NodeState> nodes) {
    return estimate(Job.unaligned(nodes));
  }

  /** The members' offsets must still be 0. */
  static ClockOffsets estimate(Job job) {
    int count = job.members().size();
    Groups clocks = new Groups(count);
    job.timedSequences().forEach(matched -> SharedMoments.tieByKernelEnds(matched, clocks));
    boolean precise =
        count > 0 && job.members().stream().allMatch(member -> clocks.together(member.index, 0));
    SharedMoments.tieByCreations(job, clocks);
    Groups hosts = byHost(job, clocks);
    job.timedSequences().forEach(matched -> CallClocks.tieThoseInStep(matched, hosts));
    ClockOffsets result = new ClockOffsets();
    for (MatchedSequence matched : job.timedSequences()) {
      result.guessed |= CallClocks.tie(matched, hosts);
    }
    result.allTied = job.members().stream().allMatch(member -> hosts.together(member.index, 0));
    for (List<JobRank> tied : partition(job.members(), member -> hosts.root(member.index))) {
      long common = Numbers.median(tied, member -> hosts.distance(member.index));
      for (JobRank member : tied) {
        long offset = hosts.distance(member.index) - common;
        result.offsets.put(
            member.rank(), !precise && Math.abs(offset) < CREATION_ERROR ? 0 : offset);
      }
    }
    return result;
  }

  /** The same ties, with one offset for each host. */
  private static Groups byHost(Job job, Groups clocks) {
    Groups hosts = new Groups(job.members().size());
    long[] distances =
        job.members().stream().mapToLong(member -> clocks.distance(member.index)).toArray();
    List<JobRank> named =
        job.members().stream().filter(member -> !member.info().host().isEmpty()).toList();
    for (List<JobRank> host :
        partition(named, member -> List.of(member.info().host(), clocks.root(member.index)))) {
      long usual = Numbers.median(host, member -> distances[member.index]);
      host.stream()
          .filter(member -> Math.abs(distances[member.index] - usual) < ONE_HOST)
          .forEach(member -> distances[member.index] = usual);
    }
    for (JobRank member : job.members()) {
      int root = clocks.root(member.index);
      hosts.join(member.index, root, distances[member.index] - distances[root]);
    }
    for (List<JobRank> host : partition(named, member -> member.info().host())) {
      host.forEach(member -> hosts.join(member.index, host.get(0).index));
    }
    return hosts;
  }

  /** Whether any two ranks' times can be put in order. */
  public boolean certain() {
    return allTied && !guessed;
  }

  private static Iterable<List<JobRank>> partition(
      List<JobRank> members, Function<JobRank, Object> key) {
    Map<Object, List<JobRank>> parts = new LinkedHashMap<>();
    members.forEach(
        member ->
            parts.computeIfAbsent(key.apply(member), unused -> new ArrayList<>()).add(member));
    return parts.values();
  }

  /** The nanoseconds to subtract from this rank's times; 0 for a rank that is not known. */
  public long of(int rank) {
    return offsets.getOrDefault(rank, 0L);
  }

  /**
   * Whether some offset rests on calls alone, so that a rank that is always late could hide in it.
   */
  public boolean guessed() {
    return guessed;
  }
}
