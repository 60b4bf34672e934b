package io.megatrace.diagnose.job;

import java.util.List;
import java.util.Locale;

/**
 * A communicator as people know it.
 *
 * @param name made from its members, so that it is the same from run to run
 * @param members the job's ranks, ascending, as far as they left a log
 */
public record CommLabel(long id, String name, List<Integer> members, Role role) {
  /** The kind of parallelism that its traffic suggests. */
  public enum Role {
    UNKNOWN,
    DATA,
    TENSOR,
    PIPELINE,
    EXPERT;

    /** For example {@code data}; empty if it is not known. */
    public String label() {
      return this == UNKNOWN ? "" : name().toLowerCase(Locale.ROOT);
    }
  }
}
