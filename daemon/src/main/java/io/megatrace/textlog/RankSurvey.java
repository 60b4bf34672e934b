package io.megatrace.textlog;

import io.megatrace.event.OpKind;
import io.megatrace.textlog.CommNames.Name;
import io.megatrace.textlog.Counters.Counter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What one rank's lines show on their own: its tracks and its holes. */
final class RankSurvey {
  final RankLog log;
  final List<Name> names;
  final Dialect dialect;
  final List<LoggedSequence> tracks = new ArrayList<>();
  final MissingLines holes = new MissingLines();
  long lines;
  boolean hasOpCounts;

  /** Whether the log stops although the rank evidently went on. */
  boolean cutShort;

  private final LoggedSequence[] byLane;

  RankSurvey(RankLog log, List<Name> names, Dialect dialect, int window) throws IOException {
    this.log = log;
    this.names = names;
    this.dialect = dialect;
    byLane = new LoggedSequence[names.size()];
    Map<Name, LoggedSequence> byName = new HashMap<>();
    for (int lane = 0; lane < byLane.length; lane++) {
      byLane[lane] = byName.computeIfAbsent(names.get(lane), this::addTrack);
    }
    new CounterCheck().run();
    log.forEach((index, line) -> collect(index, line, window));
  }

  LoggedSequence trackOf(LogLine line) {
    return byLane[line.lane];
  }

  private LoggedSequence addTrack(Name name) {
    LoggedSequence track = new LoggedSequence(this, name, tracks.size());
    tracks.add(track);
    return track;
  }

  private void collect(long index, LogLine line, int window) {
    LoggedSequence track = trackOf(line);
    if (!line.kind.pointToPoint()) {
      track.addCollective(index, line, window);
    } else if (line.peer != LogLine.ABSENT) {
      track.messages.merge(LoggedSequence.Direction.of(line), line.opCount + 1, Math::max);
    } else {
      (line.kind == OpKind.RECV ? track.blindReceives : track.blindSends).add(line.count);
    }
  }

  /** Finds the holes, and the tracks whose collectives have a counter to themselves. */
  private final class CounterCheck {
    private final Counters counters = dialect.counters(log, names);
    private final Counter[] counterOfTrack = new Counter[tracks.size()];
    private final Set<Counter> shared = new HashSet<>();

    void run() throws IOException {
      log.forEach(this::check);
      holes.end(lines);
      Set<Counter> taken = new HashSet<>();
      for (Counter counter : counterOfTrack) {
        if (!taken.add(counter)) {
          shared.add(counter);
        }
      }
      tracks.forEach(track -> track.exact &= !shared.contains(counterOfTrack[track.position]));
    }

    private void check(long index, LogLine line) {
      lines = index + 1;
      holes.watch(index, line);
      LoggedSequence track = trackOf(line);
      if (line.opCount == LogLine.ABSENT) {
        track.exact = false;
        return;
      }
      hasOpCounts = true;
      track.counts |= line.opCount > 0;
      Counter counter = counters.of(line);
      long after = counter.index;
      long step = counter.advance(index, line);
      if (step > 1) {
        holes.skipped(after, index);
      }
      if (line.kind.pointToPoint()) {
        shared.add(counter);
      } else {
        Counter earlier = counterOfTrack[track.position];
        if (earlier != null && earlier != counter) {
          shared.add(earlier);
          shared.add(counter);
        }
        track.exact &= step > 0;
        counterOfTrack[track.position] = counter;
      }
    }
  }
}
