package io.megatrace.textlog;

import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.megatrace.store.file.Failures;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.Arrays;

/**
 * Keeps parsed lines, so that text is read once however many passes follow. Past a budget they go
 * to a temporary file, which has no name and vanishes with the process.
 */
final class Spool {
  /** Some stored bytes. Any thread may read them. */
  interface Chunk {
    byte[] read() throws IOException;
  }

  /** The temporary file failed, which is no fault of the log being read. */
  static final class Failure extends IOException {
    private static final long serialVersionUID = 1;

    Failure(IOException cause) {
      super(
          "cannot write a temporary file in "
              + System.getProperty("java.io.tmpdir")
              + ": "
              + Failures.describe(cause)
              + "; choose another place with MEGATRACE_JAVA_OPTS=-Djava.io.tmpdir=DIR",
          cause);
    }
  }

  private long memoryLeft;
  private FileChannel file;
  private long fileSize;

  Spool(long memoryBudget) {
    memoryLeft = memoryBudget;
  }

  Chunk store(byte[] bytes, int length) throws Failure {
    if (length <= memoryLeft) {
      memoryLeft -= length;
      byte[] copy = Arrays.copyOf(bytes, length);
      return () -> copy;
    }
    long position = fileSize;
    try {
      append(ByteBuffer.wrap(bytes, 0, length));
    } catch (IOException e) {
      throw new Failure(e);
    }
    return () -> load(position, length);
  }

  private void append(ByteBuffer bytes) throws IOException {
    if (file == null) {
      file =
          FileChannel.open(Files.createTempFile("megatrace", null), READ, WRITE, DELETE_ON_CLOSE);
    }
    while (bytes.hasRemaining()) {
      fileSize += file.write(bytes, fileSize);
    }
  }

  private byte[] load(long position, int length) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(length);
    while (bytes.hasRemaining()) {
      if (file.read(bytes, position + bytes.position()) < 0) {
        throw new EOFException("the temporary file was cut short");
      }
    }
    return bytes.array();
  }
}
