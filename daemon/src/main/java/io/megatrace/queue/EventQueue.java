package io.megatrace.queue;

import io.megatrace.event.JobSettings;
import io.megatrace.record.EventBatch;
import java.io.Closeable;
import java.io.IOException;

/** One traced process's queue, as the daemon reads it. One thread uses it. */
public interface EventQueue extends Closeable {
  /** Takes the events of a process's ranks. */
  interface Sink {
    /**
     * Takes one or more events of a rank, which hold only until this returns. A RankInfo comes
     * alone, and is a seat's first event, also after {@link EventQueue#seek}.
     */
    void accept(int seat, EventBatch batch);
  }

  /** The random number that names the process: {@code RankInfo.process}. */
  long process();

  /** What the process asks of the daemon. */
  JobSettings settings();

  /**
   * Delivers the events of about {@code limit} records at most, and returns how many records it
   * read. It never blocks, and costs a few memory reads when there is nothing new. Once the process
   * is dead and all is read, it gives each seat a RankEnd.
   *
   * @throws QueueException if the queue is corrupt; all before the damage was delivered
   */
  int poll(int limit, Sink sink) throws QueueException;

  /** Whether the process is dead and its last event has been delivered. */
  boolean finished();

  /** The last moment that the process was known to be running, in Unix nanoseconds. */
  long aliveAt();

  /** When the process last ran. Unlike {@link #aliveAt}, it stands while that is stopped. */
  long ranAt();

  /** How much of the ring is in use, from 0 to 1. Above a quarter, flush and release early. */
  double fill();

  /** How much of that has been delivered, so that a release would free it. */
  default double releasable() {
    return fill();
  }

  /** A small token that stands for all that has been delivered, to be saved with the output. */
  byte[] position();

  /** Goes on from a saved position. Only before the first poll; to go back, open the queue anew. */
  void seek(byte[] position) throws QueueException;

  /** Frees the ring up to a position that has been saved. */
  void release(byte[] position) throws IOException;

  /** Closes the queue and deletes it. */
  void remove() throws IOException;
}
