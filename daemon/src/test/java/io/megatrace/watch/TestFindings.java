package io.megatrace.watch;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import java.util.List;

/** Findings that hold only what a test is about. */
public final class TestFindings {
  /** In nanoseconds. */
  public static final long SECOND = 1_000_000_000L;

  private TestFindings() {}

  /** A hang that rank 99 waits in. */
  public static Finding hang(
      FindingKind kind, long sinceSeconds, long seconds, Integer... culprits) {
    return of(kind, true, sinceSeconds, seconds, List.of(culprits));
  }

  /** A finding that stops nobody. */
  public static Finding mild(FindingKind kind, long seconds, Integer... culprits) {
    return of(kind, false, 0, seconds, List.of(culprits));
  }

  private static Finding of(
      FindingKind kind, boolean hang, long since, long seconds, List<Integer> ranks) {
    return new Finding(
        kind,
        ranks,
        List.of(99),
        kind.label() + " for " + seconds + " s",
        List.of(),
        1,
        "",
        since * SECOND,
        seconds * SECOND,
        0,
        hang,
        List.of(),
        List.of(),
        "");
  }
}
