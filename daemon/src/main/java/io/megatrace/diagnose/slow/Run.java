package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Groups;
import io.megatrace.state.timing.Timing;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The ranks of one run, and the sequences on which they meet. */
public final class Run {
  /** The most calls that are judged at once, which bounds the time and memory that it takes. */
  private static final int CALLS = 1 << 23;

  private static final int LEAST_CALLS_A_RANK = 64;

  public final List<TimedRank> members = new ArrayList<>();

  /** Those with two members or more, the largest first. */
  public final List<TimedSequence> timed;

  final int timedCount;
  private final Groups connected;
  private final boolean hostsFeigned;

  public Run(List<Timing> timings) {
    this(timings, Math.max(LEAST_CALLS_A_RANK, CALLS / Math.max(1, timings.size())));
  }

  public Run(List<Timing> timings, int callsARank) {
    this(timings, timing -> timing.calls(callsARank));
  }

  public Run(List<Timing> timings, Function<Timing, Timing.Calls> calls) {
    timings.stream()
        .filter(timing -> timing.info() != null)
        .sorted(Comparator.comparingInt(timing -> timing.info().rank()))
        .forEach(timing -> members.add(new TimedRank(members.size(), timing, calls.apply(timing))));
    Map<TimedSequence.Key, TimedSequence> byKey = new LinkedHashMap<>();
    for (TimedRank member : members) {
      for (TimedParticipant participant : member.timed) {
        TimedSequence.Key key =
            TimedSequence.Key.of(
                participant.timing.key(),
                member.timing.comms().get(participant.timing.key().comm()));
        if (key != null) {
          participant.sequence =
              byKey.computeIfAbsent(key, unused -> new TimedSequence(byKey.size(), key));
          participant.sequence.timed.add(participant);
        }
      }
    }
    timedCount = byKey.size();
    timed =
        byKey.values().stream()
            .filter(matched -> matched.timed.size() > 1)
            .sorted(Comparator.comparingInt(matched -> -matched.timed.size()))
            .toList();
    connected = new Groups(members.size());
    timed.forEach(matched -> join(connected, matched.timed));
    hostsFeigned = hostsFeigned();
  }

  static void join(Groups groups, List<TimedParticipant> participants) {
    participants.forEach(
        participant -> groups.join(participant.member.index, participants.get(0).member.index));
  }

  /** With NCCL_HOSTID set for each, the ranks of one machine reach each other over the network. */
  private boolean hostsFeigned() {
    return !members.isEmpty()
        && members.stream()
            .allMatch(member -> member.info().host().equals(members.get(0).info().host()))
        && members.get(0).timing.comms().values().stream()
            .anyMatch(comm -> comm.size() > 1 && comm.nodes() == comm.size());
  }

  /** Equal for the ranks that are known to be one node to NCCL. */
  String node(TimedRank member) {
    String host = member.info().host();
    return host.isEmpty() || hostsFeigned ? member.index + "\0" : host;
  }

  /** The members on one node. */
  List<TimedRank> on(String node) {
    return members.stream().filter(member -> node(member).equals(node)).toList();
  }

  /** The other ranks that these are linked to, through any number of sequences. */
  public List<Integer> heldUpBy(Collection<TimedRank> culprits) {
    Set<TimedRank> own = Set.copyOf(culprits);
    Set<Integer> roots =
        culprits.stream().map(member -> connected.root(member.index)).collect(Collectors.toSet());
    return ranks(
        members.stream()
            .filter(member -> !own.contains(member) && roots.contains(connected.root(member.index)))
            .toList());
  }

  public static List<Integer> ranks(Collection<TimedRank> members) {
    return members.stream().map(TimedRank::rank).sorted().distinct().toList();
  }
}
