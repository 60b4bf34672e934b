package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Something that ranks wait at. All who wait point to it and it points to all who are missing, so
 * the graph has as many edges as ranks, not their square.
 */
public final class WaitPoint extends Node {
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

  public final Type type;
  public final long comm;

  /** Null unless it is about an operation whose partners are known. */
  public final MatchedSequence sequence;

  public final Set<Wait> waits = new LinkedHashSet<>();
  public final List<JobRank> missing = new ArrayList<>();

  /** Missing ranks that left no log. */
  public final List<Integer> unlogged = new ArrayList<>(0);

  /** Missing ranks that destroyed the communicator and went on with other work. */
  public final List<JobRank> quitters = new ArrayList<>(0);

  /** Ranks among which the missing ones are, when they cannot be told. */
  public final List<Integer> suspects = new ArrayList<>(0);

  /** Whether {@link #missing} is only a guess, which accuses nobody. */
  boolean guessed;

  private final Supplier<String> call;

  WaitPoint(Type type, long comm, MatchedSequence sequence, Supplier<String> call) {
    this.type = type;
    this.comm = comm;
    this.sequence = sequence;
    this.call = call;
  }

  /** The call, in words. */
  public String call() {
    return call.get();
  }

  /** Whether being missing here is a fault. */
  boolean accuses() {
    return !guessed && type != Type.TRANSFER && type != Type.BEHIND;
  }

  /** Whether some rank cannot go on until the missing ones come. */
  public boolean surelyHolds() {
    return accuses() && waits.stream().anyMatch(wait -> wait.strength() == Wait.Strength.SURE);
  }

  void expect(JobRank member) {
    missing.add(member);
    member.awaitedAt.add(this);
  }

  public List<JobRank> waiters() {
    return waits.stream().map(Wait::member).toList();
  }

  @Override
  public List<? extends Node> next(boolean sureOnly) {
    return missing;
  }

  @Override
  public List<? extends Node> previous() {
    return waiters();
  }
}
