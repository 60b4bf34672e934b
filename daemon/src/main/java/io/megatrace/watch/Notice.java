package io.megatrace.watch;

import io.megatrace.diagnose.Finding;
import java.util.List;
import java.util.Locale;

/**
 * A step in the life of a finding.
 *
 * @param run the job's name, raw
 * @param notes what the verdict could not see
 * @param reason why it cleared, or empty
 */
public record Notice(Type type, String run, Finding finding, List<String> notes, String reason) {
  /** What happened to the finding. */
  public enum Type {
    APPEARED,
    /** The hang has lasted long enough to act on. */
    ACTION,
    CLEARED;

    /** The name that users see. */
    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }
}
