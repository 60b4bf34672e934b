package io.megatrace.operation;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.operation.Task.Part;
import java.util.ArrayDeque;
import java.util.Arrays;

/** What the tracker knows of one communicator and its channels. */
final class TrackedCommunicator {
  /** NCCL's channel ids are one byte. */
  static final int MAX_CHANNELS = 256;

  int size = Event.UNKNOWN;
  int rank = Event.UNKNOWN;
  int nodes = Event.UNKNOWN;
  Channel[] channels = {};

  /** How many tasks it has launched. */
  long launched;

  /** The call time of the newest operation launched by a call rather than a replay. */
  long newestCall;

  /** The operation, group and span of the newest task, and its peer if it is a send. */
  long lastOperation;

  long lastGroup;
  long lastSpan;
  int lastSendPeer = Event.UNKNOWN;

  /** The {@link Task#launch} of the newest task if it is a send or a receive, else 0. */
  long p2pLaunch;

  /** The newest {@link Task#launch} known to have begun. Its kernels run one after another. */
  long begun;

  /** Operations that have ended on every channel, and wait for a later kernel to confirm it. */
  final ArrayDeque<Long> unconfirmed = new ArrayDeque<>(1);

  /** Whether its newest call was a capture. Only then does the host count a replay's work. */
  boolean capturing;

  /** Whether it has sent to itself. */
  boolean shifted;

  /** Whether something happened that can part the counters, so early starts are not noise. */
  boolean suspect;

  /** From this order on, shifted reports cannot be matched to their work. */
  long uncountedFrom = Channel.NEVER;

  /** From this order on, any channel may be shifted. */
  long blindFrom = Channel.NEVER;

  /**
   * After this order, a broadcast that NCCL did not report has shifted channels, and nothing tells
   * which. A report may then be early or late, and its absence proves nothing.
   */
  long misleadsAfter = Channel.NEVER;

  /** The group and the root of the newest broadcast. */
  long broadcastGroup;

  int broadcastRoot;

  /** Notes a broadcast that NCCL may not report. */
  void broadcast(Operation call, Counting counting) {
    boolean severalRoots =
        call.group() != 0 && call.group() == broadcastGroup && call.peer() != broadcastRoot;
    broadcastGroup = call.group();
    broadcastRoot = call.peer();
    boolean misleads =
        switch (counting) {
          case TO_2_28 -> false;
          // Even one that is counted is work that an earlier shift passes over unseen.
          case TO_2_30 -> severalRoots || shifted || call.captured();
          case UNRECORDED, FROM_2_31, WITHHELD -> true;
        };
    if (misleads) {
      misleadFromHere();
    }
  }

  void misleadFromHere() {
    misleadsAfter = Math.min(misleadsAfter, launched);
  }

  /** Whether neither the reports that name the task nor their absence say anything of it. */
  boolean misleadsOn(Task task) {
    return task.order > misleadsAfter && !task.symmetric;
  }

  Channel channel(int id) {
    if (id >= channels.length) {
      int known = channels.length;
      channels = Arrays.copyOf(channels, id + 1);
      for (int i = known; i <= id; i++) {
        channels[i] = new Channel();
      }
    }
    return channels[id];
  }

  /** Adds a task's part on a channel, and works out who {@link Part#follower follows} whom. */
  Part addPart(Task task, int id, LongMap<Task> tasks) {
    Channel channel = channel(id);
    Part part = task.addPart(id);
    boolean sameKernel = task.launch == channel.leadLaunch;
    if (task.launch < channel.leadLaunch || sameKernel && task.order >= channel.leadOrder) {
      part.follower = task.order != task.launch;
      return part;
    }
    Task overtaken = sameKernel ? tasks.get(channel.leadSpan) : null;
    if (overtaken != null) {
      overtaken.parts.forEach(other -> other.follower |= other.channel == id);
    }
    channel.leadLaunch = task.launch;
    channel.leadOrder = task.order;
    channel.leadSpan = task.span;
    return part;
  }

  /** How many tasks NCCL may make of the call. */
  int mostTasks(Operation call) {
    int peers = size > 0 ? Math.min(size, KernelTracker.CAPACITY) : KernelTracker.CAPACITY;
    return switch (call.kind()) {
      case ALL_TO_ALL -> 2 * peers;
      case GATHER, SCATTER -> call.peer() == rank ? peers + 1 : 1;
      case SEND_RECV -> 2;
      default -> 1;
    };
  }

  /** The part that a report is about, marked lost if that cannot be told. */
  Part described(Part named, long timer, GpuClock clock, boolean lossSeen) {
    Channel channel = channel(named.channel);
    long order = named.task.order;
    boolean late = order > channel.shiftedFrom;
    if (order >= blindFrom || late && order >= uncountedFrom) {
      channel.blind();
    }
    Part part = late && !channel.blind ? channel.describedBy(named) : named;
    if (part != named) {
      part.reportedBy = order;
      // The GPU may have gone round its ring since this work, and written over its times.
      part.lost = launched - part.task.order >= Channel.RING;
    }
    boolean impossible =
        timer == 0
            ? clock.known()
            : clock.precedes(timer, part.task.calledAt) || channel.repeats(timer, part.task);
    if (impossible && (suspect || lossSeen)) {
      channel.blind();
    }
    part.lost |= channel.blind;
    if (!part.lost) {
      channel.prove(timer, clock);
    }
    return part;
  }

  void blindShiftedChannels() {
    for (Channel channel : channels) {
      if (channel.shiftedFrom != Channel.NEVER) {
        channel.blind();
      }
    }
  }

  /** Whether the part's times are its own, or were shifted by a proved amount. */
  boolean trusts(Part part) {
    return !part.lost
        && part.reportedBy <= misleadsAfter
        && (part.reportedBy == 0 || part.reportedBy < channel(part.channel).unprovedFrom);
  }

  /**
   * Whether NCCL runs a send and a receive with these peers as one piece of work: it does when they
   * lie as far ahead as behind, both among the nodes and within a node.
   */
  boolean sameRound(int sendPeer, int recvPeer) {
    if (sendPeer < 0 || size <= 0 || rank < 0) {
      return false;
    }
    int hosts = size == 2 ? 1 : nodes;
    if (hosts <= 0 || size % hosts != 0) {
      return false;
    }
    int local = size / hosts;
    return (sendPeer % local + recvPeer % local - 2 * (rank % local)) % local == 0
        && (sendPeer / local + recvPeer / local - 2 * (rank / local)) % hosts == 0;
  }

  /** Whether the operation's next task belongs to the same call or group as the newest. */
  boolean launchedWith(OpenOperation open) {
    return open.id == lastOperation || open.group != 0 && open.group == lastGroup;
  }

  /** Takes back the shifts that were expected of its sends to self. */
  void unshift() {
    shifted = false;
    uncountedFrom = Channel.NEVER;
    blindFrom = Channel.NEVER;
    for (int id = 0; id < channels.length; id++) {
      channels[id].blind(); // what waited there for a later report will get none
      channels[id] = new Channel();
    }
  }

  /** Stops counting shifts, because some of the work that they pass over was not seen. */
  void loseCount() {
    uncountedFrom = Math.min(uncountedFrom, launched);
  }
}
