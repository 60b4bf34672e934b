package io.megatrace.watch.kafka;

import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import java.io.IOException;
import java.util.Arrays;

/** The newest message of one node. It is decoded only when a verdict needs it. */
final class NodeSlot {
  private static final byte[] NONE = {};

  /** The buffer has this share to spare, since a state's size wavers. */
  private static final int SLACK = 32;

  private Envelope newest;

  /** Reused, since arrays that each live for one window are the worst case for the collector. */
  private byte[] buffer = NONE;

  private int length;
  private boolean upToDate;
  private NodeState decoded;
  private KafkaJob job;

  NodeSlot(Envelope first) {
    replace(first);
  }

  private NodeSlot(Envelope header, byte[] state) {
    newest = header;
    buffer = state;
    length = state.length;
  }

  /** A slot of its own with the same message, not decoded. */
  NodeSlot copy() {
    return new NodeSlot(newest, encoded());
  }

  /** Without its state. */
  Envelope newest() {
    return newest;
  }

  /** The size of its encoded state. */
  int stateBytes() {
    return length;
  }

  void replace(Envelope envelope) {
    byte[] state = envelope.state();
    // Between the verdicts of a busy job, stale states would be most of the watcher's memory.
    if (decoded != null) {
      decoded = StateCodec.renew(state, buffer, length, decoded).orElse(null);
    }
    length = state.length;
    if (length > buffer.length || length < buffer.length / 2) {
      buffer = new byte[length + length / SLACK];
    }
    System.arraycopy(state, 0, buffer, 0, length);
    newest = envelope.withState(NONE);
    upToDate = decoded != null;
  }

  KafkaJob job() {
    return job;
  }

  void moveTo(KafkaJob other) {
    job = other;
  }

  /** The newest state, or null if it is damaged or needs a {@link #decode}. */
  NodeState state() {
    return decoded;
  }

  /**
   * Brings {@link #state} up to date. Slots may do so in parallel.
   *
   * @return what is wrong with the newest message, the first time; else null
   */
  String decode() {
    if (upToDate) {
      return null;
    }
    upToDate = true;
    if (length == 0) {
      return "it was too large for the broker";
    }
    try {
      decoded = StateCodec.decode(encoded());
      return null;
    } catch (IOException e) {
      // An older state would look like a node that has stopped, whereas none accuses nobody.
      return e.getMessage();
    }
  }

  private byte[] encoded() {
    return Arrays.copyOf(buffer, length);
  }
}
