package io.megatrace.store.history;

import io.megatrace.event.CommBegin;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.RankInfo;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The past events without which later ones mean little. Every segment opens with them. */
final class Context {
  private static final int MAX_COMMUNICATORS = 4096;
  private static final int MAX_MARKS = 256;

  /** A communicator's begin, its first report and its latest. */
  private static final int EVENTS_PER_COMMUNICATOR = 3;

  private final Map<Long, List<Event>> communicators = new LinkedHashMap<>();
  private final Map<Long, MarkBegin> marks = new LinkedHashMap<>();
  private RankInfo info;
  private GpuStatus gpu;

  void accept(Event event) {
    if (event instanceof RankInfo latest) {
      info = latest;
    } else if (event instanceof GpuStatus latest) {
      gpu = latest;
    } else if (event instanceof CommBegin begin && begin.comm() != 0) {
      add(begin.comm(), event);
    } else if (event instanceof CommReady ready) {
      add(ready.comm(), event);
    } else if (event instanceof CommEnd end && isFinal(end.how())) {
      communicators.remove(end.comm());
    } else if (event instanceof MarkBegin mark && isParent(mark.kind())) {
      marks.put(mark.id(), mark);
      dropOldest(marks, MAX_MARKS);
    } else if (event instanceof MarkEnd end) {
      marks.remove(end.id());
    }
  }

  List<Event> events() {
    List<Event> events = new ArrayList<>();
    if (info != null) {
      events.add(info);
    }
    if (gpu != null) {
      events.add(gpu);
    }
    communicators.values().forEach(events::addAll);
    events.addAll(marks.values());
    return events;
  }

  private void add(long comm, Event event) {
    List<Event> events = communicators.computeIfAbsent(comm, id -> new ArrayList<>(2));
    if (events.size() == EVENTS_PER_COMMUNICATOR) {
      events.remove(EVENTS_PER_COMMUNICATOR - 1);
    }
    events.add(event);
    dropOldest(communicators, MAX_COMMUNICATORS);
  }

  private static boolean isFinal(CommEnd.How how) {
    return how != CommEnd.How.FINALIZE && how != CommEnd.How.REVOKE;
  }

  private static boolean isParent(MarkBegin.Kind kind) {
    return kind == MarkBegin.Kind.TRACER || kind == MarkBegin.Kind.RECORD;
  }

  private static void dropOldest(Map<Long, ?> map, int limit) {
    if (map.size() > limit) {
      map.remove(map.keySet().iterator().next());
    }
  }
}
