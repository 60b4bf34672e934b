package io.megatrace.event;

/**
 * {@code ncclCommGetAsyncError} reported an error that NCCL had met on a thread of its own. This is
 * how a network failure shows. It comes once for a communicator and a result, when the application
 * or NCCL first asks.
 *
 * @param result the {@code ncclResult_t}
 * @param text NCCL's last warning in the process, which is usually about this error; or empty
 */
public record AsyncError(long time, long comm, int result, String text) implements Event {
  /** The name of the function that reports it. */
  public static final String FUNCTION = "ncclCommGetAsyncError";
}
