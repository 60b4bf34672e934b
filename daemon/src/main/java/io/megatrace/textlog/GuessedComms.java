package io.megatrace.textlog;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Infers communicators where lines name none. Streams are grouped if they make the same calls at
 * the same pace, and groups are then divided by jitter. A stream in doubt stays alone, where it can
 * accuse nobody.
 */
final class GuessedComms {
  /** A stream is compared with the groups that were joined last, so the work stays linear. */
  private static final int MOST_COMPARED = 64;

  /** A rank that works on for this long while short of its group's calls is no member of it. */
  private static final long WENT_ON = 5_000_000_000L;

  private static final class Group {
    final List<Segment> members = new ArrayList<>();
    final Set<Integer> ranks = new HashSet<>();
    boolean hasStray;

    void add(Segment segment) {
      members.add(segment);
      ranks.add(segment.rank());
    }
  }

  private final List<Group> groups = new ArrayList<>();
  private final LinkedList<Group> recent = new LinkedList<>();

  private GuessedComms() {}

  /** The communicators of these tracks, in a job where {@code missingLogs} ranks left no log. */
  static List<InferredCommunicator> of(List<LoggedSequence> tracks, int missingLogs) {
    GuessedComms guess = new GuessedComms();
    boolean anyCounts = tracks.stream().anyMatch(track -> track.counts);
    for (LoggedSequence track : tracks) {
      if (track.counts || !anyCounts || !track.owner.hasOpCounts) {
        track.segments.forEach(guess::sortIn);
      }
    }
    guess.adoptStrays();
    List<InferredCommunicator> comms = new ArrayList<>();
    for (Group group : guess.groups) {
      group.members.sort(Comparator.comparingInt(Segment::rank));
      for (List<Segment> part : JitterSplit.of(group.members, missingLogs)) {
        List<Segment> members = withoutOutsiders(part);
        if (members.size() > 1) {
          comms.add(communicator(members));
        }
      }
    }
    return comms;
  }

  private void sortIn(Segment segment) {
    Group group = join(segment, recent, Overlap::agrees);
    if (group == null) {
      group = new Group();
      group.add(segment);
      groups.add(group);
    }
    recent.remove(group);
    recent.addFirst(group);
    if (recent.size() > MOST_COMPARED) {
      recent.removeLast();
    }
  }

  /** A lone stream that kept in step with a group until it made another call is a mismatch. */
  private void adoptStrays() {
    List<Group> largestFirst = new ArrayList<>(groups);
    largestFirst.sort(Comparator.comparingInt(group -> -group.members.size()));
    List<Group> hosts = largestFirst.subList(0, Math.min(MOST_COMPARED, groups.size()));
    for (Group lone : groups) {
      if (lone.members.size() == 1) {
        Group host = join(lone.members.get(0), hosts, Overlap::strays);
        if (host != null) {
          host.hasStray = true;
          lone.members.clear();
        }
      }
    }
  }

  /** Adds the segment to the nearest group that it fits, and returns that, or null. */
  private static Group join(Segment segment, List<Group> candidates, Predicate<Overlap> fits) {
    Group nearest = null;
    long nearestShift = 0;
    long nearestDistance = Long.MAX_VALUE;
    for (Group group : candidates) {
      if (group.members.isEmpty() || group.hasStray || group.ranks.contains(segment.rank())) {
        continue;
      }
      Segment leader = group.members.get(0);
      OptionalLong shift = Alignment.shift(leader, segment);
      if (shift.isPresent()) {
        Overlap overlap = new Overlap(leader, segment, shift.getAsLong());
        if (overlap.inStep() && fits.test(overlap) && overlap.distance() < nearestDistance) {
          nearest = group;
          nearestShift = shift.getAsLong();
          nearestDistance = overlap.distance();
        }
      }
    }
    if (nearest != null) {
      segment.offset += nearestShift;
      nearest.add(segment);
    }
    return nearest;
  }

  private static List<Segment> withoutOutsiders(List<Segment> members) {
    Segment leader = members.stream().max(Comparator.comparing(Segment::lastNumber)).orElse(null);
    return members.stream().filter(member -> !wentOnWithout(member, leader)).toList();
  }

  private static boolean wentOnWithout(Segment member, Segment leader) {
    RankSurvey rank = member.track.owner;
    return member.lastNumber() < leader.lastNumber()
        && !rank.holes.between(member.lastIndex, rank.lines)
        && member.wentOnAfter(leader) > WENT_ON;
  }

  private static InferredCommunicator communicator(List<Segment> members) {
    Segment first = members.get(0);
    long id = Mixer.of(Mixer.of(first.rank(), first.firstIndex), members.size());
    InferredCommunicator comm =
        new InferredCommunicator(
            id, true, "", members.stream().map(member -> member.track).toList());
    long lowest =
        members.stream().mapToLong(member -> member.firstNumber + member.offset).min().orElse(0);
    for (Segment member : members) {
      member.comm = comm;
      member.offset -= Math.min(0, lowest);
    }
    return comm;
  }
}
