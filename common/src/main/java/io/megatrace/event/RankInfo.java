package io.megatrace.event;

/**
 * Who a stream belongs to. It comes again when something more is learnt, such as the GPU or a new
 * number from a larger communicator; the latest holds. Text that is not known is empty.
 *
 * @param time when the process began to record, the same in every repeat
 * @param process a random number that names the process
 * @param seat which of the process's ranks this is, from 0; with {@code process} it names the
 *     stream for good
 * @param rank the job's number for it
 * @param worldSize the job's rank count, or {@link #UNKNOWN}
 * @param fromLauncher whether a launcher gave the number, rather than a communicator
 * @param world id of the largest communicator known when this was written, or 0
 * @param address MY_POD_IP, else the host's address
 * @param gpuPci for example {@code 0000:18:00.0}
 * @param mask the {@link SpanType} bits asked of NCCL; 0 if the profiler plugin is not in use
 */
public record RankInfo(
    long time,
    long process,
    int seat,
    int rank,
    int worldSize,
    boolean fromLauncher,
    long world,
    String host,
    String address,
    int pid,
    String gpuPci,
    String gpuUuid,
    int mask)
    implements Event {

  /** Whether NCCL was asked for events of this type. */
  public boolean records(SpanType type) {
    return (mask & type.bit()) != 0;
  }
}
