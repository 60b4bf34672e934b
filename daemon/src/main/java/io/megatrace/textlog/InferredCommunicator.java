package io.megatrace.textlog;

import io.megatrace.textlog.LoggedSequence.Direction;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The tracks that are one communicator. Its ranks are taken to be in the job's order. */
final class InferredCommunicator {
  /** How many messages one end of a channel may be ahead when the logs stop. */
  private static final int IN_FLIGHT = 2;

  final long id;
  final boolean guessed;
  final String label;
  final List<LoggedSequence> members;

  /** Whether the lines' peers can be trusted to mean these members. */
  final boolean peersKnown;

  /** Whether lines without a peer can only mean the other of two members. */
  final boolean pair;

  private final int[] ranks;

  /** A communicator of these members, which are in order of rank. */
  InferredCommunicator(long id, boolean guessed, String label, List<LoggedSequence> members) {
    this.id = id;
    this.guessed = guessed;
    this.label = label;
    this.members = members;
    ranks = members.stream().mapToInt(track -> track.owner.log.rank).toArray();
    peersKnown = !guessed && peersFit();
    pair = !guessed && members.size() == 2 && feeds(0, 1) && feeds(1, 0);
  }

  int rankOf(LoggedSequence member) {
    return Arrays.binarySearch(ranks, member.owner.log.rank);
  }

  /** Messages are numbered by counting lines, which a hole would spoil. */
  private boolean feeds(int from, int to) {
    LoggedSequence sender = members.get(from);
    return !sender.owner.holes.between(-1, sender.owner.lines)
        && sender.messages.isEmpty()
        && sender.blindSends.matches(members.get(to).blindReceives);
  }

  /** A missing log or another order of ranks leaves busy channels without their other end. */
  private boolean peersFit() {
    for (int rank = 0; rank < members.size(); rank++) {
      for (Map.Entry<Direction, Long> entry : members.get(rank).messages.entrySet()) {
        Direction channel = entry.getKey();
        if (channel.peer() >= members.size()) {
          return false;
        }
        Direction otherEnd = new Direction(!channel.receives(), rank);
        if (entry.getValue() > IN_FLIGHT
            && !members.get(channel.peer()).messages.containsKey(otherEnd)) {
          return false;
        }
      }
    }
    return true;
  }
}
