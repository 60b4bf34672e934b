package io.megatrace.textlog;

import io.megatrace.textlog.CommNames.Name;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** Joins the tracks that share a groupHash, and numbers their collectives alike. */
final class NamedComms {
  private static final int MOST_TRIES = 8;

  private final InferredCommunicator comm;
  private final List<Segment> placed = new ArrayList<>();
  private final Map<LoggedSequence, Long> nextFree = new HashMap<>();
  private long highest;
  private long longest;

  private NamedComms(InferredCommunicator comm) {
    this.comm = comm;
  }

  static List<InferredCommunicator> of(List<LoggedSequence> tracks) {
    Map<Name, List<LoggedSequence>> byName = new LinkedHashMap<>();
    for (LoggedSequence track : tracks) {
      byName.computeIfAbsent(track.name, name -> new ArrayList<>()).add(track);
    }
    List<InferredCommunicator> comms = new ArrayList<>();
    byName.forEach(
        (name, members) -> {
          InferredCommunicator comm =
              new InferredCommunicator(name.id(), false, name.label(), members);
          members.forEach(member -> member.comm = comm);
          new NamedComms(comm).placeAll();
          comms.add(comm);
        });
    return comms;
  }

  private void placeAll() {
    List<Segment> segments =
        comm.members.stream()
            .flatMap(member -> member.segments.stream())
            .sorted(Comparator.comparingLong(Segment::lastTime))
            .toList();
    longest = segments.stream().mapToLong(segment -> segment.calls).max().orElse(0);
    segments.stream().filter(segment -> segment.anchored).forEach(segment -> place(segment, 0));
    for (Segment segment : segments) {
      if (!segment.anchored) {
        placeAfterHole(segment);
      }
    }
  }

  /** Lines it up with a peer's calls of that time. If there are none, it starts a fresh range. */
  private void placeAfterHole(Segment segment) {
    int tries = 0;
    for (int i = placed.size() - 1; i >= 0 && tries < MOST_TRIES; i--) {
      Segment peer = placed.get(i);
      if (peer.track != segment.track && concurrent(peer, segment)) {
        tries++;
        OptionalLong shift = Alignment.shift(peer, segment);
        if (shift.isPresent() && shift.getAsLong() >= nextFree.getOrDefault(segment.track, 0L)) {
          place(segment, shift.getAsLong());
          return;
        }
      }
    }
    if (tries == 0) {
      // The room is for peers that lost fewer calls, and so start earlier.
      place(segment, highest + longest + 1);
    }
  }

  private static boolean concurrent(Segment peer, Segment segment) {
    long middle = segment.firstTime / 2 + segment.lastTime() / 2;
    return peer.lastTime() >= middle && peer.firstTime <= segment.lastTime();
  }

  private void place(Segment segment, long offset) {
    segment.comm = comm;
    segment.offset = offset;
    placed.add(segment);
    nextFree.put(segment.track, segment.lastNumber() + 1);
    highest = Math.max(highest, segment.lastNumber());
  }
}
