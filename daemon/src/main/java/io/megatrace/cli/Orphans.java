package io.megatrace.cli;

import io.megatrace.queue.Heritage;
import io.megatrace.queue.QueueSurvey;
import io.megatrace.queue.QueueSurvey.Queued;
import io.megatrace.store.file.Failures;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.slf4j.LoggerFactory;

/**
 * The queues of other heritages that were left when a job and its daemon were killed together. A
 * daemon has each written by a short-lived one, so that it never stands in a later job's way.
 */
final class Orphans {
  /** A daemon that lives has removed a dead process's queue by the next look. */
  private static final long LOOK_SECONDS = 3;

  private final Path directory;
  private final int own;
  private final Set<Path> tried = new HashSet<>();
  private List<Queued> dead = List.of();

  private Orphans(Path directory, int own) {
    this.directory = directory;
    this.own = own;
  }

  /** Looks after them for as long as this process lives, unless its limit would cut their logs. */
  static void watch(Path directory, int own) {
    if (Heritage.largestFile().isEmpty()) {
      Executors.newSingleThreadScheduledExecutor(Orphans::thread)
          .scheduleWithFixedDelay(
              new Orphans(directory, own)::look, 0, LOOK_SECONDS, TimeUnit.SECONDS);
    }
  }

  private static Thread thread(Runnable task) {
    Thread thread = new Thread(task, "orphans");
    thread.setDaemon(true);
    return thread;
  }

  private void look() {
    try {
      List<Queued> before = dead;
      dead =
          QueueSurvey.queues(directory, heritage -> heritage != own && heritage != Heritage.NONE)
              .stream()
              .filter(queued -> !queued.alive())
              .toList();
      Set<Integer> heritages = new HashSet<>();
      for (Queued queued : dead) {
        if (before.contains(queued) && tried.add(queued.queue())) {
          heritages.add(queued.heritage());
        }
      }
      for (int heritage : heritages) {
        drain(heritage);
      }
    } catch (IOException failure) {
      LoggerFactory.getLogger(Orphans.class)
          .error("Cannot look after other jobs' queues: {}", Failures.describe(failure));
    }
  }

  /** In a process of its own, since locks on a file belong to a process. */
  private void drain(int heritage) throws IOException {
    String daemon = System.getProperty("megatrace.home") + "/bin/megatrace-daemon";
    new ProcessBuilder(daemon, "--once", "--queue-dir=" + directory, "--heritage=" + heritage)
        .inheritIO()
        .start();
  }
}
