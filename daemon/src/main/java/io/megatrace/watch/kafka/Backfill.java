package io.megatrace.watch.kafka;

import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.kafka.common.TopicPartition;

/**
 * Reads back through the topic in ever longer spans, newest first. A watcher that has just started
 * uses it to find the last state of a node that fell silent long ago.
 */
final class Backfill implements AutoCloseable {
  private final Supplier<TopicReader> connector;
  private TopicReader reader;
  private Map<TopicPartition, Long> spanStart;
  private Map<TopicPartition, Long> spanEnd;
  private long spanStartMillis;
  private long spanMillis = Duration.ofMinutes(1).toMillis();
  private long readBackTo;

  /** All from {@code offsets} on, which is the topic as of {@code millis}, is read by another. */
  Backfill(Supplier<TopicReader> connector, Map<TopicPartition, Long> offsets, long millis) {
    this.connector = connector;
    spanStart = offsets;
    spanStartMillis = millis;
    readBackTo = millis;
  }

  /** The Unix milliseconds since which all has been read; 0 once nothing older is left. */
  long readBackTo() {
    return readBackTo;
  }

  /** Reads on for about {@code budget} at most. */
  void step(Duration budget, TopicReader.Sink sink) {
    if (reader == null) {
      reader = connector.get();
    }
    if (spanEnd == null) {
      Map<TopicPartition, Long> oldest = reader.beginning(spanStart.keySet());
      if (oldest.entrySet().stream().allMatch(e -> e.getValue() >= spanStart.get(e.getKey()))) {
        readBackTo = 0;
        return;
      }
      Map<TopicPartition, Long> earlier = reader.at(spanStartMillis - spanMillis, spanStart);
      spanStartMillis -= spanMillis;
      spanMillis *= 2;
      spanEnd = spanStart;
      spanStart = earlier;
      reader.seek(spanStart);
    }
    if (reader.readTo(spanEnd, budget, sink)) {
      readBackTo = Math.max(0, spanStartMillis);
      spanEnd = null;
    }
  }

  @Override
  public void close() {
    if (reader != null) {
      reader.close();
    }
  }
}
