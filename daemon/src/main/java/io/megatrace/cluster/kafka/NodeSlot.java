package io.megatrace.cluster.kafka;

import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import java.io.IOException;

/** The newest message of one node. It is decoded only when a verdict needs it. */
final class NodeSlot {
  private Envelope newest;
  private Envelope decodedFrom;
  private NodeState decoded;
  private KafkaJob job;

  NodeSlot(Envelope first) {
    newest = first;
  }

  Envelope newest() {
    return newest;
  }

  void replace(Envelope envelope) {
    newest = envelope;
    // Between the verdicts of a busy job, stale states would be most of the watcher's memory.
    if (decodedFrom != null && !StateCodec.sameRanks(envelope.state(), decodedFrom.state())) {
      decodedFrom = null;
      decoded = null;
    }
  }

  KafkaJob job() {
    return job;
  }

  void moveTo(KafkaJob other) {
    job = other;
  }

  /** What the last {@link #decode} made, or null if that failed or its ranks are out of date. */
  NodeState state() {
    return decoded;
  }

  /**
   * Brings {@link #state} up to date. Slots may do so in parallel.
   *
   * @return what is wrong with the newest message, the first time; else null
   */
  String decode() {
    if (newest == decodedFrom) {
      return null;
    }
    Envelope previous = decodedFrom;
    NodeState previousState = decoded;
    decodedFrom = newest;
    // An older state would look like a node that has stopped, whereas none accuses nobody.
    decoded = null;
    if (newest.state().length == 0) {
      return "it was too large for the broker";
    }
    try {
      decoded =
          previousState == null
              ? StateCodec.decode(newest.state())
              : StateCodec.decode(newest.state(), previous.state(), previousState);
      return null;
    } catch (IOException e) {
      return e.getMessage();
    }
  }
}
