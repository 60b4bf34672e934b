package io.megatrace.store.history;

import io.megatrace.codec.NewerFormatException;
import io.megatrace.event.Event;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.Failures;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * Reads one rank's events on demand, while a daemon writes them. It holds one block and no
 * descriptor, so there may be one for each of thousands of ranks.
 */
public final class HistoryCursor {
  private final Path folder;
  private int segment;
  private int version;
  private long offset;
  private EventDecoder decoder;
  private boolean inContext;
  private long decoded;
  private long handedOver;
  private long sizeAtDamage = -1;
  private String damage;

  /** Starts at the oldest event. */
  public HistoryCursor(Path folder) throws IOException {
    this.folder = folder;
    NavigableSet<Integer> segments = Segments.list(folder);
    begin(segments.isEmpty() ? Segments.FIRST : segments.first());
  }

  /** Whether any event has been written to a history. */
  public static boolean begun(Path folder) throws IOException {
    return !Segments.list(folder).isEmpty();
  }

  /** Whether the oldest events are gone. */
  public boolean trimmed() throws IOException {
    return !Segments.list(folder).contains(Segments.FIRST);
  }

  /** The latest damage that cost it events. */
  public Optional<String> damage() {
    return Optional.ofNullable(damage);
  }

  /**
   * Skips to the newest segment that leaves so many of the wanted events ahead, or all there are.
   */
  public void skipToLast(long count, Predicate<Event> wanted) throws IOException {
    long ahead = 0;
    for (int number : Segments.list(folder).descendingSet()) {
      begin(number);
      for (Event event = nextInSegment(); event != null; event = nextInSegment()) {
        ahead += wanted.test(event) ? 1 : 0;
      }
      begin(number);
      if (ahead >= count) {
        return;
      }
    }
  }

  /** The next event, or null if none is there yet. */
  public Event next() throws IOException {
    while (true) {
      Event event = nextInSegment();
      Integer later = event == null ? Segments.list(folder).higher(segment) : null;
      if (later == null) {
        return event;
      }
      // The segment may have got its last block since it was read.
      event = nextInSegment();
      if (event != null) {
        return event;
      }
      begin(later);
    }
  }

  private void begin(int number) {
    segment = number;
    handedOver = 0;
    rewind();
  }

  private void rewind() {
    offset = 0;
    decoded = 0;
    decoder = null;
    sizeAtDamage = -1;
  }

  /**
   * What looks like damage may be a block that is being written, or one that a new daemon has
   * written otherwise. So the segment is read again from its start once its size has changed.
   */
  private Event nextInSegment() throws IOException {
    Path file = Segments.path(folder, segment);
    if (sizeAtDamage >= 0) {
      if (AtomicFiles.sizeOrZero(file) == sizeAtDamage) {
        return null;
      }
      rewind();
      damage = null;
    }
    long size = 0;
    try {
      while (true) {
        while (decoder != null && decoder.hasNext()) {
          Event event = decoder.next();
          if (!inContext && ++decoded > handedOver) {
            handedOver++;
            return event;
          }
        }
        size = AtomicFiles.sizeOrZero(file);
        if (size <= offset || !loadBlock(file)) {
          return null;
        }
      }
    } catch (NewerFormatException newer) {
      throw new IOException(file + ": " + newer.getMessage(), newer);
    } catch (IOException failure) {
      damage = file + " is read only in part: " + Failures.describe(failure);
      sizeAtDamage = size;
      return null;
    }
  }

  private boolean loadBlock(Path file) throws IOException {
    try (FileChannel channel = FileChannel.open(file);
        Buffered in = new Buffered(channel.position(offset))) {
      if (offset == 0) {
        version = Block.readFileHeader(in);
      }
      Block block = Block.read(in);
      if (block == null) {
        return false;
      }
      offset = channel.position() - in.unread();
      if (decoder == null || block.kind() == Block.Kind.FRESH_EVENTS) {
        decoder = new EventDecoder(version);
      }
      inContext = block.kind() == Block.Kind.CONTEXT;
      if (block.kind() != Block.Kind.ORIGIN) {
        decoder.load(block.payload());
      }
      return true;
    }
  }

  private static final class Buffered extends BufferedInputStream {
    Buffered(FileChannel channel) {
      super(Channels.newInputStream(channel));
    }

    int unread() {
      return count - pos;
    }
  }
}
