package io.megatrace.operation;

import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;

/**
 * What is known of one operation on the GPU. Nothing in it comes from a stale report.
 *
 * @param startTime when its first channel began, on the host's clock; 0 if not known. It can be
 *     known while the state is {@link State#UNKNOWN}.
 * @param endTime when its last channel ended, on the host's clock; 0 unless it finished. If it is
 *     not {@link #timed}, it may have ended later.
 * @param gpuNanos earliest start to latest end by the GPU's timer, waiting for peers included; or
 *     {@link Event#UNKNOWN}
 * @param shared whether it was launched with others, whose work the time may include
 * @param realigned whether NCCL reported some of it under a later operation
 * @param marked whether it comes from the library's marks on the stream, and not from NCCL. Its
 *     times are then those of its whole launch, right to a few milliseconds, and it is not timed.
 */
public record Kernel(
    State state,
    long startTime,
    long endTime,
    long gpuNanos,
    boolean shared,
    boolean realigned,
    boolean marked) {
  /** Nothing is known. */
  public static final Kernel UNKNOWN = of(State.UNKNOWN);

  /** How far an operation has got. */
  public enum State {
    /** NCCL has reported no launch: the call or its group is still open, or it needs no kernel. */
    UNLAUNCHED,
    /** Launched, and the GPU has not begun it. */
    QUEUED,
    /** The GPU has begun it and not ended it. */
    RUNNING,
    /** The GPU ended it. */
    FINISHED,
    /** It may be any of these: kernels are not recorded, or the reports were stale or lost. */
    UNKNOWN
  }

  /** A kernel that NCCL reported. */
  public Kernel(
      State state, long startTime, long endTime, long gpuNanos, boolean shared, boolean realigned) {
    this(state, startTime, endTime, gpuNanos, shared, realigned, false);
  }

  /** What marks show of an operation, given the report on its launch or null. */
  static Kernel marked(State state, GpuProgress launch) {
    boolean done = launch != null && launch.timed();
    boolean reached = done || launch != null && launch.exact() && launch.reachedBy() != 0;
    long start = reached ? middle(launch.reachedAfter(), launch.reachedBy()) : 0;
    long end = done ? Math.max(start, middle(launch.doneAfter(), launch.time())) : 0;
    boolean shared = launch != null && launch.first() != launch.last();
    return new Kernel(state, start, end, Event.UNKNOWN, shared, false, true);
  }

  private static long middle(long after, long by) {
    return after + (by - after) / 2;
  }

  static Kernel of(State state) {
    return new Kernel(state, 0, 0, Event.UNKNOWN, false, false);
  }

  /** Whether {@link #gpuNanos} is known. */
  public boolean timed() {
    return gpuNanos >= 0;
  }

  /** Whether the GPU is known not to have ended it. */
  public boolean unfinished() {
    return state == State.QUEUED || state == State.RUNNING;
  }
}
