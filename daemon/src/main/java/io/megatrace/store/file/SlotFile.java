package io.megatrace.store.file;

import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * A file whose content is replaced again and again without a change to its folder, which on a
 * shared file system is the expensive part. Two slots are written in turn, so a kill or a reader in
 * the middle of a write finds the other one whole.
 *
 * <pre>
 * file  "MTSLOTS" 1 size-of-a-slot:4 slot slot
 * slot  number:8 length:4 crc32c:4 content
 * </pre>
 */
public final class SlotFile implements Closeable {
  private static final byte[] MAGIC = {'M', 'T', 'S', 'L', 'O', 'T', 'S', 1};
  private static final int FILE_HEADER = MAGIC.length + Integer.BYTES;
  private static final int SLOT_HEADER = Long.BYTES + 2 * Integer.BYTES;
  private static final int SPARE_BYTES = 16 << 10;

  /** A reader starts again if the writer has been through both slots meanwhile. */
  private static final int ATTEMPTS = 5;

  private record Slot(long number, int length, int checksum, long start) {}

  private final Path path;
  private FileChannel channel;
  private Visibility visibility;
  private int slotBytes;
  private long number;
  private long size;

  /** The first write replaces whatever is there. */
  public SlotFile(Path path) {
    this.path = path;
  }

  /**
   * The newest whole content. A file without slots is its own content.
   *
   * @throws IOException also if that is larger than {@code maxBytes}
   */
  public static byte[] read(Path path, int maxBytes) throws IOException {
    if (!Files.isRegularFile(path) && Files.exists(path)) {
      throw new IOException("it is not a plain file");
    }
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      try (FileChannel file = FileChannel.open(path)) {
        byte[] header = bytesAt(file, 0, FILE_HEADER);
        if (header.length < FILE_HEADER
            || !Arrays.equals(header, 0, MAGIC.length, MAGIC, 0, MAGIC.length)) {
          return bytesAt(file, 0, atMost(maxBytes, file.size()));
        }
        for (Slot slot : slots(file, ByteBuffer.wrap(header).getInt(MAGIC.length))) {
          byte[] content = bytesAt(file, slot.start(), atMost(maxBytes, slot.length()));
          if (checksum(slot.number(), content) == slot.checksum()) {
            return content;
          }
        }
      }
    }
    throw new DamagedFileException("it is damaged: neither of its slots passes its checksum");
  }

  /** Replaces the content. After a failure or a {@link #close}, that makes the file anew. */
  public void write(byte[] content) throws IOException {
    try {
      if (channel != null && SLOT_HEADER + content.length <= slotBytes) {
        writeSlot(content);
      } else {
        create(content);
      }
    } catch (IOException failure) {
      close();
      throw failure instanceof FileSystemException
          ? failure
          : new IOException(path + ": " + failure.getMessage(), failure);
    }
  }

  /** Replaces the file with one that holds just this content, since no more will come. */
  public void finish(byte[] content) throws IOException {
    close();
    AtomicFiles.replace(path, content);
  }

  /** Whether the file that it writes to still has its name and size. */
  public boolean intact() throws IOException {
    return channel != null && AtomicFiles.sizeOrZero(path) == size;
  }

  @Override
  public void close() throws IOException {
    FileChannel open = channel;
    channel = null;
    if (open != null) {
      open.close();
    }
  }

  private void create(byte[] content) throws IOException {
    close();
    Path draft = AtomicFiles.draftOf(path);
    channel = NewFiles.open(draft, TRUNCATE_EXISTING, WRITE);
    visibility = visibility == null ? Visibility.of(draft) : visibility;
    slotBytes = SLOT_HEADER + 2 * content.length + SPARE_BYTES;
    number = 0;
    size = 0;
    writeAt(0, ByteBuffer.allocate(FILE_HEADER).put(MAGIC).putInt(slotBytes));
    writeSlot(content);
    AtomicFiles.rename(draft, path);
  }

  private void writeSlot(byte[] content) throws IOException {
    ByteBuffer slot = ByteBuffer.allocate(SLOT_HEADER + content.length);
    slot.putLong(number).putInt(content.length).putInt(checksum(number, content)).put(content);
    writeAt(FILE_HEADER + number % 2 * slotBytes, slot);
    visibility.publish(channel);
    number++;
  }

  private void writeAt(long position, ByteBuffer bytes) throws IOException {
    for (bytes.flip(); bytes.hasRemaining(); ) {
      channel.write(bytes, position + bytes.position());
    }
    size = Math.max(size, position + bytes.limit());
  }

  /** The newer first. */
  private static List<Slot> slots(FileChannel file, int slotBytes) throws IOException {
    List<Slot> slots = new ArrayList<>();
    for (long start : new long[] {FILE_HEADER, FILE_HEADER + Integer.toUnsignedLong(slotBytes)}) {
      ByteBuffer header = ByteBuffer.wrap(bytesAt(file, start, SLOT_HEADER));
      if (header.remaining() == SLOT_HEADER) {
        slots.add(
            new Slot(header.getLong(), header.getInt(), header.getInt(), start + SLOT_HEADER));
      }
    }
    slots.removeIf(slot -> slot.length() < 0 || slot.length() > slotBytes);
    slots.sort(Comparator.comparingLong(Slot::number).reversed());
    return slots;
  }

  private static int atMost(int maxBytes, long length) throws IOException {
    if (length > maxBytes) {
      throw new DamagedFileException("it is larger than " + (maxBytes >> 20) + " MiB");
    }
    return (int) length;
  }

  /** Fewer at the file's end. */
  private static byte[] bytesAt(FileChannel file, long position, int count) throws IOException {
    byte[] bytes = new byte[count];
    int read = Channels.newInputStream(file.position(position)).readNBytes(bytes, 0, count);
    return read == count ? bytes : Arrays.copyOf(bytes, read);
  }

  private static int checksum(long number, byte[] content) {
    CRC32C crc = new CRC32C();
    crc.update(ByteBuffer.allocate(Long.BYTES).putLong(number).flip());
    crc.update(content);
    return (int) crc.getValue();
  }
}
