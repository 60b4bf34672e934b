package io.megatrace.event;

/**
 * The entry of a collective, a send or a receive: once, however many doors saw it. Unless it is a
 * {@link #captured capture} it is one line of the rank log.
 *
 * <p>If it came through the preload, a {@link Return} with its id says that the call returned. That
 * means enqueued, and inside a group only noted; the GPU's progress is in {@link GpuProgress}
 * events and in its {@link SpanType#KERNEL_CH} spans.
 *
 * @param opCount the communicator's collectives so far, or its sends to (receives from) this peer.
 *     The library counts, so it stays right across a loss.
 * @param sequence like {@code opCount}, but graph replays and direct calls are each counted apart.
 *     Ranks may see the two interleave differently, so this is the number to match ranks by.
 * @param count elements, as the caller passed them
 * @param dataType see {@link DataTypes}; may be {@link #UNKNOWN}
 * @param reduction NCCL's value, or {@link #UNKNOWN} if there is none or it was not seen
 * @param peer the root or the peer, as a rank of the communicator, or {@link #UNKNOWN} if none
 * @param group equal for the operations that one outermost group launches together: the id of its
 *     {@code ncclGroupStart} {@link Call}, else of its {@link SpanType#GROUP_API} or {@link
 *     SpanType#GROUP} span; 0 for a lone call
 */
public record Operation(
    long time,
    long id,
    int thread,
    long comm,
    OpKind kind,
    long opCount,
    long sequence,
    long count,
    int dataType,
    int reduction,
    int peer,
    long stream,
    long sendBuffer,
    long recvBuffer,
    long group,
    int flags)
    implements Event {
  /** Flag: the preload saw the call. */
  public static final int PRELOAD = 1;

  /** Flag: the call was captured into a graph, so nothing ran and no counter advanced. */
  public static final int CAPTURED = 2;

  /**
   * Flag: one replay of a captured operation. {@code time} is when NCCL reported it, or with {@link
   * #PRELOAD} when the graph was launched.
   */
  public static final int REPLAY = 4;

  /** Flag: the caller used {@code ncclBcast}, the in-place name of a broadcast. */
  public static final int BCAST = 8;

  /** Flag: it comes from the table of newest calls, having been dropped from a full ring. */
  public static final int RECOVERED = 16;

  /** Flag: the source names no communicator, so {@code comm} is a guess. */
  public static final int GUESSED_COMM = 32;

  /** Flag: {@code count} need not equal the partners', as in an all-to-all with uneven splits. */
  public static final int UNEVEN = 128;

  /** Whether the flag is set. */
  public boolean is(int flag) {
    return (flags & flag) != 0;
  }

  /** Whether this only captured the operation into a graph. */
  public boolean captured() {
    return is(CAPTURED);
  }
}
