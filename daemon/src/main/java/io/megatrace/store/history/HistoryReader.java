package io.megatrace.store.history;

import io.megatrace.codec.ByteSource;
import io.megatrace.codec.NewerFormatException;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.store.file.Failures;
import io.megatrace.text.Text;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Reads one rank's history. After damage it goes on with the next segment. Every gap, whether
 * trimmed or damaged, becomes a {@link Loss}.
 */
public final class HistoryReader {
  private final Consumer<Event> sink;
  private final Consumer<String> problems;
  private final Context delivered = new Context();
  private int version;
  private EventDecoder decoder;
  private long events;
  private long operations;
  private long time;
  private boolean opened;
  private boolean damaged;
  private boolean firstBlockOnly;

  /** Whether a gap before the next event is the size limit's doing. */
  private boolean trimmed = true;

  private Path file;

  /** The counts that the current segment starts from, while its context is being read. */
  private long[] gapEnd;

  private Set<Event> known = Set.of();

  private HistoryReader(Consumer<Event> sink, Consumer<String> problems) {
    this.sink = sink;
    this.problems = problems;
  }

  /**
   * Hands every event to {@code sink}, and tells {@code problems} of each damaged file.
   *
   * @throws IOException if the folder cannot be listed, or a file is of a newer format
   */
  public static void replay(Path folder, Consumer<Event> sink, Consumer<String> problems)
      throws IOException {
    new HistoryReader(sink, problems).read(folder, Segments.list(folder));
  }

  /** Replays only the newest two segments, as if the others had been trimmed. */
  public static void replayRecent(Path folder, Consumer<Event> sink, Consumer<String> problems)
      throws IOException {
    NavigableSet<Integer> segments = Segments.list(folder);
    while (segments.size() > 2) {
      segments.pollFirst();
    }
    new HistoryReader(sink, problems).read(folder, segments);
  }

  /** Replays from the last segment that begins by this time, as if the others had been trimmed. */
  public static void replayFrom(
      Path folder, long time, Consumer<Event> sink, Consumer<String> problems) throws IOException {
    List<Integer> segments = List.copyOf(Segments.list(folder));
    int first = 0;
    for (int end = segments.size(); end - first > 1; ) {
      int middle = (first + end) >>> 1;
      if (beginning(folder, segments.get(middle)) <= time) {
        first = middle;
      } else {
        end = middle;
      }
    }
    new HistoryReader(sink, problems).read(folder, segments.subList(first, segments.size()));
  }

  /** A time shortly after the segment's first event; {@code Long.MAX_VALUE} if it has none. */
  private static long beginning(Path folder, int segment) throws IOException {
    HistoryReader reader = new HistoryReader(event -> {}, problem -> {});
    reader.firstBlockOnly = true;
    reader.read(folder, List.of(segment));
    return reader.trimmed ? Long.MAX_VALUE : reader.time;
  }

  private void read(Path folder, Collection<Integer> segments) throws IOException {
    for (int number : segments) {
      file = Segments.path(folder, number);
      try (InputStream in = new BufferedInputStream(Files.newInputStream(file))) {
        readSegment(in);
      } catch (NewerFormatException newer) {
        throw new IOException(file + ": " + newer.getMessage(), newer);
      } catch (NoSuchFileException trimmedMeanwhile) {
        trimmed = true;
      } catch (IOException damage) {
        problems.accept(file + " is read only in part: " + Failures.describe(damage));
        damaged = true;
      }
    }
    if (damaged && opened) {
      sink.accept(new Loss(time, 0, 0, Loss.Cause.DAMAGED));
    }
  }

  private void readSegment(InputStream in) throws IOException {
    version = Block.readFileHeader(in);
    decoder = new EventDecoder(version);
    gapEnd = null;
    for (Block block = Block.read(in); block != null; block = Block.read(in)) {
      switch (block.kind()) {
        case ORIGIN -> origin(block.payload());
        case CONTEXT -> context(block.payload());
        default -> events(block);
      }
      if (firstBlockOnly && !trimmed) {
        return;
      }
    }
  }

  private void origin(byte[] payload) throws IOException {
    ByteSource in = Block.source(payload);
    long[] counts = {in.number(), in.number()};
    if (counts[0] > events) {
      gapEnd = counts;
      known = new HashSet<>(delivered.events());
    } else {
      damaged = false;
    }
  }

  private void context(byte[] payload) throws IOException {
    decoder.load(payload);
    while (decoder.hasNext()) {
      Event event = decoder.next();
      if (gapEnd != null && !known.contains(event)) {
        deliver(event);
      }
    }
  }

  private void events(Block block) throws IOException {
    if (block.kind() == Block.Kind.FRESH_EVENTS) {
      decoder = new EventDecoder(version);
    }
    decoder.load(block.payload());
    while (decoder.hasNext()) {
      Event event = decoder.next();
      if (gapEnd != null) {
        reportGap(event.time());
      }
      trimmed = false;
      events++;
      operations += event instanceof Operation operation && !operation.captured() ? 1 : 0;
      deliver(event);
    }
  }

  private void reportGap(long until) throws IOException {
    if (!damaged && !trimmed) {
      problems.accept(file + " follows a gap of " + Text.count(gapEnd[0] - events, "event"));
    }
    Loss.Cause cause = trimmed && !damaged ? Loss.Cause.TRIMMED : Loss.Cause.DAMAGED;
    deliver(new Loss(until, gapEnd[0] - events, Math.max(0, gapEnd[1] - operations), cause));
    events = gapEnd[0];
    operations = gapEnd[1];
    gapEnd = null;
    damaged = false;
  }

  private void deliver(Event event) throws IOException {
    if (!opened && !(event instanceof RankInfo)) {
      throw new IOException("it does not say whose events it holds");
    }
    opened = true;
    time = event.time();
    delivered.accept(event);
    sink.accept(event);
  }
}
