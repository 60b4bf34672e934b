package io.megatrace.sensor;

import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Suspensions;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** A daemon's sensors with their threads. Any thread may use it. */
public final class Lookout {
  /** A process that has not run for this long is suspended, and not merely short of a core. */
  static final long SUSPENDED_AFTER = 1_500_000_000L;

  /** As many as a node usually has ranks. They exist only while there is something to read. */
  private static final int THREADS = 8;

  record Station<T extends Record>(Sensor<T> sensor, Executor threads) {}

  private final List<Station<?>> stations;
  private long ranAt;
  private Suspensions.Span lastGap = new Suspensions.Span(0, 0);

  /** Gives each sensor threads of its own. */
  public Lookout(List<Sensor<?>> sensors) {
    this(sensors, Lookout::threads);
  }

  Lookout(List<Sensor<?>> sensors, Function<Sensor<?>, Executor> threads) {
    stations =
        sensors.stream().<Station<?>>map(one -> new Station<>(one, threads.apply(one))).toList();
  }

  /** Begins to look after a rank, which has these readings from an earlier daemon. */
  public RankLookout post(Readings earlier) {
    return new RankLookout(this, stations, earlier);
  }

  /**
   * Notes that the daemon runs, and returns the last span in which it did not. A scheduler that
   * suspends a job suspends the daemon that the job has started too, and only this shows it. A
   * thread that never waits for a disk must call it several times a second.
   */
  public synchronized Suspensions.Span running(long now) {
    if (ranAt != 0 && now - ranAt > SUSPENDED_AFTER) {
      lastGap = new Suspensions.Span(ranAt, now);
    }
    ranAt = now;
    return lastGap;
  }

  private static Executor threads(Sensor<?> sensor) {
    ThreadPoolExecutor pool =
        new ThreadPoolExecutor(
            THREADS,
            THREADS,
            2,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            task -> {
              Thread thread = new Thread(task, "sensor " + sensor.topic().name());
              thread.setDaemon(true);
              return thread;
            });
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }
}
