package io.megatrace.queue;

import io.megatrace.record.ControlLayout;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import net.openhft.chronicle.core.io.IOTools;

/**
 * A queue's control file, open and mapped. Its writer holds a lock on it for as long as it lives.
 */
final class ControlFile implements Closeable {
  static final String NAME = "control";
  private static final int SMALLEST_SEGMENT = 64 << 10;
  private static final int LARGEST_SEGMENT = 4 << 20;

  private final Path path;
  private final Object inode;
  private final FileChannel channel;
  private final MappedByteBuffer memory;
  private final ControlLayout layout;

  private ControlFile(Path path, Object inode, FileChannel channel) throws IOException {
    this.path = path;
    this.inode = inode;
    this.channel = channel;
    checkFormat();
    memory = channel.map(FileChannel.MapMode.READ_WRITE, 0, ControlLayout.SIZE);
    layout = new ControlLayout(memory);
    int segment = layout.segmentSize();
    if (Integer.bitCount(segment) != 1
        || segment < SMALLEST_SEGMENT
        || segment > LARGEST_SEGMENT
        || layout.ringSegments() < 1) {
      IOTools.clean(memory);
      throw new QueueException(path + " gives an impossible ring size");
    }
  }

  static ControlFile open(Path queue) throws IOException {
    Ownership.checkTree(queue, 2);
    Path path = queue.resolve(NAME);
    if (Files.isDirectory(path)) {
      throw new QueueException(path + " is not a control file");
    }
    Object inode = inodeOf(path);
    FileChannel channel =
        FileChannel.open(
            path, StandardOpenOption.READ, StandardOpenOption.WRITE, LinkOption.NOFOLLOW_LINKS);
    try {
      return new ControlFile(path, inode, channel);
    } catch (IOException | RuntimeException e) {
      channel.close();
      throw e;
    }
  }

  /** Whether the queue's writer lives, whatever its format. */
  static boolean hasWriter(Path queue) {
    Path path = queue.resolve(NAME);
    if (!Files.isDirectory(queue, LinkOption.NOFOLLOW_LINKS)
        || !Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS)) {
      return false;
    }
    try (FileChannel channel = FileChannel.open(path, LinkOption.NOFOLLOW_LINKS)) {
      return isLocked(channel);
    } catch (IOException e) {
      return false;
    }
  }

  ControlLayout layout() {
    return layout;
  }

  boolean hasWriter() {
    return isLocked(channel);
  }

  /** Whether the queue was deleted and its writer has made it anew. */
  boolean replaced() {
    try {
      return !inodeOf(path).equals(inode);
    } catch (IOException gone) {
      return false;
    }
  }

  @Override
  public void close() throws IOException {
    try (channel) {
      IOTools.clean(memory);
    }
  }

  private void checkFormat() throws IOException {
    ByteBuffer preamble = ByteBuffer.allocate(ControlLayout.PREAMBLE);
    channel.read(preamble, 0);
    int version = ControlLayout.versionOf(preamble.clear());
    if (version > ControlLayout.VERSION) {
      throw new QueueException(
          "it has queue format "
              + version
              + ", newer than this release's "
              + ControlLayout.VERSION
              + "; upgrade the daemon");
    }
    if (version < 1 || channel.size() < ControlLayout.SIZE) {
      throw new QueueException(path + " is not a control file");
    }
  }

  private static boolean isLocked(FileChannel channel) {
    try (FileLock lock = channel.tryLock(0, 1, true)) {
      return lock == null;
    } catch (IOException | OverlappingFileLockException e) {
      return true; // a queue is never given up on a doubt
    }
  }

  private static Object inodeOf(Path path) throws IOException {
    return Files.readAttributes(path, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS)
        .fileKey();
  }
}
