package io.megatrace.sensor.hardware;

import io.megatrace.sensor.Occasion;
import io.megatrace.sensor.Subject;
import java.io.IOException;
import java.util.function.LongSupplier;

/**
 * A query about the whole node, asked once for all of its ranks. While the job is well, the pause
 * between two queries is a multiple of what the last one took, so a slow one costs no more.
 */
final class SharedQuery<T> {
  /** All such queries together must stay within 0.2% of a core. */
  private static final int PAUSE_PER_COST = 1500;

  interface Query<T> {
    T ask() throws IOException, InterruptedException;
  }

  /** What a query found, and the Unix time at which it was asked. */
  record Answer<T>(T value, long time) {}

  private final Query<T> query;
  private final LongSupplier nanoTime;
  private T value;
  private IOException failure;
  private long askedAt;
  private long cost;

  SharedQuery(Query<T> query) {
    this(query, System::nanoTime);
  }

  SharedQuery(Query<T> query, LongSupplier nanoTime) {
    this.query = query;
    this.nanoTime = nanoTime;
  }

  /** The newest answer, after asking again unless that is fresh enough for the occasion. */
  synchronized Answer<T> get(Subject rank, Occasion occasion)
      throws IOException, InterruptedException {
    long pause = occasion == Occasion.ROUTINE ? cost * PAUSE_PER_COST : 0;
    if (rank.now() > askedAt + cost + pause) {
      long began = nanoTime.getAsLong();
      try {
        value = query.ask();
        failure = null;
      } catch (IOException e) {
        failure = e;
      }
      askedAt = rank.now();
      cost = nanoTime.getAsLong() - began;
    }
    if (failure != null) {
      throw failure;
    }
    return new Answer<>(value, askedAt);
  }
}
