package io.megatrace.dump;

import io.megatrace.event.OpKind;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A process group, put together from its members' dumps. It works out how many collectives each
 * member has called and finished, also where the member's own entries do not say.
 */
final class ProcessGroup {
  final String name;
  final long id;
  final int size;

  /** By rank within the group. */
  final Map<Integer, GroupMember> members = new LinkedHashMap<>();

  String description = "";

  /** Every member has reached this many collectives, since half of them have finished as many. */
  long reached;

  /** When the first member began to wait in a collective after those, or 0. */
  long waitedSince;

  private DumpedLaunch proof;
  private long mostMade;
  private long usualLocalId;
  private boolean hasMessages;
  private boolean evenAllToAlls;
  private long mostFinished;

  /** Some versions give the groups of one split the same name, so the first rank tells apart. */
  ProcessGroup(String name, int firstRank, int size) {
    this.name = name;
    this.size = size;
    id = hash(name + "/" + firstRank);
  }

  /** The id of the communicator that PyTorch makes for the lone messages of two members. */
  long pairId(int one, int other) {
    return hash(id + "/" + Math.min(one, other) + "/" + Math.max(one, other));
  }

  /** For example {@code TENSOR_MODEL_PARALLEL_GROUP (process group 37)}. */
  String label() {
    String group = "process group " + name;
    return description.isEmpty() ? group : description + " (" + group + ")";
  }

  /** Whether the members must agree on the size of this collective. */
  boolean comparesSize(long number, DumpedCall call) {
    return call.kind() != OpKind.ALL_TO_ALL || evenAllToAlls && number > mostFinished;
  }

  /** Settles the members' counts, once all have their launches. */
  void settle() {
    List<GroupMember> seen = members.values().stream().filter(m -> !m.launches.isEmpty()).toList();
    List<GroupMember> whole = seen.stream().filter(member -> !member.rank.dump.cut).toList();
    seen.forEach(GroupMember::count);
    renumber(whole);
    if (!whole.isEmpty()) {
      GroupMember middle =
          whole.stream()
              .sorted(Comparator.comparingLong(member -> member.proven))
              .toList()
              .get(whole.size() / 2);
      reached = middle.proven;
      proof = middle.proof;
    }
    mostMade = seen.stream().mapToLong(member -> member.made).max().orElseThrow();
    mostFinished = seen.stream().mapToLong(member -> member.finished).max().orElseThrow();
    usualLocalId = seen.get(0).rank.dump.localIds.get(name);
    hasMessages = launches(seen).anyMatch(launch -> !launch.collective());
    waitedSince =
        launches(whole)
            .filter(launch -> launch.collective() && !launch.done() && launch.number() > reached)
            .mapToLong(DumpedLaunch::time)
            .min()
            .orElse(0);
    evenAllToAlls = evenAllToAlls(seen);
    members.values().stream().filter(member -> member.rank.dump.file != null).forEach(this::settle);
  }

  private void settle(GroupMember member) {
    if (member.rank.dump.cut) {
      countByStatus(member);
    } else if (member.launches.isEmpty()) {
      countIdle(member);
    } else if (member.made < reached) {
      member.rank.outdated = true;
    } else if (member.finished < reached) {
      catchUp(member);
    }
    member.rank.ahead |= member.proven > reached;
  }

  /** A pickle has the status before the entries, so it outlives a tear. */
  private void countByStatus(GroupMember member) {
    Dump.Status status = status(member);
    if (status == null || hasMessages || status.enqueued() < Math.max(reached, member.made)) {
      member.rank.uncounted = true;
    } else {
      member.made = status.enqueued();
      member.finished = Math.min(member.made, status.completed());
    }
  }

  /**
   * A member with no entry has nothing unfinished, so it has not called what the others are in,
   * unless its status says so. That is only trusted if none of its statuses says otherwise.
   */
  private void countIdle(GroupMember member) {
    Dump.Status status = status(member);
    boolean stoppedThere =
        member.rank.unclaimedStatuses().anyMatch(other -> other.enqueued() == reached);
    member.made = status == null || stoppedThere ? reached : status.enqueued();
    member.finished = member.made;
  }

  /** Ranks that run the same program usually give a group the same local number. */
  private Dump.Status status(GroupMember member) {
    Dump dump = member.rank.dump;
    if (dump.localIds.containsKey(name)) {
      return dump.statuses.get(dump.localIds.get(name));
    }
    Dump.Status guess = dump.statuses.get(usualLocalId);
    boolean fits = guess != null && guess.enqueued() >= reached && guess.enqueued() <= mostMade;
    return fits && !dump.localIds.containsValue(usualLocalId) ? guess : null;
  }

  /**
   * The others finished a collective that this member shows as unfinished, so its GPU did get
   * there. PyTorch stopped looking before that, as it does at a CUDA error.
   */
  private void catchUp(GroupMember member) {
    member.launches.stream()
        .filter(launch -> launch.collective() && member.number(launch) == reached)
        .filter(launch -> proof == null || launch.calls().equals(proof.calls()))
        .forEach(launch -> member.rank.overtaken(launch));
  }

  /** Where numbers mean nothing across ranks, all are taken to have finished as many. */
  private void renumber(List<GroupMember> whole) {
    if (whole.stream().anyMatch(member -> member.rank.dump.miscounted.contains(name))) {
      long most = whole.stream().mapToLong(member -> member.finished).max().orElseThrow();
      for (GroupMember member : whole) {
        member.shift = most - member.finished;
        member.count();
      }
    }
  }

  /**
   * A dump has only an all-to-all's totals, which differ by design where the splits are uneven.
   * They are compared only in a job whose finished all-to-alls were alike on all ranks.
   */
  private static boolean evenAllToAlls(List<GroupMember> seen) {
    Set<Set<DumpedCall>> finished =
        seen.stream()
            .map(member -> allToAlls(member.launches.stream().filter(DumpedLaunch::done)))
            .collect(Collectors.toSet());
    return finished.size() == 1
        && !finished.contains(Set.of())
        && allToAlls(launches(seen)).stream().allMatch(DumpedCall::square);
  }

  private static Set<DumpedCall> allToAlls(Stream<DumpedLaunch> launches) {
    return launches
        .map(launch -> launch.calls().isEmpty() ? null : launch.calls().get(0))
        .filter(Objects::nonNull)
        .filter(call -> call.kind() == OpKind.ALL_TO_ALL)
        .collect(Collectors.toSet());
  }

  private static Stream<DumpedLaunch> launches(List<GroupMember> members) {
    return members.stream().flatMap(member -> member.launches.stream());
  }

  private static long hash(String text) {
    return UUID.nameUUIDFromBytes(text.getBytes(StandardCharsets.UTF_8)).getMostSignificantBits();
  }
}
