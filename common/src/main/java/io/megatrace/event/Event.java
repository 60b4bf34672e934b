package io.megatrace.event;

/**
 * One thing that happened on one rank. Queues, log directories and the original tool's logs all
 * yield these.
 *
 * <p>A rank's stream opens with a {@link RankInfo} and is in causal order: a parent precedes its
 * children. Times rise within a thread and nearly so across threads. Any event may be missing after
 * a {@link Loss} or where old history was trimmed, so readers ignore a reference to an id that they
 * do not know.
 *
 * <p>Operations, calls, spans and marks draw their ids from one space. An id is positive, never
 * reused in its process, and rises in small regular steps within a thread. Zero means none.
 */
public sealed interface Event
    permits RankInfo,
        RankEnd,
        CommBegin,
        CommReady,
        CommEnd,
        Operation,
        Call,
        Return,
        AsyncError,
        SpanStart,
        SpanState,
        SpanStop,
        MarkBegin,
        MarkMeta,
        MarkEnd,
        GpuProgress,
        GpuStatus,
        Loss {
  /** The value of a rank, size, type or other small number that was not seen. */
  int UNKNOWN = -1;

  /** Unix nanoseconds on the clock of the rank's host. */
  long time();
}
