package io.megatrace.simulate;

import java.util.PriorityQueue;

/** Simulated time, and what is due in it. */
final class Scheduler {
  private record Due(long time, long order, Runnable action) implements Comparable<Due> {
    @Override
    public int compareTo(Due other) {
      return time != other.time ? Long.compare(time, other.time) : Long.compare(order, other.order);
    }
  }

  private final PriorityQueue<Due> queue = new PriorityQueue<>();
  private long now = JobSimulator.START;
  private long order;
  private long limit = Long.MAX_VALUE;

  long now() {
    return now;
  }

  void after(long nanos, Runnable action) {
    if (nanos != Action.FOREVER) {
      queue.add(new Due(now + nanos, order++, action));
    }
  }

  /** Makes {@link #run} return this much later at the latest. */
  void stopAfter(long nanos) {
    limit = Math.min(limit, now + nanos);
  }

  /** Runs until nothing more can happen, or until it is told to stop, and says whether it was. */
  boolean run() {
    while (!queue.isEmpty() && queue.peek().time <= limit) {
      Due due = queue.poll();
      now = due.time;
      due.action.run();
    }
    return !queue.isEmpty();
  }
}
