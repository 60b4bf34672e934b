package io.megatrace.cli;

import io.megatrace.source.RunPart;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.file.Failures;
import io.megatrace.store.file.SlotFile;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.store.ranklog.HistoryLines;
import io.megatrace.store.ranklog.LineSource;
import io.megatrace.store.ranklog.LogCursor;
import io.megatrace.store.ranklog.LogMerger;
import io.megatrace.store.ranklog.RankLogWriter;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntPredicate;

/** One run's merged lines, with a note of whatever they lack. */
final class Tail {
  static final int MAX_LAST = 1_000_000;

  private static final int ALL_CHUNKS_BYTES = 32 << 20;
  private static final int CHUNK_BYTES = 256 << 10;
  private static final int SURVEYS_PER_LOSS_CHECK = 6;
  private static final long SLACK = TimeUnit.MILLISECONDS.toNanos(150);

  private final Path run;
  private final IntPredicate wanted;
  private final OutputStream out;
  private final Consumer<String> notes;
  private final LogMerger merger = new LogMerger();
  private final Map<Integer, LineSource> cursors = new TreeMap<>();
  private final Map<Integer, Long> toldLost = new HashMap<>();
  private final Set<Path> toldUnreadable = new HashSet<>();
  private long hold = SLACK;
  private int surveys;

  /** Null for all times. */
  private RunPart.Window window;

  Tail(Path run, IntPredicate wanted, OutputStream out, Consumer<String> notes) {
    this.run = run;
    this.wanted = wanted;
    this.out = out;
    this.notes = notes;
  }

  /**
   * Finds the ranks. Given a number, it prints that many of the lines so far and drops the rest.
   */
  void begin(Optional<Integer> last) throws IOException {
    survey();
    if (last.isEmpty()) {
      noteTrimmed();
      return;
    }
    for (LineSource cursor : cursors.values()) {
      if (window == null) {
        cursor.skipToLast(last.get());
      }
    }
    Deque<String> kept = new ArrayDeque<>();
    merger.drain(
        line -> {
          if (inWindow(line)) {
            kept.add(line);
          }
          if (kept.size() > last.get()) {
            kept.remove();
          }
        });
    for (String line : kept) {
      print(line);
    }
  }

  /** Looks for new ranks, and now and then for losses. */
  void survey() throws IOException {
    SortedSet<Integer> ranks = RunLayout.ranksWithLines(run);
    int chunk = Math.min(CHUNK_BYTES, ALL_CHUNKS_BYTES / Math.max(1, ranks.size()));
    for (int rank : ranks) {
      if (wanted.test(rank) && !cursors.containsKey(rank)) {
        cursors.put(rank, open(rank, chunk));
        merger.add(rank, cursors.get(rank));
      }
    }
    if (surveys++ % SURVEYS_PER_LOSS_CHECK == 0 || hold == SLACK) {
      readStates();
    }
  }

  /** Prints the lines whose place is certain at this Unix time. */
  void poll(long now) throws IOException {
    merger.drain(this::print, now, hold);
    out.flush();
  }

  /** Prints all that is left. */
  void finish() throws IOException {
    merger.drain(this::print);
    out.flush();
    cursors.forEach(
        (rank, cursor) ->
            cursor.leftOut().ifPresent(what -> notes.accept("rank " + rank + ": " + what)));
  }

  private LineSource open(int rank, int chunk) throws IOException {
    Path log = RunLayout.log(run, rank);
    Path history = RunLayout.history(run, rank);
    return Files.exists(log)
            || Files.exists(RankLogWriter.older(log))
            || !Files.isDirectory(history)
        ? new LogCursor(log, chunk)
        : new HistoryLines(history, rank);
  }

  /** Leaves out the lines of other times. Call it before {@link #begin}. */
  void keepTo(RunPart.Window chosen) {
    window = chosen;
  }

  private boolean inWindow(String line) {
    if (window == null) {
      return true;
    }
    long time = LogMerger.time(line, window.from());
    return time >= window.from() && time <= window.to();
  }

  private void print(String line) throws IOException {
    if (!inWindow(line)) {
      return;
    }
    byte[] bytes = line.getBytes(StandardCharsets.ISO_8859_1);
    for (byte next : bytes) {
      if (next < ' ' || next == 0x7F) {
        bytes =
            Text.printable(new String(bytes, StandardCharsets.UTF_8))
                .getBytes(StandardCharsets.UTF_8);
        break;
      }
    }
    out.write(bytes);
    out.write('\n');
  }

  private void noteTrimmed() throws IOException {
    SortedSet<Integer> trimmed = new TreeSet<>();
    for (int rank : cursors.keySet()) {
      boolean ours = Files.isDirectory(RunLayout.history(run, rank));
      if (ours && cursors.get(rank).trimmed()) {
        trimmed.add(rank);
      }
    }
    if (!trimmed.isEmpty()) {
      notes.accept(
          "rank "
              + Text.ranges(trimmed)
              + ": the oldest lines are gone, trimmed to MEGATRACE_LOG_LIMIT or deleted");
    }
  }

  private void readStates() throws IOException {
    for (Path file : RunLayout.stateFiles(run)) {
      try {
        NodeState node = StateCodec.decode(SlotFile.read(file, StateCodec.MAX_UNPACKED_BYTES));
        // A daemon flushes after half a window.
        hold = Math.max(hold, TimeUnit.MILLISECONDS.toNanos(node.windowMillis()) / 2 + SLACK);
        node.ranks()
            .forEach(rank -> noteLoss(rank.state().info().rank(), rank.state().lostOperations()));
      } catch (IOException unreadable) {
        if (toldUnreadable.add(file)) {
          notes.accept("losses may go untold: " + file + ": " + Failures.describe(unreadable));
        }
      }
    }
  }

  private void noteLoss(int rank, long lost) {
    if (wanted.test(rank) && lost > toldLost.getOrDefault(rank, 0L)) {
      toldLost.put(rank, lost);
      notes.accept(
          "rank " + rank + ": " + Text.count(lost, "operation") + " lost before reaching the log");
    }
  }
}
