package io.megatrace.cli;

import io.megatrace.export.Outputs;
import io.megatrace.output.Output;
import io.megatrace.queue.QueueDirectory;
import io.megatrace.queue.QueueSurvey;
import io.megatrace.sensor.Lookout;
import io.megatrace.sensor.Sensors;
import io.megatrace.service.Daemon;
import io.megatrace.service.DaemonClock;
import io.megatrace.service.Environment;
import io.megatrace.service.NodeId;
import io.megatrace.service.Queues;
import io.megatrace.service.StateListener;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code megatrace daemon}, also known as {@code megatrace-daemon}. */
@Command(
    name = "daemon",
    description = "Write the logs of this user's traced jobs on this node.",
    footer = {
      "",
      "A job starts a daemon by itself unless MEGATRACE_AUTOSTART=0. On SIGTERM it",
      "first writes what is queued. It exits 0, also if another daemon already serves",
      "the queues, and 2 if records had to stay queued.",
      "",
      "Examples:",
      "  megatrace-daemon          serve until stopped",
      "  megatrace-daemon --once   write what a killed job left, and exit"
    })
final class DaemonCommand implements Callable<Integer> {
  private static final Duration STANDBY_POLL = Duration.ofMillis(250);

  @Option(
      names = "--queue-dir",
      paramLabel = "DIR",
      description =
          "Where jobs put their queues. Default: MEGATRACE_QUEUE_DIR, else the library's own"
              + " choice.")
  private Path queueDir;

  @Option(
      names = "--idle-exit",
      paramLabel = "TIME",
      description = "Exit after this long with no job, for example 10s. Default: never.")
  private Duration idleExit;

  @Option(names = "--once", description = "Write what is queued now, and exit.")
  private boolean once;

  @Option(
      names = "--standby",
      description = "If another daemon serves the queues, wait to take over instead of exiting.")
  private boolean standby;

  @Option(
      names = "--heritage",
      hidden = true,
      description = "Serve only the jobs that would start a daemon like this one.")
  private Integer heritage;

  @Mixin private ClusterOptions cluster;

  @Override
  public Integer call() throws IOException, InterruptedException {

    CompletableFuture<Void> signalled = new CompletableFuture<>();
    CompletableFuture<Integer> status = new CompletableFuture<>();
    Thread hook = new Thread(() -> drainAndHalt(signalled, status), "drain");
    Runtime.getRuntime().addShutdownHook(hook);
    try {
      boolean served = true;
      for (Path directory : directories()) {
        served &= takeAndServe(directory.toAbsolutePath(), signalled);
      }
      status.complete(served ? 0 : Errors.STATUS);
    } finally {
      status.complete(Errors.STATUS);
      if (!signalled.isDone()) {
        removeHook(hook);
      }
    }
    return status.join();
  }

  /** A job that has ended chose its directory by the space that was left then. */
  private List<Path> directories() {
    if (queueDir != null) {
      return List.of(queueDir);
    }
    return once
        ? QueueSurvey.candidates().stream().filter(Files::exists).toList()
        : List.of(QueueDirectory.defaultPath());
  }

  private boolean takeAndServe(Path directory, CompletableFuture<Void> signalled)
      throws IOException, InterruptedException {
    Logger log = LoggerFactory.getLogger(DaemonCommand.class);
    OptionalInt share = heritage == null ? OptionalInt.empty() : OptionalInt.of(heritage);
    Queues queues = new Queues(() -> QueueDirectory.acquire(directory, share));
    if (standby && !queues.hold()) {
      log.info("Waiting for the daemon that is serving {}", directory);
      while (!queues.hold()) {
        if (signalled.isDone()) {
          return true;
        }
        Thread.sleep(STANDBY_POLL.toMillis());
      }
    }
    if (queues.hold()) {
      log.info("Serving {}", directory);
      if (share.isPresent() && !once) {
        Orphans.watch(directory, heritage);
      }
      return serve(queues, directory, signalled);
    }
    if (cluster.given()) {
      log.error("Another daemon is serving {}, so --kafka and --metrics take no effect", directory);
      return false;
    }
    log.info("Another daemon is serving {}", directory);
    return !once || share.isPresent() || serveTheRest(directory, signalled);
  }

  /** The daemon that is there may be one job's, which serves only its like. */
  private boolean serveTheRest(Path directory, CompletableFuture<Void> signalled)
      throws IOException, InterruptedException {
    boolean served = true;
    for (int other : QueueSurvey.heritages(directory)) {
      Queues queues = new Queues(() -> QueueDirectory.acquire(directory, OptionalInt.of(other)));
      served &= !queues.hold() || serve(queues, directory, signalled);
    }
    return served;
  }

  private boolean serve(Queues queues, Path directory, CompletableFuture<Void> signalled)
      throws IOException, InterruptedException {
    List<Output> outputs = Outputs.load(LoggerFactory.getLogger(DaemonCommand.class)::error);
    List<StateListener> listeners = cluster.open();
    try {
      Environment environment =
          new Environment(
              DaemonClock.SYSTEM,
              NodeId.of(directory),
              outputs,
              listeners,
              new Lookout(Sensors.standard()),
              heritage == null && !once);
      Daemon daemon = new Daemon(environment, queues);
      signalled.thenRun(daemon::stop);
      if (once) {
        daemon.stop();
      }
      return daemon.run(Optional.ofNullable(idleExit));
    } finally {
      listeners.forEach(StateListener::close);
    }
  }

  /** Halting is the only way for a JVM that got a signal to exit with a status of its own. */
  private static void drainAndHalt(
      CompletableFuture<Void> signalled, CompletableFuture<Integer> status) {
    signalled.complete(null);
    Runtime.getRuntime().halt(status.join());
  }

  private static void removeHook(Thread hook) {
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException alreadyRunning) {
      LoggerFactory.getLogger(DaemonCommand.class).debug("A signal came while exiting");
    }
  }
}
