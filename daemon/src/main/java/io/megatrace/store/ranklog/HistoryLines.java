package io.megatrace.store.ranklog;

import io.megatrace.event.Event;
import io.megatrace.store.history.HistoryCursor;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Optional;

/** The lines of a rank that has no text log, made from its history. */
public final class HistoryLines implements LineSource {
  private final HistoryCursor events;
  private final PlainLines lines;

  /** Starts at the oldest line. */
  public HistoryLines(Path history, int rank) throws IOException {
    events = new HistoryCursor(history);
    lines = new PlainLines(rank);
  }

  @Override
  public String next() throws IOException {
    for (Event event = events.next(); event != null; event = events.next()) {
      if (PlainLines.has(event)) {
        byte[] line = lines.of(event);
        return new String(line, 0, line.length - 1, StandardCharsets.ISO_8859_1);
      }
    }
    return null;
  }

  @Override
  public void skipToLast(long count) throws IOException {
    events.skipToLast(count, PlainLines::has);
  }

  @Override
  public boolean trimmed() throws IOException {
    return events.trimmed();
  }

  @Override
  public Optional<String> leftOut() {
    return events.damage();
  }
}
