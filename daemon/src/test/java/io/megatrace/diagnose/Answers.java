package io.megatrace.diagnose;

import java.util.stream.Collectors;

/** Verdicts in the short form that tests compare. */
public final class Answers {
  private Answers() {}

  /** For example {@code missing-call [2]}; findings are joined by commas, and none is empty. */
  public static String of(Verdict verdict) {
    return verdict.findings().stream()
        .map(finding -> finding.kind().label() + " " + finding.culprits())
        .collect(Collectors.joining(", "));
  }

  /** The same without slowdowns, which a loaded machine really causes in a live job. */
  public static String ofHangs(Verdict verdict) {
    return of(
        new Verdict(
            verdict.findings().stream().filter(finding -> !finding.kind().slowdown()).toList(),
            verdict.notes()));
  }
}
