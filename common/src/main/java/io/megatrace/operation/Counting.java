package io.megatrace.operation;

import io.megatrace.event.RankInfo;
import io.megatrace.event.SpanType;

/**
 * Which work a release of NCCL forgets to count on the host. After such work, reports describe
 * other work than they name: see {@link Channel}. Saved states hold the order: only append.
 */
enum Counting {
  /** An old recording, or RCCL. It may have the faults of any release. */
  UNRECORDED,
  /** It forgets sends to self. */
  TO_2_28,
  /** It also forgets a group's broadcasts from several roots, and reports no broadcast. */
  TO_2_30,
  /** It counts every send and receive, and forgets every broadcast that it does not report. */
  FROM_2_31,
  /** An operator has turned the reports off, and all work launched meanwhile is forgotten. */
  WITHHELD;

  /**
   * NCCL takes the newest interface that it knows, which so tells even a release that is hidden.
   */
  static Counting of(RankInfo rank) {
    if (rank.withholds(SpanType.KERNEL_CH)) {
      return WITHHELD;
    }
    if (rank.profilerInterface() == 0 || rank.has(RankInfo.Trait.RCCL)) {
      return UNRECORDED;
    }
    if (rank.profilerInterface() <= 5) {
      return TO_2_28;
    }
    return rank.profilerInterface() == 6 ? TO_2_30 : FROM_2_31;
  }
}
