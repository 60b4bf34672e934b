package io.megatrace.textlog;

/** A track's sends, or its receives, where lines name no peer. */
final class PeerlessMessages {
  /** How many messages one end may be ahead when the logs stop. */
  private static final int IN_FLIGHT = 16;

  /** Digests of all sizes so far, after each of the newest messages. */
  private final long[] digests = new long[IN_FLIGHT];

  private long count;

  void add(long size) {
    long digest = Mixer.of(digestAt(count), size);
    digests[(int) (++count % IN_FLIGHT)] = digest;
  }

  /** Whether the other has the same sizes in the same order, as the far end of a channel would. */
  boolean matches(PeerlessMessages other) {
    long both = Math.min(count, other.count);
    return Math.abs(count - other.count) < IN_FLIGHT && digestAt(both) == other.digestAt(both);
  }

  private long digestAt(long messages) {
    return digests[(int) (messages % IN_FLIGHT)];
  }
}
