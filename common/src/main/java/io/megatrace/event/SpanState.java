package io.megatrace.event;

/**
 * A span changed state.
 *
 * @param state NCCL's number for it
 * @param value the state's argument: bytes moved, operations appended, or for {@link
 *     #KERNEL_CH_STOP} the GPU's timer; else 0
 */
public record SpanState(long time, long id, int state, long value) implements Event {
  /** The state that carries the end of a channel's kernel. */
  public static final int KERNEL_CH_STOP = 22;
}
