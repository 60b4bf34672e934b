package io.megatrace.event;

/**
 * The rank entered the creation of a communicator. Only the preload sees this. A {@link CommReady}
 * follows once the communicator exists, or a failing {@link Return} for {@code call}.
 *
 * @param call the {@link Call} that creates it
 * @param comm the id, equal on all members; 0 for a split that the rank only takes part in
 * @param parent the communicator that it comes from, or 0
 * @param ordinal for a split, which of the parent's splits this is, from 1; all of the parent's
 *     ranks must make it
 * @param size {@link #UNKNOWN} for a split
 * @param rank the rank within the new communicator; {@link #UNKNOWN} for a split
 */
public record CommBegin(
    long time, long call, long comm, How how, long parent, int ordinal, int size, int rank)
    implements Event {
  /** The ways to make a communicator. */
  public enum How {
    INIT,
    SPLIT,
    SHRINK,
    GROW
  }
}
