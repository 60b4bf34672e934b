package io.megatrace.event;

import java.util.function.Consumer;

/**
 * All the events of an intercepted operation that returned at once and well, as one value. Most
 * calls are of this kind, and handling one in a single step costs far less than in eight. A
 * consumer must end up exactly where {@link #events} would have left it. The history's tables are
 * read back through that method, so changing what it gives changes their format.
 *
 * <p>If the plugin saw the call too, it has a GroupApi span as long as the call, a CollApi span
 * that is an instant at its start, and a Coll span.
 *
 * @param returned the time of its return
 * @param idStep what each span's id adds to the id before it; 0 if there are no spans
 * @param coll the Coll span's detail; null if there are no spans
 */
public record PlainCall(
    Operation operation,
    long returned,
    long idStep,
    SpanDetail.Coll coll,
    long collStarted,
    long collStopped) {
  private static final SpanDetail LONE = new SpanDetail.GroupApi(false, 1);

  /** One that only the preload saw. */
  public PlainCall(Operation operation, long returned) {
    this(operation, returned, 0, null, 0, 0);
  }

  /** Whether the plugin saw it too. */
  public boolean hasSpans() {
    return coll != null;
  }

  /** How many events it stands for. */
  public int size() {
    return hasSpans() ? 8 : 2;
  }

  /** Gives its events, in order. */
  public void events(Consumer<Event> sink) {
    sink.accept(operation);
    if (hasSpans()) {
      long time = operation.time();
      sink.accept(
          new SpanStart(
              time,
              groupId(),
              0,
              operation.thread(),
              SpanType.GROUP_API,
              operation.comm(),
              0,
              LONE));
      sink.accept(apiStart());
      sink.accept(new SpanStop(time, apiId()));
      sink.accept(collStart());
      sink.accept(new SpanStop(collStopped, collId()));
      sink.accept(new SpanStop(returned, groupId()));
    }
    sink.accept(result());
  }

  /** Its last event. */
  public Return result() {
    return new Return(returned, operation.id(), 0);
  }

  /** The start of its CollApi span. */
  public SpanStart apiStart() {
    return child(operation.time(), apiId(), SpanType.COLL_API, SpanDetail.Api.repeating(operation));
  }

  /** The start of its Coll span. */
  public SpanStart collStart() {
    return child(collStarted, collId(), SpanType.COLL, coll);
  }

  /** The id of its GroupApi span. */
  public long groupId() {
    return operation.id() + idStep;
  }

  /** The id of its CollApi span. */
  public long apiId() {
    return operation.id() + 2 * idStep;
  }

  /** The id of its Coll span. */
  public long collId() {
    return operation.id() + 3 * idStep;
  }

  private SpanStart child(long time, long id, SpanType type, SpanDetail detail) {
    return new SpanStart(
        time, id, id - idStep, operation.thread(), type, operation.comm(), operation.id(), detail);
  }
}
