package io.megatrace.campaign;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

/** The calls that a job really made, as the scripted job's {@code --ledger} lists them. */
record Ledger(Path file) {
  private static final int COUNT_BITS = 41;

  /** How many calls have begun so far. */
  long size() throws IOException {
    return Files.exists(file) && Files.size(file) > 0 ? words(1).getLong() : 0;
  }

  /** For each pid, each call's element count and whether the call returned, oldest first. */
  Map<Integer, Map<Long, Boolean>> read() throws IOException {
    Map<Integer, Map<Long, Boolean>> calls = new TreeMap<>();
    for (ByteBuffer words = words(size() + 1).position(Long.BYTES); words.hasRemaining(); ) {
      long entry = words.getLong();
      if (entry != 0) {
        long count = entry >>> 1 & ((1L << COUNT_BITS) - 1);
        Map<Long, Boolean> own =
            calls.computeIfAbsent((int) (entry >>> COUNT_BITS + 1), pid -> new LinkedHashMap<>());
        if (own.put(count, (entry & 1) == 1) != null) {
          throw new IllegalStateException("the script uses the count " + count + " twice");
        }
      }
    }
    return calls;
  }

  private ByteBuffer words(long count) throws IOException {
    ByteBuffer words = ByteBuffer.allocate(Math.toIntExact(count * Long.BYTES));
    try (FileChannel channel = FileChannel.open(file)) {
      int read = 0;
      while (words.hasRemaining() && read >= 0) {
        read = channel.read(words);
      }
    }
    return words.flip().order(ByteOrder.LITTLE_ENDIAN);
  }
}
