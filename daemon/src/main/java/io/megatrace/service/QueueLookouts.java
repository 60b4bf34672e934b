package io.megatrace.service;

import io.megatrace.event.RankEnd;
import io.megatrace.sensor.RankLookout;
import io.megatrace.sensor.Subject;
import io.megatrace.state.RankState;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Has one process's ranks read from outside, and puts the readings into their states. */
final class QueueLookouts {
  private static final long INTERVAL = TimeUnit.MILLISECONDS.toNanos(200);

  private final Environment environment;
  private final Path queue;
  private final Map<Integer, RankLookout> bySeat = new HashMap<>();
  private long lookedAt;

  QueueLookouts(Environment environment, Path queue) {
    this.environment = environment;
    this.queue = queue;
    lookedAt = environment.clock().steadyNanos() - INTERVAL;
  }

  /** Looks at the ranks if it is time, and tells whether their states should be saved at once. */
  boolean look(QueueSession session) {
    long steady = environment.clock().steadyNanos();
    if (steady - lookedAt < INTERVAL && !session.finished()) {
      return false;
    }
    lookedAt = steady;
    long now = environment.clock().unixNanos();
    boolean news = false;
    for (RankRecorder seat : session.seats()) {
      RankState state = seat.state();
      RankLookout lookout =
          bySeat.computeIfAbsent(
              state.info().seat(), number -> environment.lookout().post(state.readings()));
      Subject rank =
          new Subject(state.info(), session.queue().settings(), queue, now, state.lastProgress());
      news |=
          session.finished()
              ? lookout.ended(rank, state.end().filter(QueueLookouts::bad).isPresent())
              : lookout.alive(rank, session.aliveAt(), session.queue().ranAt());
      state.keep(lookout.readings());
    }
    return news;
  }

  /** Has the ranks read at the next look. */
  void ask() {
    bySeat.values().forEach(RankLookout::ask);
  }

  /** Whether the last readings of the process, which has ended, are in or are given up. */
  boolean done() {
    long now = environment.clock().unixNanos();
    return bySeat.values().stream().noneMatch(lookout -> lookout.awaited(now));
  }

  static boolean bad(RankEnd end) {
    return end.how() != RankEnd.How.EXITED || end.status() > 0;
  }
}
