package io.megatrace.service;

import io.megatrace.output.Output;
import io.megatrace.store.file.AppendFile;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.NewFiles;
import io.megatrace.text.PathNames;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** The files of one live output of one rank, with their lengths for the checkpoint. */
final class OutputFiles implements Output.Files, Closeable {
  private static final int BUFFER_BYTES = 32 << 10;
  private static final int MAX_OPEN = 4096;
  private static final int REMEMBERED_CLOSED = 256;

  private final Map<String, Stream> open = new LinkedHashMap<>();
  private final Map<String, Long> closed = new LinkedHashMap<>();

  /** Files that have lost saved bytes. They get no ending before their new length is saved. */
  private final Set<String> shortened = new HashSet<>();

  private final BooleanSupplier carryOn;
  private Map<String, Long> flushed = Map.of();
  private boolean muted;

  /**
   * Cuts each file back to its saved length.
   *
   * @param carryOn whether a file that is later found cut short goes on at its end
   */
  OutputFiles(Map<String, Long> lengths, BooleanSupplier carryOn) throws IOException {
    this.carryOn = carryOn;
    for (Map.Entry<String, Long> saved : lengths.entrySet()) {
      try (AppendFile file = new AppendFile(Path.of(saved.getKey()), saved.getValue())) {
        file.cut();
        closed.put(saved.getKey(), file.length());
        if (file.length() < saved.getValue()) {
          shortened.add(saved.getKey());
        }
      }
    }
  }

  /** While muted, all bytes are thrown away. */
  void mute(boolean on) {
    muted = on;
  }

  @Override
  public OutputStream open(Path file) throws IOException {
    String name = file.toAbsolutePath().toString();
    if (open.containsKey(name)) {
      return open.get(name);
    }
    if (PathNames.garbled(name)) {
      throw new IOException("the path is not valid UTF-8: " + name);
    }
    if (open.size() == MAX_OPEN) {
      throw new IOException("it has more than " + MAX_OPEN + " files open");
    }
    Long known = closed.remove(name);
    long length = known != null ? known : muted ? AtomicFiles.sizeOrZero(file) : 0;
    AppendFile target = new AppendFile(Path.of(name), length, carryOn);
    target.requireAtLeast(flushed.getOrDefault(name, 0L));
    Stream stream = new Stream(name, target);
    open.put(name, stream);
    return stream;
  }

  @Override
  public boolean resumed(Path file) {
    String name = file.toAbsolutePath().toString();
    return open.containsKey(name) ? open.get(name).resumed : closed.getOrDefault(name, 0L) > 0;
  }

  @Override
  public void setEnding(Path file, byte[] ending) throws IOException {
    Stream stream = open.get(file.toAbsolutePath().toString());
    if (stream == null) {
      throw new IOException(file + " is not open");
    }
    stream.ending = ending.clone();
    stream.changed = true;
  }

  /** Writes every buffer, and returns each file's length. */
  Map<String, Long> flush() throws IOException {
    while (closed.size() > REMEMBERED_CLOSED) {
      closed.remove(closed.keySet().iterator().next());
    }
    Map<String, Long> lengths = new LinkedHashMap<>(closed);
    for (Stream stream : open.values()) {
      if (stream.size > 0 || !shortened.contains(stream.name)) {
        stream.drain();
      }
      lengths.put(stream.name, stream.file.length());
    }
    shortened.clear();
    flushed = lengths;
    return lengths;
  }

  /** Gives back the descriptors. What was not flushed is dropped. */
  @Override
  public void close() throws IOException {
    for (Stream stream : List.copyOf(open.values())) {
      stream.file.close();
    }
  }

  private final class Stream extends OutputStream {
    private final String name;
    private final AppendFile file;
    private final boolean resumed;
    private byte[] buffer = new byte[0];
    private byte[] ending = new byte[0];
    private int size;
    private boolean changed = true;

    Stream(String name, AppendFile file) {
      this.name = name;
      this.file = file;
      resumed = file.length() > 0;
    }

    @Override
    public void write(int value) throws IOException {
      if (!muted) {
        makeRoom(1);
        buffer[size++] = (byte) value;
      }
    }

    /** One call's bytes reach the disk together, so a compressed frame is never seen in part. */
    @Override
    public void write(byte[] bytes, int offset, int count) throws IOException {
      Objects.checkFromIndexSize(offset, count, bytes.length);
      if (muted) {
        return;
      }
      if (count > BUFFER_BYTES) {
        spill();
        append(bytes, offset, count);
      } else {
        makeRoom(count);
        System.arraycopy(bytes, offset, buffer, size, count);
        size += count;
      }
    }

    @Override
    public void close() throws IOException {
      if (open.remove(name, this)) {
        if (!muted) {
          drain();
        }
        closed.put(name, file.length());
      }
    }

    private void makeRoom(int count) throws IOException {
      if (size + count > BUFFER_BYTES) {
        spill();
      }
      if (size + count > buffer.length) {
        buffer = Arrays.copyOf(buffer, Math.min(BUFFER_BYTES, 2 * (size + count)));
      }
    }

    private void drain() throws IOException {
      try (file) {
        if (size > 0 || changed) {
          spill();
        }
      }
    }

    private void spill() throws IOException {
      append(buffer, 0, size);
      size = 0;
    }

    private void append(byte[] bytes, int offset, int count) throws IOException {
      NewFiles.folders(file.path().getParent());
      file.cut();
      file.write(bytes, offset, count);
      file.endWith(ending);
      changed = false;
    }
  }
}
