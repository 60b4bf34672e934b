package io.megatrace.event;

/** The rank entered a call that ends a communicator, or NCCL freed it. */
public record CommEnd(long time, long comm, How how) implements Event {
  /** The steps of a communicator's end. Several may be seen. */
  public enum How {
    FINALIZE,
    REVOKE,
    DESTROY,
    ABORT,
    /** The plugin's finalize, which cannot tell a destroy from an abort. */
    FREED;

    /** Whether the communicator's kernels run on to their end, as they would have without it. */
    public boolean waitsForWork() {
      return this == FINALIZE || this == DESTROY;
    }
  }
}
