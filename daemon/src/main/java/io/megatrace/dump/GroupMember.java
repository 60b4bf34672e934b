package io.megatrace.dump;

import io.megatrace.event.OpKind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** One rank's part in one process group. */
final class GroupMember {
  /** Its sends to one peer, or its receives from one. */
  record Way(OpKind kind, int peer) {}

  /**
   * The numbers of one way's messages.
   *
   * @param first that of the first in its dump, or of its next if the dump has none
   * @param finishedByPeer that of the first which the peer has not finished
   */
  record FirstNumbers(long first, long finishedByPeer) {}

  final DumpedRank rank;
  final ProcessGroup group;

  /** Its rank within the group. */
  final int index;

  final List<DumpedLaunch> launches;

  /** Lacks the ways whose messages cannot be paired. */
  final Map<Way, FirstNumbers> ways = new HashMap<>();

  /** By peer, the id of a communicator that only the two of them share. */
  final Map<Integer, Long> pairs = new TreeMap<>();

  /** What to add to its launches' numbers to make them the other members'. */
  long shift;

  /** How many of the group's collectives it has called, and how many it has finished. */
  long made;

  long finished;

  /** By its dump, every member has reached this many collectives. */
  long proven;

  /** The collective whose end proves that, or null if the dump does not have it. */
  DumpedLaunch proof;

  GroupMember(DumpedRank rank, ProcessGroup group, int index) {
    this.rank = rank;
    this.group = group;
    this.index = index;
    launches = rank.dump.byGroup.getOrDefault(group.name, List.of());
  }

  long number(DumpedLaunch launch) {
    return launch.number() + shift;
  }

  /** Notes one of its ways, which is {@code alone} if it has a communicator of two ranks. */
  void link(Way way, boolean alone, long first, long finishedByPeer) {
    ways.put(way, new FirstNumbers(first, finishedByPeer));
    if (alone) {
      pairs.computeIfAbsent(way.peer(), peer -> group.pairId(index, peer));
    }
  }

  /** The communicator of its messages with a peer. */
  long comm(int peer) {
    return pairs.getOrDefault(peer, group.id);
  }

  /** The peer's rank in that. */
  int rankOf(int peer) {
    return pairs.containsKey(peer) ? (peer < index ? 0 : 1) : peer;
  }

  /** Works its counts out from its launches, of which it has some. */
  void count() {
    made = number(launches.get(launches.size() - 1));
    finished = made;
    proven = made;
    proof = null;
    boolean pastUnfinished = false;
    for (int i = launches.size() - 1; i >= 0 && proof == null; i--) {
      DumpedLaunch launch = launches.get(i);
      if (launch.collective()) {
        pastUnfinished |= launch.done();
        proof = launch.done() && launch.needsEveryRank() ? launch : null;
        proven = Math.max(0, number(launch) - (proof == null ? 1 : 0));
        finished = pastUnfinished ? finished : proven;
      }
    }
  }
}
