package io.megatrace.textlog;

import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * Judges how the logs end. They have no heartbeat, and a job that hangs writes nothing more, so the
 * only sign of a hang is a rank that stops short of its peers. A log that was cut does so too. They
 * differ in how far the peers got: they can queue work ahead of a stuck rank, but not for long.
 */
final class Endings {
  /** Peers may always be this many calls ahead of a stuck rank. */
  private static final int FEW = 8;

  /** CUDA blocks a thread that has about this many launches queued. */
  private static final int LAUNCH_QUEUE = 1024;

  private static final long LONGEST_RUN_AHEAD = 10_000_000_000L;

  /** The ranks whose logs stop although their peers show that they went on. */
  final SortedSet<Integer> cutShort = new TreeSet<>();

  /** The other ranks that lack calls at the end. */
  final SortedSet<Integer> behind = new TreeSet<>();

  private final Map<Integer, Long> callsLacking = new HashMap<>();
  private final Set<InferredCommunicator> stopped = new HashSet<>();

  Endings(List<InferredCommunicator> comms) {
    comms.forEach(comm -> findCutLogs(ends(comm)));
    comms.forEach(comm -> findStops(comm, ends(comm)));
  }

  /** Whether more is lacking than one lost last line explains. */
  boolean standstill() {
    return stopped.size() > 1 || !farBehind().isEmpty();
  }

  /** The ranks that lack two calls or more, where their peers came to rest. */
  List<Integer> farBehind() {
    return behind.stream().filter(rank -> callsLacking.getOrDefault(rank, 0L) > 1).toList();
  }

  /** The last segment of each member whose end is to be trusted, the furthest first. */
  private static List<Segment> ends(InferredCommunicator comm) {
    return comm.members.stream()
        .filter(member -> !member.segments.isEmpty() && !member.owner.cutShort)
        .map(LoggedSequence::last)
        .filter(end -> end.comm == comm)
        .filter(end -> !end.track.owner.holes.between(end.lastIndex, end.track.owner.lines))
        .sorted(Comparator.comparingLong(Segment::lastNumber).reversed())
        .toList();
  }

  private void findCutLogs(List<Segment> ends) {
    for (Segment end : ends) {
      Segment leader = ends.get(0);
      long lacking = leader.lastNumber() - end.lastNumber();
      if (lacking <= FEW) {
        continue;
      }
      long since = leader.timeAfter(end.lastNumber());
      boolean peersWentOn = lacking > LAUNCH_QUEUE || leader.lastTime() - since > LONGEST_RUN_AHEAD;
      boolean logStops = end.wentOnAfter(leader) < LONGEST_RUN_AHEAD;
      if (logStops && (peersWentOn || tornAlone(end, leader))) {
        end.track.owner.cutShort = true;
        cutShort.add(end.rank());
      }
    }
  }

  private void findStops(InferredCommunicator comm, List<Segment> ends) {
    // Ranks that wait come to rest at one call. Ragged ends are a copy of a running job's logs.
    boolean ragged = ends.stream().mapToLong(Segment::lastNumber).distinct().count() > 2;
    for (Segment end : ends) {
      Segment leader = ends.get(0);
      long lacking = leader.lastNumber() - end.lastNumber() - (tornAlone(end, leader) ? 1 : 0);
      if (end.lastNumber() < leader.lastNumber()) {
        behind.add(end.rank());
      }
      if (lacking > 0 && !ragged) {
        stopped.add(comm);
        callsLacking.merge(end.rank(), lacking, Long::sum);
      }
    }
  }

  private static boolean tornAlone(Segment end, Segment leader) {
    return end.track.owner.log.lastPart().torn && !leader.track.owner.log.lastPart().torn;
  }
}
