package io.megatrace.view.top;

import java.util.Comparator;

/**
 * One rank in the table. Text is raw.
 *
 * @param state a word on the rank's part in the findings and on its process
 * @param place the line of code on which it has gone quiet, or empty
 * @param gpu where its GPU stands still, or empty
 * @param ageNanos since its last operation; negative if it has made none
 * @param callsPerSecond NaN if not known, as is {@code bytesPerSecond}
 * @param behind how many collectives it lacks of the member that has made the most
 * @param lost records
 */
record RankRow(
    int rank,
    Role role,
    String state,
    String host,
    String operation,
    String place,
    String gpu,
    long ageNanos,
    double callsPerSecond,
    double bytesPerSecond,
    long behind,
    long lost) {

  /** Rank decides last and age not at all, so that a healthy job's rows keep still. */
  static final Comparator<RankRow> WORST_FIRST =
      Comparator.comparing(RankRow::role)
          .thenComparing(Comparator.comparingLong(RankRow::behind).reversed())
          .thenComparing(Comparator.comparingLong(RankRow::lost).reversed())
          .thenComparingInt(RankRow::rank);

  /** A rank's part in the findings, the worst first. */
  enum Role {
    ROOT_CULPRIT,
    CULPRIT,
    WAITING,
    HELD_UP,
    NONE
  }
}
