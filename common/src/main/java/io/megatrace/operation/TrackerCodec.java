package io.megatrace.operation;

import io.megatrace.operation.Task.Part;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Saves and restores a {@link KernelTracker}. Tasks come first; the rest name them by position. */
final class TrackerCodec {
  private static final int VERSION = 2;

  /** No count of a real tracker is near this. Nothing is allocated ahead of its bytes. */
  private static final int MAX_COUNT = 1 << 26;

  private TrackerCodec() {}

  static void write(KernelTracker tracker, DataOutput out) throws IOException {
    out.writeByte(VERSION);
    out.writeBoolean(tracker.enabled);
    out.writeBoolean(tracker.reporting);
    out.writeInt(tracker.counting.ordinal());
    out.writeBoolean(tracker.reportsBroadcasts);
    out.writeBoolean(tracker.lossSeen);
    out.writeLong(tracker.sweptAt);
    out.writeInt(tracker.held);
    tracker.clock.write(out);
    Map<Task, Integer> positions = positions(tracker);
    out.writeInt(positions.size());
    for (Task task : positions.keySet()) {
      writeTask(task, out);
    }
    out.writeInt(tracker.tasks.size());
    for (Map.Entry<Long, Task> entry : tracker.tasks.sorted().entrySet()) {
      out.writeLong(entry.getKey());
      out.writeInt(positions.get(entry.getValue()));
    }
    writeParts(tracker.reports.sorted().values(), positions, out);
    out.writeInt(tracker.communicators.size());
    for (long id : tracker.communicators.keys()) {
      out.writeLong(id);
      writeCommunicator(tracker.communicators.get(id), positions, out);
    }
    out.writeInt(tracker.operations.size());
    for (OpenOperation open : tracker.operations.values()) {
      writeOperation(open, positions, out);
    }
  }

  static KernelTracker read(DataInput in) throws IOException {
    int version = in.readUnsignedByte();
    if (version < 1 || version > VERSION) {
      throw new IOException(
          "the saved kernel state has version "
              + version
              + "; this release reads up to "
              + VERSION);
    }
    KernelTracker tracker = new KernelTracker();
    tracker.enabled = in.readBoolean();
    tracker.reporting = in.readBoolean();
    if (version >= 2) {
      tracker.counting = pick(List.of(Counting.values()), in);
      tracker.reportsBroadcasts = in.readBoolean();
    }
    tracker.lossSeen = in.readBoolean();
    tracker.sweptAt = in.readLong();
    tracker.held = below(MAX_COUNT, in.readInt());
    tracker.clock.read(in);
    List<Task> tasks = new ArrayList<>();
    for (int i = count(in); i > 0; i--) {
      tasks.add(readTask(in, version));
    }
    for (int i = count(in); i > 0; i--) {
      tracker.tasks.put(in.readLong(), pick(tasks, in));
    }
    List<Part> reports = new ArrayList<>();
    readParts(reports, tasks, in);
    reports.forEach(part -> tracker.reports.put(part.report, part));
    for (int i = below(KernelTracker.MAX_COMMUNICATORS + 1, in.readInt()); i > 0; i--) {
      tracker.communicators.put(in.readLong(), readCommunicator(tasks, in, version));
    }
    for (int i = count(in); i > 0; i--) {
      OpenOperation open = readOperation(tasks, in);
      if (!tracker.enabled || !tracker.communicators.containsKey(open.comm)) {
        throw damaged();
      }
      tracker.operations.put(open.id, open);
    }
    return tracker;
  }

  private static Map<Task, Integer> positions(KernelTracker tracker) {
    List<Task> all = new ArrayList<>(tracker.tasks.sorted().values());
    tracker.reports.sorted().values().forEach(part -> all.add(part.task));
    tracker.operations.values().forEach(open -> all.addAll(open.tasks));
    for (TrackedCommunicator comm : tracker.communicators.values()) {
      for (Channel channel : comm.channels) {
        channel.skipped.forEach(part -> all.add(part.task));
        channel.behind.forEach(part -> all.add(part.task));
      }
    }
    Map<Task, Integer> positions = new LinkedHashMap<>();
    all.forEach(task -> positions.putIfAbsent(task, positions.size()));
    return positions;
  }

  private static void writeTask(Task task, DataOutput out) throws IOException {
    writeLongs(out, task.span, task.operation, task.order, task.calledAt);
    out.writeShort(task.channels);
    out.writeBoolean(task.estimated);
    out.writeBoolean(task.toSelf);
    writeLongs(out, task.twinSpan, task.twinOperation, task.launch);
    out.writeBoolean(task.closed);
    out.writeBoolean(task.symmetric);
    out.writeShort(task.parts.size());
    for (Part part : task.parts) {
      out.writeByte(part.channel);
      out.writeBoolean(part.lost);
      out.writeBoolean(part.follower);
      writeLongs(out, part.report, part.reportedBy);
      writeLongs(out, part.startTimer, part.endTimer, part.startSeen, part.endSeen);
    }
  }

  private static Task readTask(DataInput in, int version) throws IOException {
    Task task =
        new Task(
            in.readLong(),
            in.readLong(),
            in.readLong(),
            in.readLong(),
            channelCount(in),
            in.readBoolean(),
            in.readBoolean());
    task.twinSpan = in.readLong();
    task.twinOperation = in.readLong();
    task.launch = in.readLong();
    task.closed = in.readBoolean();
    task.symmetric = version >= 2 && in.readBoolean();
    for (int i = channelCount(in); i > 0; i--) {
      Part part = task.addPart(in.readUnsignedByte());
      part.lost = in.readBoolean();
      part.follower = in.readBoolean();
      part.report = in.readLong();
      part.reportedBy = in.readLong();
      part.startTimer = in.readLong();
      part.endTimer = in.readLong();
      part.startSeen = in.readLong();
      part.endSeen = in.readLong();
    }
    return task;
  }

