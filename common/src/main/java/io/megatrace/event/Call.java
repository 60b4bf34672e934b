package io.megatrace.event;

import java.util.List;
import java.util.Set;

/**
 * The entry of an NCCL function that is not an {@link Operation}. Of nested groups, {@code
 * libmegatrace.so} records only the outermost start and end.
 *
 * @param function for example {@code ncclGroupEnd}
 * @param signature a letter for each argument: {@code p} pointer, {@code i} signed number, {@code
 *     z} unsigned number, {@code c} communicator handle, {@code h} hash that stands for a secret
 * @param comm the id of the communicator that it was given, or 0
 */
public record Call(
    long time,
    long id,
    int thread,
    String function,
    String signature,
    List<Long> arguments,
    long comm)
    implements Event {
  /** The name of the call that opens a group. */
  public static final String GROUP_START = "ncclGroupStart";

  /** The name of the call that launches a group, and blocks if its peers are not connected yet. */
  public static final String GROUP_END = "ncclGroupEnd";

  private static final Set<String> MEETINGS =
      Set.of("ncclCommWindowRegister", "ncclDevCommCreate", "ncclCommSuspend", "ncclCommResume");

  /** Whether the function returns only once every rank of its communicator has called it. */
  public static boolean meets(String function) {
    return MEETINGS.contains(function);
  }
}
