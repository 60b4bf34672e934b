package io.megatrace.cli;

import io.megatrace.queue.QueueSurvey;
import io.megatrace.queue.QueueSurvey.Queued;
import io.megatrace.source.Sources;
import io.megatrace.source.StoredRun;
import io.megatrace.state.NodeState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Waits until a job that has just ended is in its log directory. */
final class EndedJob {
  private static final Duration PATIENCE = Duration.ofMinutes(1);
  private static final Duration RETRY_DAEMON = Duration.ofSeconds(2);
  private static final Duration LONGEST_WINDOW = Duration.ofSeconds(10);
  private static final long POLL_MILLIS = 100;

  private final Path logs;
  private final long started;
  private final String launch;
  private final Consumer<String> messages;

  /** For the job that began at this time, in Unix nanoseconds, with this MEGATRACE_LAUNCH. */
  EndedJob(Path logs, long started, String launch, Consumer<String> messages) {
    this.launch = launch;
    this.logs = logs.toAbsolutePath().normalize();
    this.started = started;
    this.messages = messages;
  }

  /** The job's run, or empty, after a message, if it has none. */
  Optional<StoredRun> awaitLogs() throws IOException, InterruptedException {
    if (!drain()) {
      return Optional.empty();
    }
    Optional<StoredRun> run = Sources.launched(logs, started, launch);
    long deadline = System.nanoTime() + run.map(EndedJob::grace).orElse(0L);
    while (run.filter(EndedJob::running).isPresent() && System.nanoTime() - deadline < 0) {
      Thread.sleep(5 * POLL_MILLIS);
      run = drain() ? Sources.launched(logs, started, launch) : run;
    }
    if (run.isEmpty()) {
      messages.accept("no NCCL call was recorded. If the job made any, try: megatrace doctor");
    } else if (running(run.get())) {
      messages.accept("some ranks have not been seen to end, so the verdict may change");
    }
    return run;
  }

  private boolean drain() throws IOException, InterruptedException {
    for (Path directory : QueueSurvey.candidates()) {
      if (Files.isReadable(directory) && !drain(directory)) {
        messages.accept(
            "records are still queued. Once "
                + logs
                + " can be written, run: megatrace-daemon --once --queue-dir "
                + directory);
        return false;
      }
    }
    return true;
  }

  /** Where no daemon serves the directory, or it has died with the job, this process does. */
  private boolean drain(Path directory) throws IOException, InterruptedException {
    long began = System.nanoTime();
    long triedAt = began - RETRY_DAEMON.toNanos();
    for (List<Queued> left = left(directory); !left.isEmpty(); left = left(directory)) {
      long now = System.nanoTime();
      boolean refused = left.stream().allMatch(queued -> !queued.trouble().isEmpty());
      if (now - began > (refused ? 2 * RETRY_DAEMON.toNanos() : PATIENCE.toNanos())) {
        return false;
      } else if (now - triedAt < RETRY_DAEMON.toNanos()) {
        Thread.sleep(POLL_MILLIS);
      } else if (serveOnce(directory, left)) {
        triedAt = System.nanoTime();
      } else {
        return left(directory).isEmpty();
      }
    }
    return true;
  }

  /** Only these queues and their like, since this process has the job's limits. */
  private static boolean serveOnce(Path directory, List<Queued> left) {
    boolean served = true;
    for (int heritage : left.stream().map(Queued::heritage).distinct().toList()) {
      served &=
          Megatrace.commandLine()
                  .execute("daemon", "--once", "--queue-dir=" + directory, "--heritage=" + heritage)
              == 0;
    }
    return served;
  }

  private List<Queued> left(Path directory) throws IOException {
    return !Files.isDirectory(directory)
        ? List.of()
        : QueueSurvey.queues(directory).stream()
            .filter(queued -> !queued.alive() && queued.logPath().equals(logs))
            .toList();
  }

  /** Other nodes need a window to write their ranks' ends. */
  private static long grace(StoredRun run) {
    long window = run.states().nodes().stream().mapToLong(NodeState::windowMillis).max().orElse(0);
    return Duration.ofMillis(Math.min(window, LONGEST_WINDOW.toMillis())).plusSeconds(1).toNanos();
  }

  private static boolean running(StoredRun run) {
    return run.states().nodes().stream()
        .flatMap(node -> node.ranks().stream())
        .anyMatch(rank -> rank.state().end().isEmpty());
  }
}
