package io.megatrace.dump;

import io.megatrace.dump.DumpedLaunch.State;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Puts one process group's entries in one dump together into launches.
 *
 * <p>PyTorch counts a group's collectives, and apart from them its lone messages and batches. The
 * calls of a batch have equal counts and no state. An entry named {@code coalesced} closes the
 * batch, with the state of all of them and no tensors.
 */
final class GroupEntries {
  /** The entries of one launch. */
  static final class Draft {
    final GroupEntries group;
    final List<DumpedCall> calls = new ArrayList<>(1);
    final long collectives;
    final long messages;
    final Dict first;
    Dict last;
    boolean closed;

    /** How many batches of messages had been counted as collectives by then. */
    long batches;

    private Draft(GroupEntries group, Dict entry, long collectives, long messages) {
      this.group = group;
      this.collectives = collectives;
      this.messages = messages;
      first = entry;
    }

    boolean ofMessages() {
      return !calls.isEmpty() && calls.get(0).kind().pointToPoint();
    }
  }

  final String name;
  final long localId;
  private Draft newest;
  private long batches;

  GroupEntries(String name, long localId) {
    this.name = name;
    this.localId = localId;
  }

  /**
   * Takes the group's next entry.
   *
   * @param call null if the entry describes none
   * @param follows whether no entry is missing before this one
   * @return the launch that the entry begins, or null
   */
  Draft add(Dict entry, DumpedCall call, boolean closes, boolean follows) {
    long collectives = entry.count("collective_seq_id");
    long messages = entry.count("p2p_seq_id");
    Draft before = newest;
    boolean joins =
        before != null
            && !before.closed
            && before.collectives == collectives
            && before.messages == messages
            && (call == null || call.kind().pointToPoint() == before.ofMessages());
    if (!joins) {
      newest = new Draft(this, entry, collectives, messages);
    }
    if (call != null) {
      newest.calls.add(call);
    }
    // PyTorch 2.4 and 2.5 count a batch of messages among the collectives.
    long messagesBefore = before == null ? 0 : before.messages;
    if (!joins && follows && newest.ofMessages() && messages == messagesBefore) {
      batches++;
    }
    newest.batches = batches;
    newest.last = entry;
    newest.closed = closes;
    return joins ? null : newest;
  }

  /** Whether its numbers include an unknown count of batches, if the dump lacks its beginning. */
  boolean countsBatches() {
    return batches > 0;
  }

  /**
   * The launch of a draft.
   *
   * @param status the group's, if the dump leaves out what has finished; else null
   * @param repeated the lists of calls so far, since a training loop has few different ones
   */
  DumpedLaunch launch(
      Draft draft, Dump.Status status, Map<List<DumpedCall>, List<DumpedCall>> repeated) {
    List<DumpedCall> calls =
        draft.ofMessages() || draft.calls.size() < 2 ? draft.calls : List.of(sum(draft.calls));
    State state =
        switch (draft.last.text("state")) {
          case "completed" -> State.COMPLETED;
          case "started" -> State.STARTED;
          default -> State.SCHEDULED;
        };
    String seen =
        state == State.STARTED ? "time_discovered_started_ns" : "time_discovered_completed_ns";
    boolean leftBehind = status != null && !draft.closed && finished(draft, status);
    return new DumpedLaunch(
        name,
        repeated.computeIfAbsent(calls, List::copyOf),
        draft.closed || leftBehind,
        Math.max(0, draft.collectives - draft.batches),
        draft.first.number("time_created_ns"),
        leftBehind ? State.COMPLETED : state,
        draft.last.number(seen));
  }

  /**
   * A dump of unfinished work keeps a finished batch's calls, as they have no state, and drops the
   * entry that closed it. For a batch of one call, only the status tells that from an unfinished
   * lone call, though it does not say which of the two counts it gives.
   */
  private boolean finished(Draft draft, Dump.Status status) {
    long done = status.completed();
    if (draft.calls.size() > 1) {
      return true;
    }
    if (!draft.ofMessages()) {
      return newest.messages == 0 && draft.collectives <= done;
    }
    return done == status.enqueued()
        || draft.messages <= done && done <= newest.messages && done != draft.collectives
        || draft.collectives < done && done <= newest.collectives;
  }

  /** Coalesced collectives share one number, so they are compared as one. */
  private static DumpedCall sum(List<DumpedCall> calls) {
    DumpedCall first = calls.get(0);
    long count =
        (long) Math.min(TorchCalls.MAX_COUNT, calls.stream().mapToDouble(DumpedCall::count).sum());
    return new DumpedCall(first.kind(), first.dataType(), count, first.peer(), false);
  }
}
