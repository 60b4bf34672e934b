package io.megatrace.textlog;

import io.megatrace.text.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.DoubleConsumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the files that hold calls, whatever their names, and sorts their lines by rank. */
final class LogFiles {
  private static final int MAX_DEPTH = 3;

  /** How much of a file is searched for a first call, unless it is named like a log. */
  private static final long FOREIGN_BYTES = 1 << 20;

  private static final Pattern RANK_LOG_NAME = Pattern.compile("(rank_\\d+|_\\d+_\\d+)\\.log");

  private final Spool spool;
  private final DoubleConsumer progress;
  private final List<String> notes;
  private final Map<Integer, RankLog> logs = new TreeMap<>();
  private final LineParser parser = new LineParser();
  private String firstArchive;
  private int filesTried;
  private long bytesInAll;
  private long bytesRead;

  LogFiles(Spool spool, DoubleConsumer progress, List<String> notes) {
    this.spool = spool;
    this.progress = progress;
    this.notes = notes;
  }

  /** Reads one file or a directory's; subdirectories only if no call is found above them. */
  List<RankLog> read(Path path) throws IOException {
    List<Path> level = Files.isDirectory(path) ? list(path) : List.of(path);
    for (int depth = 0; depth < MAX_DEPTH && logs.isEmpty(); depth++) {
      readAll(level.stream().filter(Files::isRegularFile).toList());
      level.forEach(this::checkLink);
      level = logs.isEmpty() ? children(level) : List.of();
    }
    if (logs.isEmpty()) {
      throw new IOException(path + ": " + whyNothing(!level.isEmpty()));
    }
    logs.values().forEach(RankLog::sortParts);
    return new ArrayList<>(logs.values());
  }

  private String whyNothing(boolean deeper) {
    if (!notes.isEmpty()) {
      return "no log could be read. " + notes.get(0);
    }
    if (firstArchive != null) {
      return "no log could be read. " + firstArchive;
    }
    if (filesTried == 0) {
      return deeper
          ? "it holds no log files, down to two levels of subdirectories"
          : "the directory is empty: it holds no log files";
    }
    return "no logged call in "
        + (filesTried == 1 ? "1 file" : filesTried + " files")
        + "; expected lines such as \"[1755877674.248008482] [Rank 0] Fun AllReduce Data 8\"";
  }

  private static List<Path> list(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.sorted().toList();
    } catch (IOException e) {
      throw new IOException("cannot list " + directory + ": " + reason(e), e);
    } catch (UncheckedIOException e) {
      throw new IOException("cannot list " + directory + ": " + reason(e.getCause()), e);
    }
  }

  private List<Path> children(List<Path> level) {
    List<Path> children = new ArrayList<>();
    for (Path entry : level) {
      try {
        if (Files.isDirectory(entry)) {
          children.addAll(list(entry));
        }
      } catch (IOException e) {
        notes.add(e.getMessage());
      }
    }
    return children;
  }

  private void checkLink(Path entry) {
    boolean wanted = logs.isEmpty() || namedLikeLog(entry);
    if (wanted && Files.isSymbolicLink(entry) && !Files.exists(entry)) {
      notes.add(entry + " is a link to a file that is missing; copy logs with cp -L.");
    }
  }

  private static boolean namedLikeLog(Path file) {
    return file.getFileName().toString().contains(".log");
  }

  private void readAll(List<Path> files) throws IOException {
    bytesInAll = Math.max(1, files.stream().mapToLong(file -> file.toFile().length()).sum());
    bytesRead = 0;
    for (Path file : files) {
      filesTried++;
      Map<Integer, PartWriter> writers = new HashMap<>();
      try (TextFile text = TextFile.open(file, this::advance)) {
        readLines(text, file, writers);
      } catch (Spool.Failure e) {
        throw e;
      } catch (IOException e) {
        failed(file, e, writers);
      }
      for (PartWriter writer : writers.values()) {
        writer.close();
      }
      if (writers.values().stream().anyMatch(PartWriter::disordered)) {
        notes.add(
            file
                + " goes back in time more than "
                + PartWriter.MAX_PARTS
                + " times, so its calls may be out of order or counted twice.");
      }
    }
  }

  private void failed(Path file, IOException cause, Map<Integer, PartWriter> writers)
      throws IOException {
    String name = file.getFileName().toString();
    boolean ours = !writers.isEmpty() || RANK_LOG_NAME.matcher(name).find();
    if (cause instanceof RankLog.TooManyLanes || ours && cause instanceof TextFile.LineTooLong) {
      throw new IOException(file + ": " + cause.getMessage(), cause);
    }
    if (!writers.isEmpty()) {
      writers.values().forEach(PartWriter::tear);
      notes.add(file + " is damaged (" + reason(cause) + "); the lines before that were read.");
      return;
    }
    String leftOut = file + " was left out: " + reason(cause) + ".";
    if (namedLikeLog(file) || cause instanceof AccessDeniedException) {
      notes.add(leftOut);
    } else if (cause instanceof TextFile.Packed && firstArchive == null) {
      firstArchive = leftOut;
    }
  }

  private void readLines(TextFile text, Path file, Map<Integer, PartWriter> writers)
      throws IOException {
    String name = file.getFileName().toString();
    long patience = namedLikeLog(file) ? Long.MAX_VALUE : FOREIGN_BYTES;
    long unread = 0;
    long firstUnread = 0;
    PartWriter writer = null;
    int rank = -1;
    while (patience > 0 && text.next()) {
      if (parser.parse(text.bytes, text.from, text.to)) {
        if (parser.rank != rank) {
          rank = parser.rank;
          writer = writerFor(rank, name, writers);
        }
        writer.add(parser, text.terminated);
        continue;
      }
      if (parser.resemblesCall && text.terminated && unread++ == 0) {
        firstUnread = text.line();
      }
      if (writer == null) {
        patience -= text.to - text.from + 1;
      } else if (!text.terminated) {
        writer.tear();
      }
    }
    if (unread > 0) {
      notes.add(
          file
              + " has "
              + Text.count(unread, "line")
              + " with a call that could not be read, from line "
              + firstUnread
              + " on.");
    }
  }

  private PartWriter writerFor(int rank, String name, Map<Integer, PartWriter> writers) {
    return writers.computeIfAbsent(
        rank, key -> new PartWriter(logs.computeIfAbsent(key, RankLog::new), spool, name));
  }

  private void advance(long bytes) {
    bytesRead += bytes;
    progress.accept(Math.min(1, (double) bytesRead / bytesInAll));
  }

  private static String reason(IOException e) {
    if (e instanceof AccessDeniedException) {
      return "permission denied";
    }
    if (e instanceof NoSuchFileException) {
      return "it no longer exists";
    }
    return e.getMessage() == null ? "it ends too soon" : e.getMessage();
  }
}
