package io.megatrace.event;

/**
 * Records are missing at about this point of the stream. A process that holds several ranks reports
 * its loss on the first and repeats it on the others with counts of 0.
 *
 * @param records how many, operations included
 * @param operations how many lines the rank log lacks. Those that were {@link Operation#RECOVERED}
 *     are not counted.
 */
public record Loss(long time, long records, long operations, Cause cause) implements Event {
  /**
   * Whether operations may be among the records. Counts of 0 repeat another rank's loss, and a
   * damaged file's are a lower bound.
   */
  public boolean mayHideCalls() {
    return cause != Cause.RING_FULL || records == 0 || operations > 0;
  }

  /** Why records were lost. */
  public enum Cause {
    /** The ring was full, or its file system was. */
    RING_FULL,
    /** Part of a queue or a file could not be read; the counts are a lower bound. */
    DAMAGED,
    /** The size limit removed old history. */
    TRIMMED,
    /** The original tool's log skips these counts. */
    GAP,
    /** The call was on a communicator past the most that the library follows. */
    TOO_MANY_COMMUNICATORS
  }
}
