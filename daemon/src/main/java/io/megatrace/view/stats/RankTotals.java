package io.megatrace.view.stats;

import io.megatrace.operation.Execution;

/** The operations of one rank, or of several, added up. */
final class RankTotals {
  long calls;
  long bytes;
  long enqueueNanos;

  void add(Execution execution) {
    calls++;
    bytes += Math.max(0, execution.bytes());
    enqueueNanos += Math.max(0, execution.enqueueNanos());
  }

  void add(RankTotals other) {
    calls += other.calls;
    bytes += other.bytes;
    enqueueNanos += other.enqueueNanos;
  }
}
