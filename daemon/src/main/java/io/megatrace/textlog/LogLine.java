package io.megatrace.textlog;

import io.megatrace.event.OpKind;

/** One logged call. Readers fill the same instance again and again. */
class LogLine {
  /** The value of a number that the line does not have. */
  static final int ABSENT = -1;

  long time;
  long flush;
  OpKind kind;
  long count;
  long opCount;
  int peer;

  /** Which of its rank's {@link StreamAndHash}s it belongs to. */
  int lane;

  /** A digest of what all members of a communicator must agree on. */
  long shape() {
    return Mixer.of(count, kind.ordinal());
  }

  boolean sameCall(LogLine other) {
    return time == other.time
        && kind == other.kind
        && count == other.count
        && opCount == other.opCount;
  }

  void copy(LogLine other) {
    time = other.time;
    flush = other.flush;
    kind = other.kind;
    count = other.count;
    opCount = other.opCount;
    peer = other.peer;
    lane = other.lane;
  }
}
