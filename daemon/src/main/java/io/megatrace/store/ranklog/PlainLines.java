package io.megatrace.store.ranklog;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.record.EventBatch;
import java.util.Arrays;

/**
 * Makes a rank's lines out of its events, in the plain layout. Events do not say in which of the
 * daemon's writes they were, so every {@code save_count} is 1.
 */
public final class PlainLines {
  private final LineFormatter formatter;
  private final LineBuffer buffer = new LineBuffer();

  /** For the rank of this number. */
  public PlainLines(int rank) {
    formatter = new LineFormatter(rank);
  }

  /** Whether an event has a line. */
  public static boolean has(Event event) {
    return event instanceof Operation operation && !operation.captured();
  }

  /** The line of an event that has one, with its end. */
  public byte[] of(Event event) {
    buffer.clear();
    formatter.format(EventBatch.of(event), 0, 1, buffer);
    return Arrays.copyOf(buffer.bytes(), buffer.size());
  }
}
