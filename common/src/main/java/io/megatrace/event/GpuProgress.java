package io.megatrace.event;

/**
 * The CUDA driver was asked, at {@code time}, how far the GPU has got with a communicator's oldest
 * unfinished <em>launch</em>: a lone call, an outermost group, or one replay of a graph. The
 * library sees that by marks which it puts on the stream before and after the launch.
 *
 * <p>NCCL runs a communicator's launches in order, so this also speaks of those before and after.
 * Each marked launch gets one {@link State#DONE}. A state that lasts comes again every second,
 * which proves that the library still looks.
 *
 * @param first the launch's first {@link Operation} on the communicator; 0 for a graph whose
 *     replays NCCL reports itself
 * @param last its last one, or 0 likewise
 * @param reachedAfter the GPU reached the launch after this time and by {@code reachedBy}; both are
 *     0 if that is not known
 * @param doneAfter the GPU ended the launch after this time and by {@code time}, or 0
 * @param error for {@link State#LOST} the driver's {@code CUresult}; else 0
 */
public record GpuProgress(
    long time,
    long comm,
    long first,
    long last,
    State state,
    int flags,
    long reachedAfter,
    long reachedBy,
    long doneAfter,
    int error)
    implements Event {

  /** Flag: launches without marks came just before it, and the GPU may still be in one of those. */
  public static final int AFTER_GAP = 1;

  /** Flag: no mark follows the launch, so its end will not be seen. */
  public static final int OPEN_ENDED = 2;

  /** Flag: the marks stand around a whole graph, which also holds the job's own kernels. */
  public static final int GRAPH = 4;

  /** Flag: the launch has no marks, and the library asked whether its stream is empty. */
  public static final int TAIL = 8;

  /** What the driver answered. */
  public enum State {
    /** The GPU has not reached the launch. */
    WAITING,
    /** It has reached the launch and not ended it. */
    INSIDE,
    /** It has ended the launch. */
    DONE,
    /** The stream of a {@link #TAIL} has work left: NCCL's, or later work of the job's. */
    BUSY,
    /** Nothing more will be known of the communicator's unfinished launches. */
    LOST
  }

  /** Whether the flag is set. */
  public boolean is(int flag) {
    return (flags & flag) != 0;
  }

  /** Whether it tells which operations the GPU is in, or that it is in none on the communicator. */
  public boolean exact() {
    return first != 0
        && (state == State.WAITING && !is(AFTER_GAP)
            || state == State.INSIDE && !is(GRAPH | OPEN_ENDED));
  }

  /** Whether the GPU may be inside an operation of the communicator, with no telling which. */
  public boolean mayHideOperation() {
    return state == State.BUSY
        || state == State.WAITING && is(AFTER_GAP)
        || state == State.INSIDE && is(GRAPH);
  }

  /** Whether it tells when the GPU reached and ended these operations, and no other work. */
  public boolean timed() {
    return state == State.DONE && reachedBy != 0 && !is(GRAPH | TAIL);
  }
}
