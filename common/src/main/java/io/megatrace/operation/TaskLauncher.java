package io.megatrace.operation;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;

/** Turns Coll and P2p spans into the tasks whose reports a {@link KernelTracker} then awaits. */
final class TaskLauncher {
  private final KernelTracker tracker;

  TaskLauncher(KernelTracker tracker) {
    this.tracker = tracker;
  }

  void launchColl(SpanStart span, SpanDetail.Coll coll) {
    if (coll.kind() == OpKind.BROADCAST && !tracker.reportsBroadcasts) {
      tracker.reportsBroadcasts = true;
      tracker.communicators.values().forEach(comm -> comm.misleadsAfter = Channel.NEVER);
    }
    Task task = launch(span, coll.channels(), false, false);
    tracker.communicator(span.comm()).lastSendPeer = Event.UNKNOWN;
    task.symmetric = coll.symmetric();
    OpenOperation open = tracker.operations.get(span.operation());
    // Of symmetric kernels, NCCL reports only a launch's first collective, and none in a graph.
    if (task.symmetric && open != null && (task.channels == 0 || open.replay)) {
      tracker.settle(open, Kernel.UNKNOWN);
    }
  }

  void launchP2p(SpanStart span, SpanDetail.P2p p2p) {
    if (tracker.counting == Counting.FROM_2_31) {
      launch(span, p2p.channels(), true, false);
      return;
    }
    TrackedCommunicator comm = tracker.communicator(span.comm());
    boolean toSelf = p2p.peer() == comm.rank;
    int channels = toSelf ? p2p.channels() : Task.usedChannels(p2p);
    boolean send = p2p.kind() != OpKind.RECV;
    // The GPU also counts an announced channel that has nothing to move, and the host does not.
    comm.suspect |= channels < p2p.channels() || comm.rank < 0;
    if (send || !comm.shifted || !joinSend(span, p2p, comm, channels)) {
      Task task = launch(span, channels, true, toSelf);
      if (send && toSelf) {
        skip(comm, task);
      } else if (!send && comm.shifted) {
        // Receives are reported apart from the rest, in no fixed order with them.
        comm.loseCount();
      }
    }
    comm.lastSendPeer = send ? p2p.peer() : Event.UNKNOWN;
  }

  /** Makes a receive share the task of the send before it, if the two are one piece of work. */
  private boolean joinSend(
      SpanStart span, SpanDetail.P2p recv, TrackedCommunicator comm, int channels) {
    Task send = tracker.tasks.get(comm.lastSpan);
    OpenOperation open = tracker.operations.get(span.operation());
    if (send == null
        || open == null
        || send.channels != channels
        || !comm.sameRound(comm.lastSendPeer, recv.peer())
        || !comm.launchedWith(open)) {
      return false;
    }
    send.twinSpan = span.id();
    tracker.tasks.put(span.id(), send);
    if (open.id != send.operation) {
      send.twinOperation = open.id;
    }
    attach(open, send, comm, span.time());
    return true;
  }

  private Task launch(SpanStart span, int announced, boolean p2p, boolean toSelf) {
    TrackedCommunicator comm = tracker.communicator(span.comm());
    OpenOperation open = tracker.operations.get(span.operation());
    int channels = announced > TrackedCommunicator.MAX_CHANNELS ? 0 : Math.max(0, announced);
    long calledAt = open == null ? 0 : open.calledAt;
    Task task =
        new Task(span.id(), span.operation(), ++comm.launched, calledAt, channels, p2p, toSelf);
    if (p2p && comm.p2pLaunch != 0 && (open == null || comm.launchedWith(open))) {
      task.launch = comm.p2pLaunch;
    }
    comm.p2pLaunch = p2p ? task.launch : 0;
    tracker.tasks.put(span.id(), task);
    comm.lastSpan = span.id();
    tracker.held++;
    if (open == null) {
      task.closed = true;
    } else {
      attach(open, task, comm, span.time());
    }
    return task;
  }

  private void attach(OpenOperation open, Task task, TrackedCommunicator comm, long time) {
    if (task.twinSpan == 0 || task.twinOperation != 0) {
      open.awaited += task.channels;
    }
    open.tasks.add(task);
    open.heardAt = time;
    if (open.group != 0 && open.group == comm.lastGroup && open.id != comm.lastOperation) {
      open.shared = true;
      OpenOperation previous = tracker.operations.get(comm.lastOperation);
      if (previous != null) {
        previous.shared = true;
      }
    }
    comm.lastOperation = open.id;
    comm.lastGroup = open.group;
    if (!open.replay) {
      comm.newestCall = Math.max(comm.newestCall, open.calledAt);
    }
  }

  /** A send to self takes the lowest channels, and shifts every later report on each. */
  private void skip(TrackedCommunicator comm, Task task) {
    comm.shifted = true;
    comm.suspect = true;
    if (tracker.lossSeen || task.closed) {
      comm.loseCount();
    }
    if (task.channels == 0) {
      comm.blindFrom = Math.min(comm.blindFrom, task.order);
    }
    for (int id = 0; id < task.channels; id++) {
      comm.channel(id).skip(comm.addPart(task, id, tracker.tasks));
      tracker.held++;
    }
  }
}
