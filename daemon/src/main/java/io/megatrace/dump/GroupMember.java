package io.megatrace.dump;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** One rank's part in one process group. */
final class GroupMember {
  final DumpedRank rank;
  final ProcessGroup group;

  /** Its rank within the group. */
  final int index;

  final List<DumpedLaunch> launches;

  /** By peer, the number of the first send and the first receive in its dump. */
  final Map<Integer, Long> firstSend = new HashMap<>();

  final Map<Integer, Long> firstReceive = new HashMap<>();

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

  void meet(int peer, boolean alone) {
    if (alone) {
      pairs.computeIfAbsent(peer, other -> group.pairId(index, other));
    }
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
