package io.megatrace.event;

/**
 * Whether the library sees the rank's GPU, and so reports {@link GpuProgress}. It comes before the
 * rank's first operation and again when it changes. Detail {@code calls} has none.
 *
 * @param error the driver's {@code CUresult} for {@link Sight#FAILED} and {@link Sight#STICKY};
 *     else 0
 */
public record GpuStatus(long time, Sight sight, int error) implements Event {
  /** That the GPU is seen, or why not. */
  public enum Sight {
    SEEN,
    /** The job has not loaded the CUDA driver. */
    NO_DRIVER,
    /** The driver lacks a function that the library needs. */
    OLD_DRIVER,
    /** There is no preload, and this NCCL does not tell its plugin the stream. */
    NO_STREAM,
    /** One of the library's calls to the driver failed. */
    FAILED,
    /** The job's CUDA context has an error that it cannot recover from. */
    STICKY
  }
}