  private static void writeCommunicator(
      TrackedCommunicator comm, Map<Task, Integer> positions, DataOutput out) throws IOException {
    out.writeInt(comm.size);
    out.writeInt(comm.rank);
    out.writeInt(comm.nodes);
    out.writeInt(comm.lastSendPeer);
    writeLongs(out, comm.launched, comm.newestCall, comm.uncountedFrom, comm.blindFrom);
    writeLongs(out, comm.lastOperation, comm.lastGroup, comm.lastSpan, comm.p2pLaunch, comm.begun);
    out.writeInt(comm.unconfirmed.size());
    for (long operation : comm.unconfirmed) {
      out.writeLong(operation);
    }
    out.writeBoolean(comm.capturing);
    out.writeBoolean(comm.shifted);
    out.writeBoolean(comm.suspect);
    writeLongs(out, comm.misleadsAfter, comm.broadcastGroup);
    out.writeInt(comm.broadcastRoot);
    out.writeShort(comm.channels.length);
    for (Channel channel : comm.channels) {
      writeLongs(out, channel.shiftedFrom, channel.unprovedFrom);
      writeLongs(out, channel.lastTimer, channel.launchedAtLastTimer);
      writeLongs(out, channel.leadLaunch, channel.leadOrder, channel.leadSpan);
      out.writeBoolean(channel.blind);
      writeParts(channel.skipped, positions, out);
      writeParts(channel.behind, positions, out);
    }
  }

  private static TrackedCommunicator readCommunicator(List<Task> tasks, DataInput in, int version)
      throws IOException {
    TrackedCommunicator comm = new TrackedCommunicator();
    comm.size = in.readInt();
    comm.rank = in.readInt();
    comm.nodes = in.readInt();
    comm.lastSendPeer = in.readInt();
    comm.launched = in.readLong();
    comm.newestCall = in.readLong();
    comm.uncountedFrom = in.readLong();
    comm.blindFrom = in.readLong();
    comm.lastOperation = in.readLong();
    comm.lastGroup = in.readLong();
    comm.lastSpan = in.readLong();
    comm.p2pLaunch = in.readLong();
    comm.begun = in.readLong();
    for (int i = count(in); i > 0; i--) {
      comm.unconfirmed.add(in.readLong());
    }
    comm.capturing = in.readBoolean();
    comm.shifted = in.readBoolean();
    comm.suspect = in.readBoolean();
    if (version >= 2) {
      comm.misleadsAfter = in.readLong();
      comm.broadcastGroup = in.readLong();
      comm.broadcastRoot = in.readInt();
    }
    int channels = channelCount(in);
    for (int id = 0; id < channels; id++) {
      Channel channel = comm.channel(id);
      channel.shiftedFrom = in.readLong();
      channel.unprovedFrom = in.readLong();
      channel.lastTimer = in.readLong();
      channel.launchedAtLastTimer = in.readLong();
      channel.leadLaunch = in.readLong();
      channel.leadOrder = in.readLong();
      channel.leadSpan = in.readLong();
      channel.blind = in.readBoolean();
      readParts(channel.skipped, tasks, in);
      readParts(channel.behind, tasks, in);
    }
    return comm;
  }

  private static void writeOperation(
      OpenOperation open, Map<Task, Integer> positions, DataOutput out) throws IOException {
    writeLongs(out, open.id, open.comm, open.calledAt, open.group);
    out.writeBoolean(open.replay);
    out.writeInt(open.mostTasks);
    out.writeInt(open.awaited);
    out.writeLong(open.heardAt);
    out.writeBoolean(open.shared);
    out.writeBoolean(open.doubtful);
    out.writeInt(open.tasks.size());
    for (Task task : open.tasks) {
      out.writeInt(positions.get(task));
    }
  }

  private static OpenOperation readOperation(List<Task> tasks, DataInput in) throws IOException {
    OpenOperation open =
        new OpenOperation(
            in.readLong(),
            in.readLong(),
            in.readLong(),
            in.readLong(),
            in.readBoolean(),
            in.readInt());
    open.awaited = in.readInt();
    open.heardAt = in.readLong();
    open.shared = in.readBoolean();
    open.doubtful = in.readBoolean();
    for (int i = count(in); i > 0; i--) {
      open.tasks.add(pick(tasks, in));
    }
    return open;
  }

  private static void writeParts(
      Collection<Part> parts, Map<Task, Integer> positions, DataOutput out) throws IOException {
    out.writeInt(parts.size());
    for (Part part : parts) {
      out.writeInt(positions.get(part.task));
      out.writeInt(part.task.parts.indexOf(part));
    }
  }

  private static void readParts(Collection<Part> parts, List<Task> tasks, DataInput in)
      throws IOException {
    for (int i = count(in); i > 0; i--) {
      parts.add(pick(pick(tasks, in).parts, in));
    }
  }

  private static void writeLongs(DataOutput out, long... values) throws IOException {
    for (long value : values) {
      out.writeLong(value);
    }
  }

  private static <T> T pick(List<T> items, DataInput in) throws IOException {
    return items.get(below(items.size(), in.readInt()));
  }

  private static int count(DataInput in) throws IOException {
    return below(MAX_COUNT, in.readInt());
  }

  private static int channelCount(DataInput in) throws IOException {
    return below(TrackedCommunicator.MAX_CHANNELS + 1, in.readShort());
  }

  private static int below(int limit, int value) throws IOException {
    if (value < 0 || value >= limit) {
      throw damaged();
    }
    return value;
  }

  private static IOException damaged() {
    return new IOException("the saved kernel state is damaged");
  }
}
