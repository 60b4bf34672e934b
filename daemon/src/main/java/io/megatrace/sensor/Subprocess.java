package io.megatrace.sensor;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs another program under a deadline, which holds even if that program cannot be killed. */
public final class Subprocess {
  private static final int MAX_OUTPUT_BYTES = 16 << 20;

  /** What a program printed, and its exit status. */
  public record Printed(int status, String out, String err) {}

  private Subprocess() {}

  /**
   * Runs it to its end.
   *
   * @throws IOException if it cannot be started, or does not end in time; the message says which
   */
  public static Printed run(List<String> command, Duration limit)
      throws IOException, InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    Process process = new ProcessBuilder(command).redirectInput(new File("/dev/null")).start();
    try {
      Future<String> out = collect(process.getInputStream());
      Future<String> err = collect(process.getErrorStream());
      String printed = out.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      String complaints = err.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      if (!process.waitFor(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
        throw new TimeoutException();
      }
      return new Printed(process.exitValue(), printed, complaints);
    } catch (TimeoutException late) {
      throw new IOException("it did not answer within " + limit.toSeconds() + " s", late);
    } catch (ExecutionException failure) {
      throw new IOException("its output cannot be read", failure);
    } finally {
      // Process.destroy would also close the streams, and wait for their readers to do so.
      process.toHandle().destroyForcibly();
    }
  }

  private static Future<String> collect(InputStream stream) {
    FutureTask<String> text =
        new FutureTask<>(
            () -> {
              try (stream) {
                return new String(stream.readNBytes(MAX_OUTPUT_BYTES), StandardCharsets.UTF_8);
              }
            });
    Thread reader = new Thread(text, "program output");
    reader.setDaemon(true);
    reader.start();
    return text;
  }
}
