package io.megatrace.watch;

import java.time.Duration;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Reads from a watcher's metrics, twice a second, how far behind its source it is. */
public final class LagProbe implements AutoCloseable {
  private static final String SERIES = "megatrace_watch_lag_seconds ";
  private static final long PERIOD_MILLIS = 500;

  private final List<Double> seconds = new CopyOnWriteArrayList<>();
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();

  /** Starts reading. */
  public LagProbe(int port) {
    timer.scheduleAtFixedRate(
        () -> seconds.add(read(port)), 0, PERIOD_MILLIS, TimeUnit.MILLISECONDS);
  }

  /** The readings so far; NaN where the watcher gave none. */
  public List<Double> seconds() {
    return List.copyOf(seconds);
  }

  /** The least and the most of each stretch of readings, as in {@code 0.1-0.4 0.1-2.0}. */
  public static String ranges(List<Double> seconds, Duration stretch) {
    int each = (int) (stretch.toMillis() / PERIOD_MILLIS);
    StringJoiner text = new StringJoiner(" ");
    for (int from = 0; from < seconds.size(); from += each) {
      DoubleSummaryStatistics part =
          seconds.stream().skip(from).limit(each).mapToDouble(lag -> lag).summaryStatistics();
      text.add("%.1f-%.1f".formatted(part.getMin(), part.getMax()));
    }
    return text.toString();
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }

  private static double read(int port) {
    try {
      return Loopback.get(port, "/metrics")
          .body()
          .lines()
          .filter(line -> line.startsWith(SERIES))
          .mapToDouble(line -> Double.parseDouble(line.substring(SERIES.length())))
          .findFirst()
          .orElse(Double.NaN);
    } catch (Exception e) {
      return Double.NaN;
    }
  }
}
