package io.megatrace.diagnose;

import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.Operation;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * The marks on the streams of one rank of a {@link Scene}, and what the library reports of them.
 */
final class SceneMarks {
  private static final class Launch {
    private final Operation first;
    private final int flags;
    private long last;
    private long reached;

    Launch(Operation first, int flags) {
      this.first = first;
      this.flags = flags;
    }

    boolean unmarked() {
      return flags == GpuProgress.TAIL;
    }
  }

  private final Map<Long, Deque<Launch>> open = new LinkedHashMap<>();
  private final LongSupplier clock;
  private final Consumer<Event> sink;
  private int flags;

  SceneMarks(LongSupplier clock, Consumer<Event> sink) {
    this.clock = clock;
    this.sink = sink;
  }

  void flags(int value) {
    flags = value;
  }

  void launched(Operation op) {
    Deque<Launch> launches = open.computeIfAbsent(op.comm(), comm -> new ArrayDeque<>());
    if (op.group() == 0 || launches.isEmpty() || launches.getLast().first.group() != op.group()) {
      launches.add(new Launch(op, flags));
    }
    launches.getLast().last = op.id();
  }

  void reached(Operation op) {
    for (Launch launch : open.get(op.comm())) {
      if (launch.first == op) {
        launch.reached = clock.getAsLong();
      }
    }
  }

  /** All that was reached has ended. */
  void done() {
    open.keySet().forEach(this::done);
  }

  void done(long comm) {
    Deque<Launch> launches = open.get(comm);
    while (!launches.isEmpty() && launches.peek().reached != 0) {
      report(launches.remove(), GpuProgress.State.DONE);
    }
  }

  void look() {
    for (Deque<Launch> launches : open.values()) {
      Launch oldest = launches.stream().filter(any -> !any.unmarked()).findFirst().orElse(null);
      if (oldest != null) {
        report(oldest, oldest.reached == 0 ? GpuProgress.State.WAITING : GpuProgress.State.INSIDE);
      } else if (!launches.isEmpty()) {
        report(launches.getLast(), GpuProgress.State.BUSY);
      }
    }
  }

  private void report(Launch launch, GpuProgress.State state) {
    long now = clock.getAsLong();
    long reached = launch.unmarked() ? 0 : launch.reached;
    long ended = state == GpuProgress.State.DONE ? now : 0;
    Operation first = launch.first;
    sink.accept(
        new GpuProgress(
            now,
            first.comm(),
            first.id(),
            launch.last,
            state,
            launch.flags,
            reached,
            reached,
            ended,
            0));
  }
}
