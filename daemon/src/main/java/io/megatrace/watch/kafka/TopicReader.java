package io.megatrace.watch.kafka;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Reads every partition of the topic up to a cut: a set of offsets taken at one moment. What lies
 * beyond is kept back, so a partition that is slow to read never looks like nodes that are silent.
 * It joins no group and commits nothing. Any method may throw a KafkaException.
 */
final class TopicReader implements AutoCloseable {
  private static final Duration REQUEST_TIME = Duration.ofSeconds(3);
  private static final Duration POLL_TIME = Duration.ofMillis(50);
  private static final Map<String, String> DEFAULTS =
      Map.of(
          "client.id", "megatrace-watch",
          // A request for offsets queues behind a fetch that is waiting for data.
          "fetch.max.wait.ms", "50",
          "fetch.max.bytes", "16777216",
          "receive.buffer.bytes", "-1",
          "request.timeout.ms", "10000",
          "metadata.max.age.ms", "5000");

  /** Takes the value of a record, which may be null. */
  interface Sink {
    void accept(byte[] message);
  }

  private final Consumer<byte[], byte[]> consumer;
  private final String topic;
  private List<ConsumerRecord<byte[], byte[]>> keptBack = new ArrayList<>();

  TopicReader(Consumer<byte[], byte[]> consumer, String topic) {
    this.consumer = consumer;
    this.topic = topic;
  }

  static TopicReader connect(KafkaSettings settings) {
    Map<String, Object> config = settings.configure(DEFAULTS);
    config.remove("group.id");
    config.put("enable.auto.commit", "false");
    config.put("allow.auto.create.topics", "false");
    config.put("auto.offset.reset", "earliest");
    return new TopicReader(
        new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer()),
        settings.topic());
  }

  /** Where each partition ends now. Empty while the topic does not exist. */
  Map<TopicPartition, Long> end() {
    Set<TopicPartition> partitions =
        consumer.partitionsFor(topic, REQUEST_TIME).stream()
            .map(info -> new TopicPartition(topic, info.partition()))
            .collect(Collectors.toSet());
    return partitions.isEmpty() ? Map.of() : consumer.endOffsets(partitions, REQUEST_TIME);
  }

  /** Where each partition's oldest record is. */
  Map<TopicPartition, Long> beginning(Collection<TopicPartition> partitions) {
    return consumer.beginningOffsets(partitions, REQUEST_TIME);
  }

  /** Where each partition stood at a Unix time, but no later than {@code limit}. */
  Map<TopicPartition, Long> at(long millis, Map<TopicPartition, Long> limit) {
    Map<TopicPartition, Long> times = new HashMap<>();
    limit.keySet().forEach(partition -> times.put(partition, Math.max(0, millis)));
    Map<TopicPartition, Long> offsets = new HashMap<>(limit);
    consumer
        .offsetsForTimes(times, REQUEST_TIME)
        .forEach(
            (partition, found) -> {
              if (found != null) {
                offsets.merge(partition, found.offset(), Math::min);
              }
            });
    return offsets;
  }

  /** Goes on from these offsets. */
  void seek(Map<TopicPartition, Long> offsets) {
    consumer.assign(offsets.keySet());
    offsets.forEach(consumer::seek);
    keptBack.clear();
  }

  /** Reads towards a cut for about {@code budget} at most, and says whether it got there. */
  boolean readTo(Map<TopicPartition, Long> cut, Duration budget, Sink sink) {
    if (!consumer.assignment().equals(cut.keySet())) {
      consumer.assign(cut.keySet());
    }
    long start = System.nanoTime();
    List<ConsumerRecord<byte[], byte[]>> earlier = keptBack;
    keptBack = new ArrayList<>();
    deliver(earlier, cut, sink);
    while (!pauseFinished(cut)) {
      if (System.nanoTime() - start > budget.toNanos()) {
        return false;
      }
      deliver(consumer.poll(POLL_TIME), cut, sink);
    }
    return true;
  }

  @Override
  public void close() {
    consumer.close(CloseOptions.timeout(Duration.ZERO));
  }

  private void deliver(
      Iterable<ConsumerRecord<byte[], byte[]>> records, Map<TopicPartition, Long> cut, Sink sink) {
    for (ConsumerRecord<byte[], byte[]> record : records) {
      if (record.offset() < cut.getOrDefault(new TopicPartition(topic, record.partition()), 0L)) {
        sink.accept(record.value());
      } else {
        keptBack.add(record);
      }
    }
  }

  /** Stops fetching the partitions that have reached the cut, and says whether all have. */
  private boolean pauseFinished(Map<TopicPartition, Long> cut) {
    List<TopicPartition> finished = new ArrayList<>();
    List<TopicPartition> unfinished = new ArrayList<>();
    cut.forEach(
        (partition, end) ->
            (consumer.position(partition, REQUEST_TIME) >= end ? finished : unfinished)
                .add(partition));
    consumer.pause(finished);
    consumer.resume(unfinished);
    return unfinished.isEmpty();
  }
}
