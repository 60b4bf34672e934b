package io.megatrace.service;

import io.megatrace.queue.EventQueue;
import io.megatrace.queue.QueueSource;
import io.megatrace.store.file.Failures;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The queue directory as all of the daemon's threads share it. It can be let go and taken anew. */
public final class Queues {
  private static final Logger LOG = LoggerFactory.getLogger(Queues.class);

  /** Takes the queue directory. */
  public interface Acquirer {
    /** Empty if another daemon holds it. */
    Optional<? extends QueueSource> acquire() throws IOException;
  }

  private final Acquirer acquirer;
  private QueueSource source;
  private boolean holding;

  /** Holds nothing yet. */
  public Queues(Acquirer acquirer) {
    this.acquirer = acquirer;
  }

  /** Takes the directory unless it is still held; false if another daemon has it. */
  public synchronized boolean hold() throws IOException {
    if (holding && source.held()) {
      return true;
    }
    // The deleted lock keeps other daemons out until the new one does.
    Optional<? extends QueueSource> taken = acquirer.acquire();
    release();
    if (taken.isPresent()) {
      source = taken.get();
      holding = true;
    }
    return holding;
  }

  synchronized void release() {
    if (holding) {
      Quietly.close(source);
      holding = false;
    }
  }

  /** It works after a release too. */
  synchronized List<Path> list() throws IOException {
    try {
      return source.list();
    } catch (NoSuchFileException deleted) {
      return List.of();
    }
  }

  synchronized EventQueue open(Path queue) throws IOException {
    return source.open(queue);
  }

  synchronized void tell(Path queue, String trouble) throws IOException {
    source.tell(queue, trouble);
  }

  /** Moves a bad queue out of the way with a message, and tells whether it is gone. */
  synchronized boolean setAside(Path queue, String why) {
    try {
      Path kept = source.setAside(queue);
      String where = kept.equals(queue) ? "once its process ends" : "as " + kept;
      LOG.error("The queue {} is set aside {}: {}", queue, where, why);
      return !kept.equals(queue);
    } catch (NoSuchFileException deleted) {
      LOG.error("The queue {} is gone with the records that it held: {}", queue, why);
      return true;
    } catch (IOException failure) {
      LOG.error("The queue {} is ignored: {} ({})", queue, why, Failures.describe(failure));
      return false;
    }
  }
}
