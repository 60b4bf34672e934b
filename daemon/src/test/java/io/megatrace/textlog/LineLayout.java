package io.megatrace.textlog;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes operations as each version of the tool would have logged them. */
public enum LineLayout {
  /** Today's rank log. */
  CURRENT,
  /** The patched NCCL: a communicator counts its launches, sends and receives included. */
  PATCHED,
  NO_HASH,
  NO_OP_COUNT,
  NO_SAVE_COUNT,
  /** The preloaded original: a stream counts from 1, and the message is cut at 127 characters. */
  PRELOADED,
  /** The same with every communicator on the null stream. */
  NULL_STREAM,
  PREFIXED,
  /** Two prefixes, "Func" and no PCI address. */
  PREFIXED_FUNC;

  private static final long FLUSH_PAUSE = 3_000_000_000L;

  /** Whether its lines name the communicator. */
  public boolean named() {
    return this != NO_HASH && this != NO_OP_COUNT && this != NO_SAVE_COUNT;
  }

  /** Writes a rank_r.log for each rank, and returns the directory. */
  public Path write(Path directory, Map<Integer, List<Event>> ranks) throws IOException {
    Files.createDirectories(directory);
    for (Map.Entry<Integer, List<Event>> rank : ranks.entrySet()) {
      Files.write(file(directory, rank.getKey()), lines(rank.getKey(), rank.getValue()));
    }
    return directory;
  }

  /** Where {@link #write} puts a rank's log. */
  public static Path file(Path directory, int rank) {
    return directory.resolve("rank_" + rank + ".log");
  }

  /** One line for each of the rank's operations. */
  public List<String> lines(int rank, List<Event> events) {
    List<String> lines = new ArrayList<>();
    Map<Long, Long> counters = new HashMap<>();
    Map<Long, Long> groups = new HashMap<>();
    long flush = 0;
    long previous = 0;
    for (Event event : events) {
      if (event instanceof Operation op) {
        flush += op.time() - previous > FLUSH_PAUSE ? 1 : 0;
        previous = op.time();
        long stream = this == NULL_STREAM ? 0 : 0x560000000000L + ((op.comm() + rank) << 36 >>> 32);
        boolean sameLaunch = op.group() != 0 && op.group() == groups.getOrDefault(op.comm(), 0L);
        groups.put(op.comm(), op.group());
        long opCount =
            switch (this) {
              case CURRENT -> op.opCount();
              case PATCHED, NO_HASH -> counters.merge(stream, sameLaunch ? 0L : 1, Long::sum) - 1;
              default -> counters.merge(stream, 1L, Long::sum);
            };
        lines.add(line(rank, op, flush, stream, opCount));
      }
    }
    return lines;
  }

  private String line(int rank, Operation op, long flush, long stream, long opCount) {
    String save = "[save_count " + flush + "] ";
    String nanos = Long.toString(1_000_000_000L + op.time() % 1_000_000_000L).substring(1);
    String who = "[" + op.time() / 1_000_000_000L + "." + nanos + "] [Rank " + rank + "] ";
    String address = stream == 0 ? "(nil)" : "0x" + Long.toHexString(stream);
    String call = op.kind().label() + " Data " + op.count() + " stream " + address;
    String counted = call + " opCount " + opCount;
    String hashed = counted + " groupHash " + op.comm();
    return switch (this) {
      case CURRENT ->
          save + who + "Fun " + hashed + (op.kind().pointToPoint() ? " peer " + op.peer() : "");
      case PATCHED -> save + who + "Fun " + hashed;
      case NO_HASH -> save + who + "Fun " + counted;
      case NO_OP_COUNT -> save + who + "Fun " + call;
      case NO_SAVE_COUNT -> who + "Fun " + call;
      case PRELOADED, NULL_STREAM -> save + cut(who + "Fun nccl" + hashed);
      case PREFIXED ->
          "[job] [0] [10.0.0.%d] [node%d] %s%s[PCI 0000:18:00.0] [Fun %s"
              .formatted(rank, rank, save, who, bracketed(op, address, opCount));
      case PREFIXED_FUNC ->
          "[job] [pod] " + save + who + "[Func " + bracketed(op, address, opCount);
    };
  }

  private static String bracketed(Operation op, String stream, long opCount) {
    return "nccl%s] [Data %d] [stream %s] [opCount %d] [groupHash 0x%x]"
        .formatted(op.kind().label(), op.count(), stream, opCount, op.comm());
  }

  /** At most 127 characters of it. */
  static String cut(String text) {
    return text.substring(0, Math.min(127, text.length()));
  }
}
