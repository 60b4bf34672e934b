package io.megatrace.sensor;

import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Topic;
import java.util.Optional;

/**
 * A source of readings. Each has a few threads of its own, so one that blocks holds up neither the
 * logs nor the others. It is called for several ranks at once, but never twice at once for one.
 */
public interface Sensor<T extends Record> {
  /** What it reads. */
  Topic<T> topic();

  /** Whether to call {@link #read} on this occasion. It must not block. */
  boolean wants(Occasion occasion);

  /**
   * Reads a rank.
   *
   * @param earlier the rank's newest reading of this topic, from which to carry a baseline over
   * @return empty if there is nothing new to keep
   */
  Optional<T> read(Subject rank, Occasion occasion, Optional<Reading<T>> earlier)
      throws InterruptedException;

  /** What is worth keeping of a reading once the rank has gone on. It must not block. */
  default T settled(T value) {
    return value;
  }
}
