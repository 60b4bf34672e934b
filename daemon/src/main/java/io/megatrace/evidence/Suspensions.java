package io.megatrace.evidence;

import java.util.ArrayList;
import java.util.List;

/**
 * The times when no thread of a rank's process ran, as when it is stopped or frozen.
 *
 * @param spans the oldest first
 */
public record Suspensions(List<Span> spans) {
  /** Only the newest is kept, and it holds the earlier spans too. */
  public static final Topic<Suspensions> TOPIC = new Topic<>("suspensions", Suspensions.class, 1);

  /** The end of a span that has not ended. */
  public static final long OPEN = Long.MAX_VALUE;

  private static final int MAX_SPANS = 64;

  /** In Unix nanoseconds on the rank's host. */
  public record Span(long from, long to) {}

  /** Those that a rank's readings hold. */
  public static Suspensions of(Readings readings) {
    return readings.latest(TOPIC).map(Reading::value).orElse(new Suspensions(List.of()));
  }

  /** Whether the process is not running now. */
  public boolean lasting() {
    return !spans.isEmpty() && spans.get(spans.size() - 1).to() == OPEN;
  }

  /** These and a later span, which decides the end of the last if the two touch. */
  public Suspensions with(long from, long to) {
    List<Span> all = new ArrayList<>(spans);
    boolean touches = !all.isEmpty() && all.get(all.size() - 1).to() >= from;
    all.add(new Span(touches ? Math.min(from, all.remove(all.size() - 1).from()) : from, to));
    return new Suspensions(
        List.copyOf(all.subList(Math.max(0, all.size() - MAX_SPANS), all.size())));
  }
}
