package io.megatrace.sensor;

import io.megatrace.evidence.Document;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Stacks;
import io.megatrace.evidence.Suspensions;
import io.megatrace.evidence.Topic;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has one rank read when there is a reason to, and collects the readings. One thread uses it, and
 * it never makes that thread wait. Times are Unix nanoseconds.
 */
public final class RankLookout {
  private static final Logger LOG = LoggerFactory.getLogger(RankLookout.class);
  private static final long ROUTINE_INTERVAL = 30_000_000_000L;
  private static final long LAST_READING_LIMIT = 3_000_000_000L;

  private final Lookout lookout;
  private final List<Errand<?>> errands;
  private final QuietSpells spells = new QuietSpells();
  private Readings readings;
  private String gpu;
  private long routineAt;
  private long lastRanAt;
  private long gapSeenUntil;
  private long endSeenAt;
  private boolean suspended;
  private boolean news;

  RankLookout(Lookout lookout, List<Lookout.Station<?>> stations, Readings earlier) {
    this.lookout = lookout;
    errands = stations.stream().<Errand<?>>map(station -> new Errand<>(station)).toList();
    readings = earlier;
    suspended = Suspensions.of(earlier).lasting();
  }

  /** All that is kept of the rank so far. */
  public Readings readings() {
    return readings;
  }

  /** Has the rank read at the next look, whether it is quiet or not. */
  public void ask() {
    raise(Occasion.ASKED);
  }

  /**
   * Looks at a rank whose process lives. It is called a few times a second.
   *
   * @param seenUntil up to when the rank's events are known
   * @param ranAt when its process last ran, as that notes several times a second
   * @return whether there are new readings that should be saved at once
   */
  public boolean alive(Subject rank, long seenUntil, long ranAt) {
    noteSuspensions(rank, ranAt);
    if (!rank.info().gpuPci().equals(gpu)) {
      gpu = rank.info().gpuPci();
      routineAt = rank.now();
      raise(Occasion.START);
    }
    if (spells.due(rank.quietSince(), seenUntil)) {
      raise(Occasion.QUIET);
    } else if (rank.quietSince() > routineAt + ROUTINE_INTERVAL) {
      routineAt = rank.quietSince();
      raise(Occasion.ROUTINE);
    }
    return tend(rank);
  }

  /** The same for a rank that has ended; {@code badly} unless it exited without an error. */
  public boolean ended(Subject rank, boolean badly) {
    if (endSeenAt == 0) {
      endSeenAt = rank.now();
      errands.forEach(errand -> errand.wanted.clear());
      if (badly) {
        raise(Occasion.DEATH);
      }
      if (suspended) {
        suspend(rank, rank.now(), rank.now());
      }
    }
    return tend(rank);
  }

  /** Whether the rank has just ended, and a reading of it is still worth waiting for. */
  public boolean awaited(long now) {
    return Math.abs(now - endSeenAt) < LAST_READING_LIMIT
        && errands.stream().anyMatch(errand -> errand.task != null);
  }

  private void noteSuspensions(Subject rank, long ranAt) {
    Suspensions.Span gap = lookout.running(rank.now());
    boolean first = lastRanAt == 0;
    if (!first && gap.to() != gapSeenUntil && !suspended) {
      suspend(rank, gap.from(), gap.to());
    }
    // A time that still changes is that of a process with a clock of its own.
    boolean still = (first || ranAt == lastRanAt) && rank.now() - ranAt > Lookout.SUSPENDED_AFTER;
    if (still && !suspended) {
      suspend(rank, Math.max(ranAt, rank.quietSince()), Suspensions.OPEN);
    } else if (!still && suspended) {
      suspend(rank, rank.now(), rank.now());
    }
    gapSeenUntil = gap.to();
    lastRanAt = ranAt;
  }

  private void suspend(Subject rank, long from, long to) {
    Suspensions all = Suspensions.of(readings).with(from, to);
    readings = readings.with(Suspensions.TOPIC, new Reading<>(all, rank.now(), rank.quietSince()));
    suspended = all.lasting();
    news = true;
  }

  private void raise(Occasion occasion) {
    for (Errand<?> errand : errands) {
      if (errand.station.sensor().wants(occasion)) {
        errand.wanted.add(occasion);
      }
    }
  }

  private boolean tend(Subject rank) {
    for (Errand<?> errand : errands) {
      errand.collect();
      errand.settle(rank);
      errand.start(rank);
    }
    boolean any = news;
    news = false;
    return any;
  }

  /** The document is made on the sensor's thread too, since the first takes long to set up. */
  private record Taken<T>(Reading<T> reading, Document document) {}

  /** One sensor's work for the rank: a reading at a time, so one that blocks is not piled upon. */
  private final class Errand<T extends Record> {
    private final Lookout.Station<T> station;
    private final Topic<T> topic;
    private final Set<Occasion> wanted = EnumSet.noneOf(Occasion.class);
    private FutureTask<Optional<Taken<T>>> task;
    private Occasion occasion;

    /** The newest reading, while the quiet spell in which it was taken may be going on. */
    private Reading<T> unsettled;

    Errand(Lookout.Station<T> station) {
      this.station = station;
      topic = station.sensor().topic();
    }

    void start(Subject rank) {
      if (task == null && !wanted.isEmpty()) {
        Occasion why = wanted.iterator().next();
        Readings earlier = readings;
        wanted.remove(why);
        occasion = why;
        task =
            new FutureTask<>(
                () ->
                    station
                        .sensor()
                        .read(rank, why, earlier.latest(topic))
                        .map(value -> new Reading<>(value, rank.now(), rank.quietSince()))
                        .map(reading -> new Taken<>(reading, Document.of(reading.value()))));
        station.threads().execute(task);
      }
    }

    void collect() {
      if (task == null || !task.isDone()) {
        return;
      }
      try {
        task.get().ifPresent(this::keep);
      } catch (ExecutionException failure) {
        LOG.warn("Reading a rank's {} failed", topic.name(), failure.getCause());
      } catch (InterruptedException stop) {
        Thread.currentThread().interrupt();
      }
      task = null;
    }

    private void keep(Taken<T> taken) {
      Reading<T> reading = taken.reading();
      readings = readings.withDocument(topic, reading.with(taken.document()));
      unsettled = reading;
      if (reading.value() instanceof Stacks stacks && stacks.awaitsPeers()) {
        spells.followClosely();
      }
      news |= occasion != Occasion.START && occasion != Occasion.ROUTINE;
    }

    /** Whoever asked for a reading of a busy rank is given time to see all of it. */
    void settle(Subject rank) {
      long grace = occasion == Occasion.ASKED ? ROUTINE_INTERVAL : 0;
      if (unsettled != null && rank.quietSince() > unsettled.time() + grace) {
        T rest = station.sensor().settled(unsettled.value());
        if (rest != unsettled.value()) {
          readings = readings.with(topic, unsettled.with(rest));
        }
        unsettled = null;
      }
    }
  }
}
