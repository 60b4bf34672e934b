package io.megatrace.textlog;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The original leaves earlier runs' files in its directory. This sets them aside. */
final class NewestRun {
  /** How far two hosts' clocks may differ before their logs are taken for different runs. */
  private static final long SLACK = 60_000_000_000L;

  private NewestRun() {}

  /** The logs of the newest run, by rank. */
  static List<RankLog> of(List<RankLog> logs, List<String> notes) {
    long restart = Long.MAX_VALUE;
    long earlierEnd = Long.MIN_VALUE;
    for (RankLog log : logs) {
      List<LogPart> earlier = log.parts.subList(0, newestStart(log.parts));
      if (!earlier.isEmpty()) {
        earlierEnd = Math.max(earlierEnd, earlier.get(earlier.size() - 1).last.time);
        earlier.clear();
        restart = Math.min(restart, log.firstTime());
      }
    }
    List<RankLog> kept = overlapping(logs);
    if (restart != Long.MAX_VALUE) {
      long between = Math.min(restart, earlierEnd / 2 + restart / 2);
      kept.removeIf(log -> log.lastTime() < between);
    }
    if (restart != Long.MAX_VALUE || kept.size() < logs.size()) {
      notes.add("The files hold more than one run. Only the newest was read.");
    }
    kept.sort(Comparator.comparingInt(log -> log.rank));
    return kept;
  }

  /** The index of the first part of the rank's newest run. */
  private static int newestStart(List<LogPart> parts) {
    int start = 0;
    LogPart latest = parts.get(0);
    for (int i = 1; i < parts.size(); i++) {
      LogPart part = parts.get(i);
      if (part.first.time > latest.last.time && restarts(parts.get(start), latest, part)) {
        start = i;
      }
      latest = part.last.time > latest.last.time ? part : latest;
    }
    return start;
  }

  private static boolean restarts(LogPart opening, LogPart before, LogPart part) {
    LogLine first = part.first;
    boolean sameOpening =
        first.opCount != LogLine.ABSENT
            && first.opCount <= 1
            && first.flush <= 1
            && first.opCount == opening.first.opCount
            && (first.shape() == opening.first.shape() || first.lane == opening.first.lane);
    return sameOpening
        || first.flush != LogLine.ABSENT && first.flush < before.last.flush
        || !part.origin.round().equals(before.origin.round());
  }

  /** The logs that a chain of overlaps in time ties to the one that ends last. */
  private static List<RankLog> overlapping(List<RankLog> logs) {
    List<RankLog> newestFirst = new ArrayList<>(logs);
    newestFirst.sort(Comparator.comparingLong(RankLog::lastTime).reversed());
    List<RankLog> kept = new ArrayList<>();
    long start = newestFirst.get(0).firstTime();
    for (RankLog log : newestFirst) {
      if (log.lastTime() + SLACK >= start) {
        kept.add(log);
        start = Math.min(start, log.firstTime());
      }
    }
    return kept;
  }
}
