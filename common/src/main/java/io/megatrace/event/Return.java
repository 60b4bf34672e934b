package io.megatrace.event;

import java.util.List;

/**
 * The {@link Operation} or {@link Call} with this id returned.
 *
 * @param result its {@code ncclResult_t}; 0 for a function that returns something else
 */
public record Return(long time, long id, int result) implements Event {
  /** The result of a failed system call, such as one on a socket. */
  public static final int SYSTEM_ERROR = 2;

  /** The result of a check inside NCCL that failed. */
  public static final int INTERNAL_ERROR = 3;

  /** The result of a wait that NCCL gave up. */
  public static final int TIMEOUT = 8;

  /** The result that blames another rank or the network. */
  public static final int REMOTE_ERROR = 6;

  /** The result of a call that goes on in the background. It is no failure. */
  public static final int IN_PROGRESS = 7;

  private static final List<String> NAMES =
      List.of(
          "Success",
          "UnhandledCudaError",
          "SystemError",
          "InternalError",
          "InvalidArgument",
          "InvalidUsage",
          "RemoteError",
          "InProgress",
          "Timeout");

  /** Whether the call failed. */
  public boolean failed() {
    return result != 0 && result != IN_PROGRESS;
  }

  /** For example {@code ncclInvalidUsage}. */
  public static String name(int result) {
    return result >= 0 && result < NAMES.size() ? "nccl" + NAMES.get(result) : "result " + result;
  }
}
