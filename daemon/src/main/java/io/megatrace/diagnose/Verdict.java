package io.megatrace.diagnose;

import java.util.List;

/**
 * The outcome of a diagnosis.
 *
 * @param findings the root cause first
 * @param notes what could not be seen
 * @param doubt why a hang cannot be ruled out though none was found, as a clause; else empty
 * @param run the name of the run that was judged, or empty
 */
public record Verdict(List<Finding> findings, List<String> notes, String doubt, String run) {
  /** One that names no run. */
  public Verdict(List<Finding> findings, List<String> notes, String doubt) {
    this(findings, notes, doubt, "");
  }

  /** One that leaves no doubt. */
  public Verdict(List<Finding> findings, List<String> notes) {
    this(findings, notes, "");
  }

  /** The same doubt, with other findings and notes. */
  public Verdict with(List<Finding> otherFindings, List<String> otherNotes) {
    return new Verdict(otherFindings, otherNotes, doubt, run);
  }

  /** The same, as the verdict on this run. */
  public Verdict on(String name) {
    return new Verdict(findings, notes, doubt, name);
  }
}
