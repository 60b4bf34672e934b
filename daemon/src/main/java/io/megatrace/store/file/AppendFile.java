package io.megatrace.store.file;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.BooleanSupplier;

/**
 * An append-only file that can go on from a saved length.
 *
 * <p>What a killed writer left beyond that length is the <em>surplus</em>. It stays for as long as
 * the new bytes repeat it, so a reader that follows the file sees nothing twice and nothing vanish.
 *
 * <p>The descriptor is opened by a write and given back by {@link #close}, after which the file may
 * be written again. While it is open, a write asks nothing of the file system's metadata.
 */
public final class AppendFile implements Closeable {
  private final Path path;
  private final BooleanSupplier carryOn;
  private FileChannel channel;
  private Visibility visibility;
  private boolean unpublished;
  private long length;
  private long surplus;

  /** Goes on at {@code length}, or at the file's end if it is shorter. */
  public AppendFile(Path path, long length) throws IOException {
    this(path, length, () -> false);
  }

  /** The same; a file that is found cut short goes on at its end if {@code carryOn} says so. */
  public AppendFile(Path path, long length, BooleanSupplier carryOn) throws IOException {
    long size = AtomicFiles.sizeOrZero(path);
    this.path = path;
    this.carryOn = carryOn;
    this.length = Math.min(length, size);
    this.surplus = size - this.length;
  }

  /** Checks that the file had kept a saved length when this was made. */
  public void requireAtLeast(long saved) throws ShortenedFileException {
    if (length < saved && keepsBytes(path) && !carryOn.getAsBoolean()) {
      throw new ShortenedFileException(path);
    }
  }

  /** A device such as {@code /dev/null} is always empty. */
  private static boolean keepsBytes(Path path) {
    return Files.isRegularFile(path) || Files.notExists(path);
  }

  /** Where it is. */
  public Path path() {
    return path;
  }

  /** The bytes written so far, without the surplus. */
  public long length() {
    return length;
  }

  /** Whether bytes of an earlier writer lie ahead. */
  public boolean hasSurplus() {
    return surplus > 0;
  }

  /** Whether it holds a descriptor. */
  public boolean isOpen() {
    return channel != null;
  }

  /** Shows what was written to readers on other machines, as closing would. */
  public void publish() throws IOException {
    if (channel != null && unpublished) {
      visibility = visibility == null ? Visibility.of(path) : visibility;
      visibility.publish(channel);
      unpublished = false;
    }
  }

  /**
   * Whether the file of this name is as it was left. If not, the next write opens that one.
   *
   * @throws ShortenedFileException if it was deleted or cut short
   */
  public boolean intact() throws IOException {
    long size = AtomicFiles.sizeOrZero(path);
    if (size > 0 && size == length + surplus) {
      return true;
    }
    close();
    if (size < length && keepsBytes(path)) {
      throw new ShortenedFileException(path);
    }
    return false;
  }

  /** Drops the surplus. */
  public void cut() throws IOException {
    if (surplus > 0) {
      open().truncate(length);
      surplus = 0;
    }
  }

  /**
   * Appends bytes.
   *
   * @throws ShortenedFileException if the file was cut short, or deleted while it was closed
   */
  public void write(byte[] bytes, int offset, int count) throws IOException {
    try {
      open();
      unpublished = true;
      int repeated = surplus > 0 ? skipRepeated(bytes, offset, count) : 0;
      ByteBuffer rest = ByteBuffer.wrap(bytes, offset + repeated, count - repeated);
      while (rest.hasRemaining()) {
        length += channel.write(rest, length);
      }
    } catch (FileSystemException named) {
      throw named;
    } catch (IOException unnamed) {
      throw new IOException(path + ": " + unnamed.getMessage(), unnamed);
    }
  }

  /** Leaves bytes after the end as the new surplus, for the next write to replace. */
  public void endWith(byte[] ending) throws IOException {
    write(ending, 0, ending.length);
    cut();
    surplus = Math.min(ending.length, length);
    length -= surplus;
  }

  private int skipRepeated(byte[] bytes, int offset, int count) throws IOException {
    int overlap = (int) Math.min(surplus, count);
    ByteBuffer old = ByteBuffer.allocate(overlap);
    int read = 0;
    while (old.hasRemaining() && read >= 0) {
      read = channel.read(old, length + old.position());
    }
    int differs = old.flip().mismatch(ByteBuffer.wrap(bytes, offset, overlap));
    int same = differs < 0 ? overlap : differs;
    length += same;
    surplus -= same;
    if (differs >= 0) {
      cut();
    }
    return same;
  }

  /**
   * Checks the size even if it is open: a write beyond the end would leave a hole of zeros. Reading
   * the last byte tells that without asking for the file's attributes.
   */
  private FileChannel open() throws IOException {
    boolean wasClosed = channel == null;
    if (wasClosed) {
      channel = NewFiles.open(path, READ, WRITE);
    } else if (length > 0 && channel.read(ByteBuffer.allocate(1), length - 1) > 0) {
      return channel;
    }
    long size = channel.size();
    boolean shortened = size < length && keepsBytes(path);
    if (shortened && !carryOn.getAsBoolean()) {
      close();
      throw new ShortenedFileException(path);
    }
    if (shortened || (wasClosed && size != length + surplus)) {
      // Someone else has written to the file. Its end is the only safe place.
      length = size;
      surplus = 0;
    }
    return channel;
  }

  @Override
  public void close() throws IOException {
    FileChannel open = channel;
    channel = null;
    if (open != null) {
      open.close();
    }
  }
}
