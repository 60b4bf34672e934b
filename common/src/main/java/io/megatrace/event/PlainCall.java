package io.megatrace.event;

import java.util.function.Consumer;

/**
 * All the events of an operation that returned at once and well, as one value. Most calls are of
 * this kind, and handling one in a single step costs far less than in eight. A consumer must end up
 * exactly where {@link #events} would have left it. The history's tables are read back through that
 * method, so changing what it gives changes their format.
 *
 * <p>If the plugin saw the call too, it has a GroupApi span as long as the call, a CollApi span
 * that is an instant at its start, and a Coll span. If only the plugin saw it, the GroupApi span
 * comes before the operation, only the Coll span has the buffers, and there is no {@link Return}.
 *
 * @param returned the time of its last event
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

  /** Whether the preload did not see it. */
  public boolean pluginOnly() {
    return !operation.is(Operation.PRELOAD) && hasSpans();
  }

  /** How many events it stands for. */
  public int size() {
    return pluginOnly() ? 7 : hasSpans() ? 8 : 2;
  }

  /** Gives its events, in order. */
  public void events(Consumer<Event> sink) {
    if (pluginOnly()) {
      sink.accept(groupStart(operation.time()));
      sink.accept(operation);
      eventsInGroup(sink);
      return;
    }
    sink.accept(operation);
    if (hasSpans()) {
      sink.accept(groupStart(operation.time()));
      eventsInGroup(sink);
    }
    sink.accept(result());
  }

  private void eventsInGroup(Consumer<Event> sink) {
    sink.accept(apiStart());
    sink.accept(new SpanStop(operation.time(), apiId()));
    sink.accept(collStart());
    sink.accept(new SpanStop(collStopped, collId()));
    sink.accept(new SpanStop(returned, groupId()));
  }

  /** The start of its GroupApi span, with this time for the operation's. */
  public SpanStart groupStart(long time) {
    return new SpanStart(
        time, groupId(), 0, operation.thread(), SpanType.GROUP_API, operation.comm(), 0, LONE);
  }

  /** The buffer that it sends from, whichever event has it. */
  public long sendBuffer() {
    return pluginOnly() ? coll.sendBuffer() : operation.sendBuffer();
  }

  /** The same for the one that it receives into. */
  public long recvBuffer() {
    return pluginOnly() ? coll.recvBuffer() : operation.recvBuffer();
  }

  /** Its last event, unless it is {@link #pluginOnly}. */
  public Return result() {
    return new Return(returned, operation.id(), 0);
  }

  /** The start of its CollApi span. */
  public SpanStart apiStart() {
    return child(
        operation.time(),
        apiId(),
        groupId(),
        SpanType.COLL_API,
        SpanDetail.Api.repeating(operation));
  }

  /** The start of its Coll span. */
  public SpanStart collStart() {
    return child(collStarted, collId(), apiId(), SpanType.COLL, coll);
  }

  /** The id of its GroupApi span. */
  public long groupId() {
    return pluginOnly() ? operation.id() - idStep : operation.id() + idStep;
  }

  /** The id of its CollApi span. */
  public long apiId() {
    return groupId() + (pluginOnly() ? 2 * idStep : idStep);
  }

  /** The id of its Coll span. */
  public long collId() {
    return apiId() + idStep;
  }

  private SpanStart child(long time, long id, long parent, SpanType type, SpanDetail detail) {
    return new SpanStart(
        time, id, parent, operation.thread(), type, operation.comm(), operation.id(), detail);
  }
}
