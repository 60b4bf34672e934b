package io.megatrace.sensor;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Runs another program under a deadline, which holds even if that program cannot be killed. It runs
 * under {@code timeout}, which ends it and its children even if the daemon is dead by then.
 */
public final class Subprocess {
  private static final int MAX_OUTPUT_BYTES = 16 << 20;

  /** The statuses by which {@code timeout} says that it could not start the program. */
  private static final int NOT_EXECUTABLE = 126;

  private static final int NOT_FOUND = 127;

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
    List<String> guarded = new ArrayList<>(List.of("timeout", "-k1", limit.toSeconds() + 2 + "s"));
    guarded.addAll(command);
    Process process = new ProcessBuilder(guarded).redirectInput(new File("/dev/null")).start();
    try {
      Future<String> out = collect(process.getInputStream());
      Future<String> err = collect(process.getErrorStream());
      String printed = out.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      String complaints = err.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      if (!process.waitFor(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
        throw new TimeoutException();
      }
      if (complaints.startsWith("timeout: ")
          && (process.exitValue() == NOT_FOUND || process.exitValue() == NOT_EXECUTABLE)) {
        String cause = complaints.substring(complaints.lastIndexOf(':') + 1).strip();
        throw new IOException(command.get(0) + " cannot be run: " + cause);
      }
      return new Printed(process.exitValue(), printed, complaints);
    } catch (TimeoutException late) {
      throw new IOException("it did not answer within " + limit.toSeconds() + " s", late);
    } catch (ExecutionException failure) {
      throw new IOException("its output cannot be read", failure);
    } finally {
      // timeout passes SIGTERM on, and then SIGKILL. Process.destroy would also close the streams,
      // and wait for their readers to do so.
      process.toHandle().destroy();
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
