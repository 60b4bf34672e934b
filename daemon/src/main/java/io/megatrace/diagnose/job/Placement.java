package io.megatrace.diagnose.job;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Which node each rank is on, and which ranks are linked to each other. */
public final class Placement {
  private final List<JobRank> members;
  private final Groups connected;
  private final boolean hostsFeigned;
  private final Map<String, Long> ranksOnGpu;

  Placement(Job job) {
    members = job.members();
    connected = new Groups(members.size());
    job.timedSequences().forEach(matched -> connected.join(matched.timed()));
    hostsFeigned = hostsFeigned();
    ranksOnGpu =
        members.stream()
            .collect(
                Collectors.groupingBy(member -> member.info().gpuUuid(), Collectors.counting()));
  }

  /** Whether it takes turns on its GPU with another rank. */
  public boolean sharesGpu(JobRank member) {
    String uuid = member.info().gpuUuid();
    return !uuid.isEmpty() && ranksOnGpu.get(uuid) > 1;
  }

  /** With NCCL_HOSTID set for each, the ranks of one machine reach each other over the network. */
  private boolean hostsFeigned() {
    return !members.isEmpty()
        && members.stream()
            .allMatch(member -> member.info().host().equals(members.get(0).info().host()))
        && members.get(0).timing().comms().values().stream()
            .anyMatch(comm -> comm.size() > 1 && comm.nodes() == comm.size());
  }

  /** Equal for the ranks that are known to be one node to NCCL. */
  public String node(JobRank member) {
    String host = member.info().host();
    return host.isEmpty() || hostsFeigned ? member.index + "\0" : host;
  }

  /** The members on one node. */
  public List<JobRank> on(String node) {
    return members.stream().filter(member -> node(member).equals(node)).toList();
  }

  /** The other ranks that these are linked to, through any number of sequences. */
  public List<Integer> heldUpBy(Collection<JobRank> culprits) {
    Set<JobRank> own = Set.copyOf(culprits);
    Set<Integer> roots =
        culprits.stream().map(member -> connected.root(member.index)).collect(Collectors.toSet());
    return members.stream()
        .filter(member -> !own.contains(member) && roots.contains(connected.root(member.index)))
        .map(JobRank::rank)
        .distinct()
        .toList();
  }
}
