package io.megatrace.event;

/**
 * A communicator exists. It comes again if a second door adds facts; the latest holds. With the
 * plugin alone there is no {@link CommBegin} before it.
 *
 * @param comm the id, equal on all members: the rank log's {@code groupHash}
 * @param size {@link #UNKNOWN} if neither door could tell
 * @param rank the rank within this communicator, or {@link #UNKNOWN}
 * @param nodes how many nodes it spans, or {@link #UNKNOWN}
 * @param ncclHash NCCL's own hash as given to the plugin, or 0
 * @param handle the {@code ncclComm_t}, or 0
 * @param name the application's name for it, or empty
 * @param shared whether {@code time} is a moment that all members share: the end of a blocking
 *     creation, or the plugin's init. Use the first such event of a communicator.
 */
public record CommReady(
    long time,
    long comm,
    int size,
    int rank,
    int nodes,
    long ncclHash,
    long handle,
    String name,
    boolean shared)
    implements Event {}
