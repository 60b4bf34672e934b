package io.megatrace.event;

/**
 * The application began an annotation. A point has no end.
 *
 * @param parent a record's tracer, or the record of a point or an interval; 0 for a tracer
 * @param seqNum with the name, the key of a point or an interval in its record
 * @param peer the peer of a point or an interval, or {@link #UNKNOWN}
 */
public record MarkBegin(
    long time, long id, long parent, int thread, Kind kind, String name, int seqNum, int peer)
    implements Event {
  /** The kinds of annotation. */
  public enum Kind {
    TRACER,
    RECORD,
    INTERVAL,
    POINT
  }
}
