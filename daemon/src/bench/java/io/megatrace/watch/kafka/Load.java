package io.megatrace.watch.kafka;

import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Sends a recording to a topic in real time, as one producer in place of all its daemons. */
public final class Load implements AutoCloseable {
  private final MessageFile recording;
  private final String topic;
  private final KafkaProducer<byte[], byte[]> producer;
  private final AtomicLong late = new AtomicLong();
  private final AtomicReference<Exception> failure = new AtomicReference<>();
  private final long[] lastSizes;
  private Long began;

  /** Connects. */
  public Load(MessageFile recording, KafkaSettings settings) {
    this.recording = recording;
    topic = settings.topic();
    lastSizes = new long[recording.nodes()];
    var bytes = new ByteArraySerializer();
    Map<String, String> config = Map.of("acks", "1", "linger.ms", "50", "batch.size", "524288");
    producer = new KafkaProducer<>(settings.configure(config), bytes, bytes);
    producer.partitionsFor(topic);
  }

  /** Sends each message at its time, and returns when the job began on the monotonic clock. */
  public long send() throws IOException, InterruptedException {
    recording.read(this::send);
    producer.flush();
    if (failure.get() != null) {
      throw new IOException("a message was not sent", failure.get());
    }
    return began;
  }

  private void send(SimulatedMessages.Message message) throws InterruptedException {
    if (began == null) {
      began = System.nanoTime() - message.at();
    }
    long due = began + message.at();
    TimeUnit.NANOSECONDS.sleep(due - System.nanoTime());
    lastSizes[message.host()] = message.key().length + message.value().length;
    producer.send(
        new ProducerRecord<>(topic, message.key(), message.value()),
        (sent, problem) -> {
          failure.compareAndSet(null, problem);
          late.accumulateAndGet(System.nanoTime() - due, Math::max);
        });
  }

  /** The most nanoseconds by which the broker's answer came after a message was due. */
  public long mostLate() {
    return late.get();
  }

  /** The mean over the nodes' last messages, keys included. */
  public double bytesPerNodeSecond() {
    return Arrays.stream(lastSizes).average().orElseThrow() * 1000 / MessageFile.WINDOW_MILLIS;
  }

  @Override
  public void close() {
    producer.close();
  }
}
