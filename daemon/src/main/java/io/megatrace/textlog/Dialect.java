package io.megatrace.textlog;

import io.megatrace.textlog.CommNames.Name;
import io.megatrace.textlog.Counters.Counter;
import io.megatrace.textlog.Counters.Scope;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/**
 * What a run's opCounts count, and from where. The lines do not say, so this is the reading that
 * explains most of them.
 */
record Dialect(Scope scope, long first) {
  private static final Scope[] SCOPES = Scope.values();

  /** The start of a few ranks is evidence enough. */
  private static final int RANKS_ASKED = 8;

  private static final int LINES_ASKED = 20_000;

  static Dialect of(List<RankLog> logs, List<List<Name>> names) throws IOException {
    Votes votes = new Votes();
    int stride = (logs.size() + RANKS_ASKED - 1) / RANKS_ASKED;
    for (int i = 0; i < logs.size(); i += stride) {
      votes.count(logs.get(i), names.get(i));
    }
    Scope best = SCOPES[0];
    for (Scope scope : SCOPES) {
      best = votes.scores[scope.ordinal()] > votes.scores[best.ordinal()] ? scope : best;
    }
    return new Dialect(best, votes.lowest == 1 ? 1 : 0);
  }

  Counters counters(RankLog log, List<Name> names) {
    return new Counters(scope, first, log.lanes, names);
  }

  private static final class Votes {
    final long[] scores = new long[SCOPES.length];
    long lowest = Long.MAX_VALUE;

    void count(RankLog log, List<Name> names) throws IOException {
      Counters[] readings =
          Arrays.stream(SCOPES)
              .map(scope -> new Counters(scope, 0, log.lanes, names))
              .toArray(Counters[]::new);
      log.forFirst(
          LINES_ASKED,
          (index, line) -> {
            if (line.opCount != LogLine.ABSENT) {
              lowest = Math.min(lowest, line.opCount);
              for (Scope scope : SCOPES) {
                vote(scope, readings[scope.ordinal()].of(line), index, line);
              }
            }
          });
    }

    private void vote(Scope scope, Counter counter, long index, LogLine line) {
      boolean fresh = counter.index < 0;
      long step = counter.advance(index, line);
      if (step == 1 || fresh && step == 2) {
        scores[scope.ordinal()] += 2;
      } else if (step == 0 && scope == Scope.COMMUNICATOR) {
        // Without this, a send and a receive in one group would look like two counters.
        scores[scope.ordinal()] += 2;
      } else if (step < 0 || !fresh && step > 1) {
        scores[scope.ordinal()] -= 1;
      }
    }
  }
}
