package io.megatrace.evidence;

import java.util.List;

/**
 * What the kernel says of a quiet rank's process, in whatever language it is written.
 *
 * @param threads the main one first, then those that are stopped or stuck; equal ones once
 * @param children the main threads of those child processes that are stopped or stuck
 * @param asleepSince since when the main thread has not woken, in Unix nanoseconds, or 0
 * @param counters what the process has used since it began, at the Unix time {@code nanos}
 * @param lately what it has used since the reading before
 * @param sinceQuiet what it has used since the quiet spell's first reading
 */
public record ProcessState(
    List<Threads> threads,
    List<Threads> children,
    long asleepSince,
    Usage counters,
    Usage lately,
    Usage sinceQuiet) {
  /** A few past quiet spells are kept, to show what a rank did in a pause. */
  public static final Topic<ProcessState> TOPIC = new Topic<>("process", ProcessState.class, 4);

  /**
   * Some threads that are alike.
   *
   * @param state the letter that ps shows
   * @param channel the kernel function in which they sleep, or empty
   */
  public record Threads(String name, String state, String channel, int count) {
    /** Whether a signal or a debugger has stopped them. */
    public boolean stopped() {
      return state.equalsIgnoreCase("T");
    }

    /** Whether they sleep and cannot be woken, or wait for a file system in user space. */
    public boolean stuck() {
      return state.equals("D") || channel.equals("request_wait_answer");
    }
  }

  /**
   * Processor time and I/O over a span of time.
   *
   * @param mainCpuNanos the main thread's share of {@code cpuNanos}
   * @param mainWakings how often the main thread woke
   */
  public record Usage(
      long nanos, long cpuNanos, long mainCpuNanos, long mainWakings, long read, long written) {
    /** The use between earlier counters and these. */
    public Usage minus(Usage earlier) {
      return new Usage(
          nanos - earlier.nanos,
          cpuNanos - earlier.cpuNanos,
          mainCpuNanos - earlier.mainCpuNanos,
          mainWakings - earlier.mainWakings,
          read - earlier.read,
          written - earlier.written);
    }

    /** An amount of this span, for each second of it. */
    public double perSecond(long amount) {
      return nanos > 0 ? amount * 1e9 / nanos : 0;
    }
  }
}
