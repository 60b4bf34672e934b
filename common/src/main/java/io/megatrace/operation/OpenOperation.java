package io.megatrace.operation;

import io.megatrace.event.Event;
import io.megatrace.operation.Kernel.State;
import io.megatrace.operation.Task.Part;
import java.util.ArrayList;
import java.util.List;

/** An operation whose kernel may still be heard of. */
final class OpenOperation {
  final long id;
  final long comm;
  final long calledAt;
  final long group;
  final boolean replay;

  /** How many tasks it has at most; an all-to-all has a send and a receive for each rank. */
  final int mostTasks;

  final List<Task> tasks = new ArrayList<>(1);

  /** Channels that should report and have not ended. It only saves looking at every part. */
  int awaited;

  long heardAt;
  boolean shared;

  /** Whether records were lost while it was open, so that silence proves nothing. */
  boolean doubtful;

  OpenOperation(long id, long comm, long calledAt, long group, boolean replay, int mostTasks) {
    this.id = id;
    this.comm = comm;
    this.calledAt = calledAt;
    this.group = group;
    this.replay = replay;
    this.mostTasks = mostTasks;
    this.heardAt = calledAt;
  }

  boolean reportOpen() {
    for (Task task : tasks) {
      for (Part part : task.parts) {
        if (part.report != 0) {
          return true;
        }
      }
    }
    return false;
  }

  /** How much of the tracker's capacity it takes. */
  int weight() {
    int weight = 1;
    for (Task task : tasks) {
      weight += 1 + task.parts.size();
    }
    return weight;
  }

  /** Adds up its parts. */
  PartCounts tally(TrackedCommunicator communicator) {
    PartCounts tally = new PartCounts();
    for (Task task : tasks) {
      boolean asReceive = task.twinSpan != 0 && (task.twinOperation == 0 || task.operation != id);
      tally.add(task, asReceive, communicator);
    }
    return tally;
  }

  /**
   * What is known now.
   *
   * @param othersBusy whether a kernel of its communicator is running. If none is, a channel that
   *     was only estimated and has not reported is unused rather than held up.
   */
  Kernel kernel(PartCounts tally, GpuClock clock, boolean othersBusy) {
    State state = state(tally, othersBusy);
    if (tally.first == null) {
      return new Kernel(state, 0, 0, Event.UNKNOWN, shared, false);
    }
    Part first = tally.first;
    long start = hostTime(clock, first.startTimer, calledAt, first.startSeen);
    if (state != State.FINISHED) {
      return new Kernel(state, start, 0, Event.UNKNOWN, shared, tally.realigned);
    }
    Part last = tally.last;
    long end = hostTime(clock, last.endTimer, start, last.endSeen);
    long nanos = last.endTimer - first.startTimer;
    boolean timed = !tally.untimed && nanos >= 0;
    return new Kernel(state, start, end, timed ? nanos : Event.UNKNOWN, shared, tally.realigned);
  }

  private State state(PartCounts tally, boolean othersBusy) {
    boolean missing = tally.missing > 0 || tally.perhapsMissing > 0 && (othersBusy || doubtful);
    if (tally.last != null && tally.running + tally.unknown() == 0 && !missing) {
      return State.FINISHED;
    }
    if (doubtful) {
      return State.UNKNOWN;
    }
    if (tasks.isEmpty()) {
      return State.UNLAUNCHED;
    }
    if (tally.running > 0 || tally.first != null && missing) {
      return State.RUNNING;
    }
    // A report is never later than the work it names, so a missing one is no start at all.
    return tally.missing > 0 ? State.QUEUED : State.UNKNOWN;
  }

  private static long hostTime(GpuClock clock, long timer, long notBefore, long seen) {
    return Math.max(notBefore, timer == 0 ? seen : Math.min(seen, clock.toHost(timer)));
  }

  /** An operation's parts, counted by what is known of them. */
  static final class PartCounts {
    /** Not reported, though they must be. */
    int missing;

    /** Not reported, and they may be unused. */
    int perhapsMissing;

    int running;

    /** Waiting for a later task's report. */
    int behind;

    /** Described by a shifted report that is not proved, or by an end that may be early. */
    int unproved;

    int lost;

    /** Whether a report yet to come could change it, though none is missing. */
    boolean provisional;

    boolean realigned;
    boolean untimed;
    Part first;
    Part last;

    int unknown() {
      return behind + unproved + lost;
    }

    private void add(Task task, boolean asReceive, TrackedCommunicator communicator) {
      if (communicator.misleadsOn(task)) {
        lost++;
        return;
      }
      int absent = Math.max(0, task.channels - task.parts.size());
      if (task.parts.isEmpty() && !task.toSelf) {
        missing += Math.max(1, absent);
      } else if (task.estimated || !task.parts.isEmpty() && untimedReport(task.parts.get(0))) {
        perhapsMissing += absent;
      } else {
        missing += absent;
      }
      boolean passed = communicator.begun > task.order;
      provisional |= task.channels == 0 || task.order != task.launch && !passed;
      for (Part part : task.parts) {
        if (part.lost) {
          lost++;
        } else if (part.startSeen == 0) {
          behind++;
        } else if (communicator.trusts(part)) {
          addTrusted(part);
          if (part.endSeen != 0 && (asReceive || part.follower)) {
            untimed = true;
            unproved += passed ? 0 : 1;
          }
        } else {
          unproved++;
        }
      }
    }

    /** The versions without timers announce only an upper bound of a collective's channels. */
    private static boolean untimedReport(Part part) {
      return part.startSeen != 0 && part.startTimer == 0;
    }

    private void addTrusted(Part part) {
      realigned |= part.reportedBy != 0;
      if (first == null
          || before(part.startTimer, part.startSeen, first.startTimer, first.startSeen)) {
        first = part;
      }
      if (part.endSeen == 0) {
        running++;
        return;
      }
      untimed |= part.startTimer == 0 || part.endTimer == 0 || part.endTimer - part.startTimer < 0;
      if (last == null || before(last.endTimer, last.endSeen, part.endTimer, part.endSeen)) {
        last = part;
      }
    }

    private static boolean before(long timer, long seen, long otherTimer, long otherSeen) {
      return timer == 0 || otherTimer == 0 ? seen < otherSeen : timer - otherTimer < 0;
    }
  }
}
