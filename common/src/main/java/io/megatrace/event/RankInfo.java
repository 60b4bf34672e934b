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
 * @param ncclVersion as {@code ncclGetVersion} gives it, for example 22809; 0 if not known
 * @param profilerInterface the version through which NCCL loaded the plugin; 0 if not known
 * @param traits a bit for each {@link Trait}
 * @param withheld the bits of {@code mask} that an operator has turned off, now or earlier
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
    int mask,
    int ncclVersion,
    int profilerInterface,
    int traits,
    int withheld)
    implements Event {

  /** What sets a process apart. Their order is part of the stored formats: only append. */
  public enum Trait {
    /** Its NCCL is AMD's. */
    RCCL,
    /** It has made a communicator for its own kernels, with {@code ncclDevCommCreate}. */
    DEVICE_API,
    /** It has called {@code ncclPutSignal}, {@code ncclSignal} or {@code ncclWaitSignal}. */
    SIGNALS,
    /** It has started NVSHMEM. */
    NVSHMEM;

    /** Its bit in {@link RankInfo#traits}. */
    public int bit() {
      return 1 << ordinal();
    }
  }

  /** A rank of whose NCCL nothing is known. */
  public RankInfo(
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
      int mask) {
    this(
        time,
        process,
        seat,
        rank,
        worldSize,
        fromLauncher,
        world,
        host,
        address,
        pid,
        gpuPci,
        gpuUuid,
        mask,
        0,
        0,
        0,
        0);
  }

  /** The same rank, with these facts of its NCCL. */
  public RankInfo withNccl(int version, int profiler, int traitBits, int withheldBits) {
    return new RankInfo(
        time,
        process,
        seat,
        rank,
        worldSize,
        fromLauncher,
        world,
        host,
        address,
        pid,
        gpuPci,
        gpuUuid,
        mask,
        version,
        profiler,
        traitBits,
        withheldBits);
  }

  /** The same rank under another number, in a job of this size. */
  public RankInfo withRank(int number, int size) {
    return new RankInfo(
        time,
        process,
        seat,
        number,
        size,
        fromLauncher,
        world,
        host,
        address,
        pid,
        gpuPci,
        gpuUuid,
        mask,
        ncclVersion,
        profilerInterface,
        traits,
        withheld);
  }

  /** Whether NCCL was asked for events of this type. */
  public boolean records(SpanType type) {
    return (mask & type.bit()) != 0;
  }

  /** Whether some events of this type are missing, because NCCL's mask was changed through RAS. */
  public boolean withholds(SpanType type) {
    return (withheld & type.bit()) != 0;
  }

  /** Whether the process has been seen to have the trait. */
  public boolean has(Trait trait) {
    return (traits & trait.bit()) != 0;
  }

  /** Whether its GPU may be waiting for other ranks in work that is no recorded operation. */
  public boolean hasUnseenTraffic() {
    return has(Trait.DEVICE_API) || has(Trait.SIGNALS) || has(Trait.NVSHMEM);
  }
}
