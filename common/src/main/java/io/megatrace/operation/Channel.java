package io.megatrace.operation;

import io.megatrace.operation.Task.Part;
import java.util.ArrayDeque;

/**
 * One channel of one communicator.
 *
 * <p>The GPU numbers the work it runs on a channel, and the host numbers the work it wants
 * reported. The host skips a send to self, so after n of those each report describes the work n
 * places before the task that it names. Counting those sends bounds n from above. A report that
 * began before the call of the work after its supposed owner bounds it from below. Only when the
 * bounds meet are the shifted reports believed.
 */
final class Channel {
  /** The GPU keeps the times of this many pieces of work, then overwrites the oldest. */
  static final int RING = 64;

  static final long NEVER = Long.MAX_VALUE;

  /** Sends to self that no reported task has passed yet. */
  final ArrayDeque<Part> skipped = new ArrayDeque<>(1);

  /** Work that the reports have not reached yet, in the GPU's order. */
  final ArrayDeque<Part> behind = new ArrayDeque<>(1);

  /** Tasks after this order are reported late. */
  long shiftedFrom = NEVER;

  /** The order of the first send to self whose effect is not proved. */
  long unprovedFrom = NEVER;

  /** Whether the shift can no longer be counted. */
  boolean blind;

  /** The newest start timer reported, and how many tasks had been launched by then. */
  long lastTimer;

  long launchedAtLastTimer;

  /** The newest kernel seen here, and the order and span of its first task on this channel. */
  long leadLaunch;

  long leadOrder;
  long leadSpan;

  /** Notes a send to self. */
  void skip(Part part) {
    shiftedFrom = Math.min(shiftedFrom, part.task.order);
    unprovedFrom = Math.min(unprovedFrom, part.task.order);
    skipped.add(part);
    if (blind || skipped.size() + behind.size() >= RING) {
      blind();
    }
  }

  /** Takes the part that a report names, and gives the part that it describes. */
  Part describedBy(Part named) {
    while (!skipped.isEmpty() && skipped.peek().task.order < named.task.order) {
      behind.add(skipped.remove());
    }
    behind.add(named);
    return behind.remove();
  }

  /** Tries to prove the shift by a start that is too early for any work still {@link #behind}. */
  void prove(long timer, GpuClock clock) {
    if (!behind.isEmpty() && clock.precedes(timer, behind.peek().task.calledAt)) {
      unprovedFrom = skipped.isEmpty() ? NEVER : skipped.peek().task.order;
    }
  }

  /** Whether the timer had been reported before the task was launched, so cannot be its own. */
  boolean repeats(long timer, Task task) {
    return lastTimer != 0 && task.order > launchedAtLastTimer && timer - lastTimer <= 0;
  }

  /** Gives up on the channel for good: nothing brings the two counters together again. */
  void blind() {
    blind = true;
    skipped.forEach(part -> part.lost = true);
    behind.forEach(part -> part.lost = true);
    skipped.clear();
    behind.clear();
  }
}
