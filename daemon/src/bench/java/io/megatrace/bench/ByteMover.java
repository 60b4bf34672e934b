package io.megatrace.bench;

import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** The floor under any daemon: the kernel's work to read and free a queue and to write its logs. */
final class ByteMover {
  private static final ByteBuffer BUFFER = ByteBuffer.allocateDirect(128 << 10);

  private ByteMover() {}

  /**
   * The processor time to read and delete so many bytes in one folder and write some in another.
   */
  static long nanos(Path from, long read, Path to, long written) throws IOException {
    Path queue = fill(from, read);
    long before = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    try (FileChannel in = FileChannel.open(queue)) {
      while (in.position() < read) {
        in.read(BUFFER.clear());
      }
    }
    Files.delete(queue);
    Path log = fill(to, written);
    long nanos = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - before;
    Files.delete(log);
    return nanos;
  }

  private static Path fill(Path folder, long bytes) throws IOException {
    Path file = Files.createTempFile(folder, "floor", null);
    try (FileChannel out = FileChannel.open(file, WRITE)) {
      for (long left = bytes; left > 0; ) {
        left -= out.write(BUFFER.clear());
      }
    }
    return file;
  }
}
