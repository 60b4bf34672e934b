package io.megatrace.queue;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The place where libraries and one daemon meet, held by that daemon until it is closed. */
public interface QueueSource extends Closeable {
  /** The queues that are there now, oldest first. */
  List<Path> list() throws IOException;

  /** Whether the directory that is held still exists. If not, the daemon takes it anew. */
  boolean held();

  /**
   * Opens a queue at its oldest record.
   *
   * @throws QueueException if it should be set aside; any other failure may pass
   */
  EventQueue open(Path queue) throws IOException;

  /** Tells a queue's process why its logs cannot be written; with no text, that they can. */
  void tell(Path queue, String trouble) throws IOException;

  /** Moves a bad queue out of the way, keeping it, and returns where it is now. */
  Path setAside(Path queue) throws IOException;
}
