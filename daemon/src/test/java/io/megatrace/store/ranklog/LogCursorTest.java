package io.megatrace.store.ranklog;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.record.EventBatch;
import io.megatrace.service.Workload;
import io.megatrace.store.ranklog.RankLogWriter.Position;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LogCursorTest {
  @TempDir Path temp;

  private static List<String> rest(LogCursor cursor) throws IOException {
    List<String> lines = new ArrayList<>();
    for (String line = cursor.next(); line != null; line = cursor.next()) {
      lines.add(line);
    }
    return lines;
  }

  private static void append(Path file, String text) throws IOException {
    Files.writeString(file, text, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }

  @Test
  void followsRotationsWithoutSkippingOrRepeating() throws IOException {
    Path log = temp.resolve("rank_0.log");
    LogCursor cursor = new LogCursor(log, 0);
    Random random = new Random(1);
    List<String> lines = new ArrayList<>();
    try (RankLogWriter writer =
        new RankLogWriter(
            log, Workload.settings(temp), Workload.info(1, 0, 1), 9000, Position.START)) {
      for (int number = 0; number < 2000; number++) {
        writer.append(EventBatch.of(Workload.operation(number)));
        if (number % 10 == 9) {
          writer.flush();
        }
        if (number % 40 == 39 || random.nextInt(20) == 0) {
          lines.addAll(rest(cursor));
        }
      }
    }
    assertThat(Workload.opCounts(Files.write(temp.resolve("seen"), lines)))
        .isEqualTo(Workload.range(0, 2000));
  }

  @Test
  void waitsForTheEndOfALineAndSkipsAnOverlongOne() throws IOException {
    Path log = temp.resolve("rank_0.log");
    LogCursor cursor = new LogCursor(log, 0);
    append(log, "one\r\ntw");
    assertThat(rest(cursor)).containsExactly("one");
    append(log, "o\n" + "x".repeat(20_000) + "\nthree\n");
    assertThat(rest(cursor)).containsExactly("two", "three");
    assertThat(cursor.leftOut()).contains("left out 1 overlong line");
  }

  @Test
  void aRanksLateFlushStillComesInOrder() throws IOException {
    LogMerger merger = new LogMerger();
    merger.add(0, new LogCursor(temp.resolve("a"), 0));
    merger.add(1, new LogCursor(temp.resolve("b"), 0));
    List<String> lines = new ArrayList<>();
    long second = 1_000_000_000L;
    append(temp.resolve("a"), "[10.5] [Rank 0]\n");
    merger.drain(lines::add, 11 * second, 2 * second);
    append(temp.resolve("b"), "[10.25] [Rank 1]\n");
    merger.drain(lines::add, 12 * second, 2 * second);
    assertThat(lines).containsExactly("[10.25] [Rank 1]");
    merger.drain(lines::add, 13 * second, 2 * second);
    assertThat(lines).containsExactly("[10.25] [Rank 1]", "[10.5] [Rank 0]");
  }

  @Test
  void arbitraryBytesAreMergedLineForLine() throws IOException {
    Random random = new Random(2);
    String[] parts = {
      "[", "]", "] [Rank ", ".", "9".repeat(25), "1", "-", "\n", "\r", "\u0000", "é"
    };
    for (int round = 0; round < 300; round++) {
      StringBuilder text = new StringBuilder();
      random.ints(300, 0, parts.length).forEach(part -> text.append(parts[part]));
      LogMerger merger = new LogMerger();
      merger.add(0, new LogCursor(Files.writeString(temp.resolve("log"), text), 0));
      List<String> lines = new ArrayList<>();
      merger.drain(lines::add);
      assertThat(lines).hasSize((int) text.chars().filter(c -> c == '\n').count());
    }
  }
}
