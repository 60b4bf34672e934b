package io.megatrace.watch.kafka;

import io.megatrace.watch.Continuity;
import io.megatrace.watch.StateSource;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.TimeoutException;

/** Follows every job on a topic. Jobs are judged only at a cut that has been read in full. */
public final class KafkaSource implements StateSource {
  /** Enough history to know at once that a node's silence was no outage. */
  private static final Duration CATCH_UP = Continuity.GRACE.plusSeconds(10);

  private static final Duration READ_BUDGET = Duration.ofSeconds(2);
  private static final Duration STALE_CUT = Duration.ofSeconds(10);
  private static final Duration BACKFILL_BUDGET = Duration.ofMillis(500);
  private static final Duration BACKFILL_LIMIT = Duration.ofMinutes(1);

  /** A topic that has just been created takes a moment to reach every broker. */
  private static final Duration TOPIC_PATIENCE = Duration.ofSeconds(10);

  private final KafkaSettings settings;
  private final Supplier<TopicReader> connector;
  private final Consumer<String> warnings;
  private final JobTable table;
  private TopicReader reader;
  private Map<TopicPartition, Long> cut = Map.of();
  private long cutAt;
  private long readUpTo = System.nanoTime();
  private boolean cutRead = true;
  private Backfill backfill;
  private long backfillStart;
  private boolean everRead;
  private String trouble;

  /** Connects at the first poll. */
  public KafkaSource(KafkaSettings settings, Consumer<String> warnings) {
    this(settings, () -> TopicReader.connect(settings), warnings);
  }

  KafkaSource(KafkaSettings settings, Supplier<TopicReader> connector, Consumer<String> warnings) {
    this.settings = settings;
    this.connector = connector;
    this.warnings = warnings;
    table = new JobTable(JobTable.Limits.forHeap(), warnings);
  }

  @Override
  public Collection<? extends FollowedJob> poll() {
    table.unsettle();
    try {
      if (readCut()) {
        settle();
      }
    } catch (TimeoutException e) {
      trouble = "Kafka does not answer (" + settings + ")";
    } catch (KafkaException e) {
      failed(e);
    }
    return table.jobs();
  }

  @Override
  public Optional<String> trouble() {
    return Optional.ofNullable(trouble);
  }

  @Override
  public Duration lag() {
    return Duration.ofNanos(System.nanoTime() - readUpTo);
  }

  @Override
  public long rejected() {
    return table.rejected();
  }

  @Override
  public void close() {
    endBackfill();
    if (reader != null) {
      reader.close();
      reader = null;
    }
    cut = Map.of();
    cutRead = true;
  }

  /** Reads on, and says whether the table now holds the whole topic as of a moment ago. */
  private boolean readCut() {
    if (reader == null) {
      reader = connector.get();
    }
    boolean overdue = System.nanoTime() - cutAt > STALE_CUT.toNanos();
    if ((cutRead || overdue) && !takeCut()) {
      trouble = "there is no " + settings;
      // Nothing has been read, so readUpTo is still the watcher's start.
      if (!everRead && lag().compareTo(TOPIC_PATIENCE) > 0) {
        throw new IllegalArgumentException(trouble + "; check its name, or create it");
      }
      return false;
    }
    cutRead = false;
    cutRead = reader.readTo(cut, READ_BUDGET, this::receive);
    readUpTo = cutRead ? cutAt : readUpTo;
    if (System.nanoTime() - cutAt > STALE_CUT.toNanos()) {
      trouble = "the watcher is behind Kafka (" + settings + ")";
      return false;
    }
    return cutRead;
  }

  private boolean takeCut() {
    long now = System.nanoTime();
    Map<TopicPartition, Long> end = reader.end();
    // Offsets go back when the topic is made anew or a broker loses its disk.
    boolean shrank =
        cut.entrySet().stream().anyMatch(e -> end.getOrDefault(e.getKey(), -1L) < e.getValue());
    if (!end.isEmpty() && (cut.isEmpty() || shrank)) {
      rewind(end);
    }
    cut = end;
    cutAt = now;
    return !end.isEmpty();
  }

  private void rewind(Map<TopicPartition, Long> end) {
    long from = System.currentTimeMillis() - CATCH_UP.toMillis();
    Map<TopicPartition, Long> offsets = reader.at(from, end);
    reader.seek(offsets);
    endBackfill();
    backfill = new Backfill(connector, offsets, from);
    backfillStart = System.nanoTime();
  }

  private void receive(byte[] message) {
    table.accept(message, System.currentTimeMillis(), System.nanoTime());
  }

  private void settle() {
    fillBack();
    if (trouble != null) {
      table.outageEnded(System.nanoTime());
    }
    trouble = null;
    everRead = true;
    table.settle(System.nanoTime(), backfill == null ? 0 : backfill.readBackTo());
  }

  private void fillBack() {
    if (backfill == null) {
      return;
    }
    if (!table.lacksNodesBefore(backfill.readBackTo())) {
      endBackfill();
    } else if (System.nanoTime() - backfillStart > BACKFILL_LIMIT.toNanos()) {
      warnings.accept("gave up searching the topic's history for nodes that are silent");
      endBackfill();
    } else {
      backfill.step(BACKFILL_BUDGET, message -> table.acceptHistory(message, System.nanoTime()));
    }
  }

  private void endBackfill() {
    if (backfill != null) {
      backfill.close();
      backfill = null;
    }
  }

  private void failed(KafkaException failure) {
    String cause = KafkaSettings.cause(failure);
    trouble = "cannot read Kafka (" + settings + "): " + cause;
    boolean refused =
        reader == null
            || failure instanceof AuthenticationException
            || failure instanceof AuthorizationException;
    close();
    if (refused && !everRead) {
      throw new IllegalArgumentException(trouble, failure);
    }
  }
}
