package io.megatrace.record;

/** A count of records: those that are lines of the rank log, and the rest. */
public record Tally(long operations, long others) {
  /** No records. */
  public static final Tally NONE = new Tally(0, 0);

  public long total() {
    return operations + others;
  }

  /** What this count has beyond another. */
  public Tally beyond(Tally other) {
    return new Tally(
        Math.max(0, operations - other.operations), Math.max(0, others - other.others));
  }

  public Tally plus(Tally other) {
    return new Tally(operations + other.operations, others + other.others);
  }
}
