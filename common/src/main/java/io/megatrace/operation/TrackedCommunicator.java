package io.megatrace.operation;

import io.megatrace.event.Event;
import io.megatrace.operation.Task.Part;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Map;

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
  Part addPart(Task task, int id, Map<Long, Task> tasks) {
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

  /** Whether the part's times are its own, or were shifted by a proved amount. */
  boolean trusts(Part part) {
    return !part.lost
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

  /** Stops counting shifts, because some of the work that they pass over was not seen. */
  void loseCount() {
    uncountedFrom = Math.min(uncountedFrom, launched);
  }
}
