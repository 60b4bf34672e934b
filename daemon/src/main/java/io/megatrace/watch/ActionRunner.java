package io.megatrace.watch;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Runs the operator's command for each hang, off the watching thread. */
public final class ActionRunner {
  /** A command that runs for longer is killed, so that stuck ones cannot hold up the rest. */
  public static final Duration TIME_LIMIT = Duration.ofMinutes(10);

  private static final int MAX_RUNNING = 16;
  private static final int MAX_QUEUED = 1024;

  /** The watcher's own output stays nothing but findings, so the command's goes to stderr. */
  private static final String WRAPPER = "exec /bin/sh -c \"$1\" >&2";

  private final String command;
  private final Duration timeLimit;
  private final Consumer<String> problems;
  private final ThreadPoolExecutor pool =
      new ThreadPoolExecutor(
          MAX_RUNNING,
          MAX_RUNNING,
          0,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(MAX_QUEUED),
          ActionRunner::daemonThread);

  /** {@code command} is a shell line. {@code problems} is called from other threads. */
  public ActionRunner(String command, Duration timeLimit, Consumer<String> problems) {
    this.command = command;
    this.timeLimit = timeLimit;
    this.problems = problems;
  }

  /** Starts the command with {@code json} and a newline as its input. Never blocks. */
  public void submit(String json) {
    try {
      pool.execute(() -> run((json + "\n").getBytes(StandardCharsets.UTF_8)));
    } catch (RejectedExecutionException e) {
      problems.accept("the --exec command was skipped: " + MAX_QUEUED + " are waiting already");
    }
  }

  /** Waits for every command that was submitted. */
  public void finish() throws InterruptedException {
    pool.shutdown();
    pool.awaitTermination(Long.MAX_VALUE, TimeUnit.NANOSECONDS);
  }

  private void run(byte[] input) {
    try {
      Process process =
          new ProcessBuilder("/bin/sh", "-c", WRAPPER, "megatrace", command)
              .redirectOutput(Redirect.DISCARD)
              .redirectError(Redirect.INHERIT)
              .start();
      // A large finding fills the pipe of a command that never reads it.
      daemonThread(() -> feed(process, input)).start();
      if (!process.waitFor(timeLimit.toMillis(), TimeUnit.MILLISECONDS)) {
        var children = process.descendants().toList();
        process.toHandle().destroyForcibly();
        children.forEach(ProcessHandle::destroyForcibly);
        problems.accept("the --exec command was killed after " + timeLimit.toSeconds() + " s");
      } else if (process.exitValue() != 0) {
        problems.accept("the --exec command failed with status " + process.exitValue());
      }
    } catch (IOException e) {
      problems.accept("the --exec command could not start: " + e.getMessage());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static void feed(Process process, byte[] input) {
    try (OutputStream stdin = process.getOutputStream()) {
      stdin.write(input);
    } catch (IOException e) {
      // The command is free to ignore its input.
    }
  }

  private static Thread daemonThread(Runnable work) {
    Thread thread = new Thread(work, "megatrace-exec");
    thread.setDaemon(true);
    return thread;
  }
}
