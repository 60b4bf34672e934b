package io.megatrace.export;

import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;

/** What the outputs that stand in for profiler plugins share about communicators. */
public final class Communicators {
  /** The most that a writer remembers. */
  public static final int LIMIT = 4096;

  private Communicators() {}

  /** The id that a plugin would print: NCCL's own where it was seen. */
  public static long hash(CommReady comm) {
    return comm.ncclHash() != 0 ? comm.ncclHash() : comm.comm();
  }

  /** Stands in for a communicator whose creation was not seen. */
  public static CommReady unseen(long id, long time) {
    return new CommReady(time, id, Event.UNKNOWN, Event.UNKNOWN, Event.UNKNOWN, 0, 0, "", false);
  }

  /** Whether this is the last that will be heard of it. Only the plugin sees it freed. */
  public static boolean isLast(CommEnd end, boolean plugin) {
    return end.how() == CommEnd.How.FREED
        || !plugin && (end.how() == CommEnd.How.DESTROY || end.how() == CommEnd.How.ABORT);
  }
}
