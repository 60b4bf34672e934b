package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Something that ranks wait at. All who wait point to it and it points to all who are missing, so
 * the graph has as many edges as ranks, not their square.
 */
public final class WaitPoint extends WaitNode {
  /** What holds it up. */
  public enum Type {
    /** Some have not made the call, or their GPU has not begun it. */
    CALL,
    /** Some have not joined the creation of a communicator. */
    CREATION,
    /** Some have not made the call, and it is not known who should. */
    UNADDRESSED,
    /** All have come, and it does not end. */
    TRANSFER,
    /** All have made the call, but one is stuck in something earlier, or is gone. */
    BEHIND
  }

  final Type type;
  final long comm;

  final MatchedSequence sequence;

  final Set<Wait> waits = new LinkedHashSet<>();
  final List<JobRank> missing = new ArrayList<>();

  final List<Integer> unlogged = new ArrayList<>(0);

  final List<JobRank> quitters = new ArrayList<>(0);

  final List<Integer> suspects = new ArrayList<>(0);

  /** Whether {@link #missing} is only a guess, which accuses nobody. */
  boolean guessed;

  private final WaitGraph graph;
  private final Awaited awaited;
  private Wait longest;

  WaitPoint(WaitGraph graph, Type type, long comm, Awaited awaited) {
    this.graph = graph;
    this.type = type;
    this.comm = comm;
    this.awaited = awaited;
    sequence = awaited instanceof Awaited.Indexed call ? call.participant().sequence() : null;
    graph.add(this);
  }

  /** What holds it up. */
  public Type type() {
    return type;
  }

  /** Its communicator's id, or 0. */
  public long comm() {
    return comm;
  }

  /** What ranks wait in here. */
  public Awaited awaited() {
    return awaited;
  }

  /** Null unless it is about an operation whose partners are known. */
  public MatchedSequence sequence() {
    return sequence;
  }

  /** Who waits here, and since when. */
  public Set<Wait> waits() {
    return Collections.unmodifiableSet(waits);
  }

  /** The ranks with a log that it waits for. */
  public List<JobRank> missing() {
    return Collections.unmodifiableList(missing);
  }

  /** Missing ranks that left no log. */
  public List<Integer> unlogged() {
    return Collections.unmodifiableList(unlogged);
  }

  /** Missing ranks that destroyed the communicator and went on with other work. */
  public List<JobRank> quitters() {
    return Collections.unmodifiableList(quitters);
  }

  /** Ranks among which the missing ones are, when they cannot be told. */
  public List<Integer> suspects() {
    return Collections.unmodifiableList(suspects);
  }

  /** Whether being missing here is a fault. */
  boolean accuses() {
    return !guessed && type != Type.TRANSFER && type != Type.BEHIND;
  }

  /** Whether some rank cannot go on until the missing ones come. */
  public boolean surelyHolds() {
    return accuses() && waits.stream().anyMatch(Wait::sure);
  }

  void expect(JobRank member) {
    graph.expect(member, this);
    missing.add(member);
  }

  /** A rank's side of its sequence. */
  public Optional<Participant> side(JobRank member) {
    return member.participants().stream().filter(side -> side.sequence() == sequence).findFirst();
  }

  /** The wait that proves most: one that is overdue, else one that is sure, else the oldest. */
  Wait longest() {
    if (longest == null) {
      Timeouts timeouts = graph.timeouts();
      longest =
          Collections.max(
              waits,
              Comparator.comparing((Wait wait) -> wait.overdue(timeouts.stall(), timeouts))
                  .thenComparing(Wait::sure)
                  .thenComparingLong(Wait::age));
    }
    return longest;
  }

  /** Whether some rank has waited here for so long. */
  boolean overdue(long limit) {
    return !waits.isEmpty() && longest().overdue(limit, graph.timeouts());
  }

  public List<JobRank> waiters() {
    return waits.stream().map(Wait::member).toList();
  }

  @Override
  List<? extends WaitNode> next(boolean sureOnly) {
    return missing.stream().map(graph::node).toList();
  }

  @Override
  List<? extends WaitNode> previous() {
    return waits.stream().map(wait -> graph.node(wait.member())).toList();
  }
}
