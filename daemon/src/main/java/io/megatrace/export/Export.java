package io.megatrace.export;

import io.megatrace.codec.NewerFormatException;
import io.megatrace.event.Recording;
import io.megatrace.output.Output;
import io.megatrace.store.file.Failures;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Writes stored ranks through an {@link Output}. */
public final class Export {
  private static final int BUFFER = 1 << 16;

  /** After this many ranks have failed, the fault is the disk's and not a file's. */
  private static final int MAX_FAILURES = 16;

  private final Output output;
  private final Path target;
  private final Set<Path> written = new ConcurrentSkipListSet<>();

  /** Writes at or under {@code target}, replacing files that are already there. */
  public Export(Output output, Path target) {
    this.output = output;
    this.target = target;
  }

  /** The files opened so far, in order of their names. */
  public List<Path> files() {
    return List.copyOf(written);
  }

  /**
   * Exports every rank, going on after one that cannot be written.
   *
   * @param parallel whether the output may write several ranks at once
   * @param problems hears each different problem once
   * @return whether all could be written, however much of the history was damaged
   */
  public boolean writeAll(Recording recording, boolean parallel, Consumer<String> problems) {
    Set<String> told = ConcurrentHashMap.newKeySet();
    Consumer<String> once =
        problem -> {
          if (told.add(problem)) {
            problems.accept(problem);
          }
        };
    AtomicInteger failures = new AtomicInteger();
    // Streams with the same rank number share their files, so they stay on one thread.
    Map<Integer, List<Recording.Stream>> ranks = new TreeMap<>();
    for (Recording.Stream stream : recording.streams()) {
      ranks.computeIfAbsent(stream.info().rank(), rank -> new ArrayList<>()).add(stream);
    }
    List<List<Recording.Stream>> work = List.copyOf(ranks.values());
    (parallel ? work.parallelStream() : work.stream())
        .flatMap(List::stream)
        .filter(stream -> failures.get() < MAX_FAILURES)
        .forEach(
            stream -> {
              try {
                write(stream, once);
              } catch (IOException failure) {
                failures.incrementAndGet();
                once.accept("cannot write " + Failures.describe(failure));
              }
            });
    if (failures.get() >= MAX_FAILURES) {
      problems.accept("gave up on the remaining ranks");
    }
    return failures.get() == 0;
  }

  /**
   * Exports one rank. If its history cannot be read to the end, that goes to {@code problems} and
   * all before the damage is exported.
   *
   * @throws IOException if the output cannot be written
   */
  private void write(Recording.Stream stream, Consumer<String> problems) throws IOException {
    try (ExportedFiles files = new ExportedFiles()) {
      Output.Writer writer = output.open(stream.info(), target, files);
      replay(stream, writer, problems);
      writer.finish();
    }
  }

  /** Replays into a writer, and keeps its failures apart from the reader's. */
  public static void replay(
      Recording.Stream stream, Output.Writer writer, Consumer<String> problems) throws IOException {
    try {
      stream.replay(
          event -> {
            try {
              writer.accept(event);
            } catch (IOException failure) {
              throw new Unwritable(failure);
            }
          },
          problems);
    } catch (Unwritable unwritable) {
      throw unwritable.getCause();
    } catch (NewerFormatException refused) {
      throw new UncheckedIOException(refused);
    } catch (IOException unreadable) {
      problems.accept(
          "rank " + stream.info().rank() + " is incomplete: " + Failures.describe(unreadable));
    }
  }

  private static final class Unwritable extends UncheckedIOException {
    private static final long serialVersionUID = 1;

    Unwritable(IOException cause) {
      super(cause);
    }
  }

  /** One rank's files. */
  private final class ExportedFiles implements Output.Files, Closeable {
    private final Set<OutputStream> open = new HashSet<>();

    @Override
    public OutputStream open(Path file) throws IOException {
      Path parent = file.toAbsolutePath().getParent();
      if (parent != null && !Files.isDirectory(parent)) {
        Files.createDirectories(parent);
      }
      OutputStream disk =
          written.contains(file)
              ? Files.newOutputStream(file, StandardOpenOption.APPEND)
              : Files.newOutputStream(file);
      written.add(file);
      OutputStream stream =
          new BufferedOutputStream(new Named(file, disk), BUFFER) {
            @Override
            public void close() throws IOException {
              open.remove(this);
              super.close();
            }
          };
      open.add(stream);
      return stream;
    }

    @Override
    public void close() throws IOException {
      IOException first = null;
      for (OutputStream stream : new ArrayList<>(open)) {
        try {
          stream.close();
        } catch (IOException failure) {
          first = first == null ? failure : first;
        }
      }
      if (first != null) {
        throw first;
      }
    }
  }

  /** Adds the file's name to errors such as a full disk, which Java reports without it. */
  private static final class Named extends OutputStream {
    private final Path file;
    private final OutputStream out;

    Named(Path file, OutputStream out) {
      this.file = file;
      this.out = out;
    }

    @Override
    public void write(int b) throws IOException {
      write(new byte[] {(byte) b}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int count) throws IOException {
      try {
        out.write(bytes, offset, count);
      } catch (IOException failure) {
        throw new FileSystemException(file.toString(), null, failure.getMessage());
      }
    }

    @Override
    public void close() throws IOException {
      try {
        out.close();
      } catch (IOException failure) {
        throw new FileSystemException(file.toString(), null, failure.getMessage());
      }
    }
  }
}
