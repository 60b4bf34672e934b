package io.megatrace.dump;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.evidence.CallStack;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** One rank of a dumped job, with what the other ranks' dumps add to its own. */
public final class DumpedRank implements Recording.Stream {
  /**
   * How far the rank is in a communicator's collectives, or in its messages with one peer. The
   * dumps may tell that without the calls.
   *
   * @param kind a send, a receive, or any collective for all of them
   * @param called the sequence of its next call
   * @param finished the sequence of its first call that is not finished
   * @param time by when it had made the last
   */
  public record Count(long comm, OpKind kind, int peer, long called, long finished, long time) {}

  final int number;
  final Dump dump;
  final FlightDumps job;

  /** By the group's name. */
  final Map<String, GroupMember> memberships = new LinkedHashMap<>();

  /** Whether the others finished a collective that its dump lacks, so that it went on. */
  boolean outdated;

  /** Whether it finished a collective that most dumps do not show as finished. */
  boolean ahead;

  /** Whether its newest calls are lost to a tear, and its status does not count them either. */
  boolean uncounted;

  /** Its GPU got through the launches up to this time, whatever its dump says; or 0. */
  long overtakenAt;

  DumpedRank(int number, Dump dump, FlightDumps job) {
    this.number = number;
    this.dump = dump;
    this.job = job;
  }

  @Override
  public RankInfo info() {
    long start = dump.launches.isEmpty() ? job.start() : dump.launches.get(0).time();
    return new RankInfo(start, number + 1L, 0, number, job.size(), true, 0, "", "", 0, "", "", 0);
  }

  @Override
  public void replay(Consumer<Event> sink, Consumer<String> problems) {
    if (this == job.streams().get(0)) {
      job.problems().forEach(problems);
    }
    new DumpReplay(this, sink).run();
  }

  /** Whether its newest calls are known. If not, it may have made any. */
  public boolean known() {
    return dump.file != null && !outdated && !uncounted;
  }

  /** Whether its dump shows work that has not finished. */
  public boolean unfinished() {
    return dump.launches.stream().anyMatch(launch -> !done(launch))
        || dump.cut && memberships.values().stream().anyMatch(own -> own.finished < own.made);
  }

  /** How far it is in each of its groups; for a rank that is not {@link #known}, at least. */
  public List<Count> counts() {
    List<Count> counts = new ArrayList<>();
    for (GroupMember own : memberships.values()) {
      ProcessGroup group = own.group;
      long made = known() ? own.made : group.reached;
      long finished = known() ? own.finished : made;
      long time = Math.max(dump.newest, finished < made ? group.waitedSince : info().time());
      counts.add(
          new Count(group.id, OpKind.ALL_REDUCE, Event.UNKNOWN, made + 1, finished + 1, time));
      own.ways.forEach(
          (way, numbers) -> {
            long least = known() ? numbers.first() : numbers.finishedByPeer();
            int peer = way.peer();
            if (least > 0 && peer != own.index) {
              counts.add(
                  new Count(own.comm(peer), way.kind(), own.rankOf(peer), least, least, time));
            }
          });
    }
    return counts;
  }

  /** The events of a rank that joined its communicators, and is not seen to do more. */
  public void replayIdle(Consumer<Event> sink) {
    new DumpReplay(this, sink).begin();
  }

  /** Where it called its oldest unfinished launch from, or else its last. */
  public CallStack callSite() {
    if (dump.cut || outdated) {
      return CallStack.EMPTY;
    }
    return overtakenAt == 0 && unfinished() ? dump.unfinishedFrom : dump.lastFrom;
  }

  boolean done(DumpedLaunch launch) {
    return launch.done() || overtakenAt != 0 && launch.time() <= overtakenAt;
  }

  void overtaken(DumpedLaunch launch) {
    overtakenAt = Math.max(overtakenAt, launch.time());
  }

  /** The statuses that no entry ties to a group. */
  Stream<Dump.Status> unclaimedStatuses() {
    return dump.statuses.entrySet().stream()
        .filter(status -> !dump.localIds.containsValue(status.getKey()))
        .map(Map.Entry::getValue);
  }
}
