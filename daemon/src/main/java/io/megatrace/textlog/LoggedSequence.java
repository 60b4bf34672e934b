package io.megatrace.textlog;

import io.megatrace.event.OpKind;
import io.megatrace.textlog.CommNames.Name;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One rank's calls on one communicator, or on one stream where lines name no communicator. */
final class LoggedSequence {
  private static final int MOST_SEGMENTS = 64;

  /** The sends to one peer, or the receives from it. */
  record Direction(boolean receives, int peer) {
    static Direction of(LogLine line) {
      return new Direction(line.kind == OpKind.RECV, line.peer);
    }
  }

  final RankSurvey owner;
  final Name name;

  /** Its position among its rank's tracks. */
  final int position;

  final List<Segment> segments = new ArrayList<>();

  /** How many sends or receives each channel with a known peer has had. */
  final Map<Direction, Long> messages = new HashMap<>();

  final PeerlessMessages blindSends = new PeerlessMessages();
  final PeerlessMessages blindReceives = new PeerlessMessages();

  /** Whether opCount counts its collectives and nothing else, so that it is right across holes. */
  boolean exact = true;

  /** Whether opCount ever rose. The patched NCCL counts nothing in a communicator of one rank. */
  boolean counts;

  /** The communicator of its sends and receives, if that is known. */
  InferredCommunicator comm;

  LoggedSequence(RankSurvey owner, Name name, int position) {
    this.owner = owner;
    this.name = name;
    this.position = position;
  }

  void addCollective(long index, LogLine line, int window) {
    Segment segment = segments.isEmpty() ? null : last();
    long after = segment == null ? -1 : segment.lastIndex;
    boolean broken = !exact && owner.holes.between(after, index);
    if (segment == null || broken) {
      if (segments.size() == MOST_SEGMENTS) {
        segments.remove(1);
      }
      segment = new Segment(this, index, !broken, window);
      segments.add(segment);
    }
    segment.add(index, number(line, segment.calls), line);
  }

  /** A collective's number in its segment, which has had {@code before} calls. */
  long number(LogLine line, long before) {
    return exact ? line.opCount - owner.dialect.first() : before;
  }

  Segment last() {
    return segments.get(segments.size() - 1);
  }
}
