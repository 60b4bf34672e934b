package io.megatrace.watch.kafka;

import io.megatrace.event.JobSettings;
import io.megatrace.state.NodeState;
import java.io.Closeable;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends a node's states from a thread of its own. Each run has one slot, which a newer state
 * overwrites, so a slow or absent broker costs neither time nor memory.
 */
public final class StatePublisher implements Closeable {
  static final int MAX_WAITING = 256;

  private static final Logger LOG = LoggerFactory.getLogger(StatePublisher.class);
  private static final Duration RETRY_AFTER = Duration.ofMillis(500);
  private static final Duration CLOSE_TIME = Duration.ofSeconds(3);
  private static final Map<String, String> DEFAULTS =
      Map.of(
          "client.id", "megatrace-daemon",
          // The next state makes up for one that is lost or repeated.
          "acks", "1",
          "enable.idempotence", "false",
          "retries", "0",
          "max.block.ms", "3000");
  private static final String REQUEST_TIMEOUT = "request.timeout.ms";
  private static final String DELIVERY_TIMEOUT = "delivery.timeout.ms";

  private final KafkaSettings settings;
  private final Supplier<Producer<byte[], byte[]>> connector;
  private final Map<String, Envelope> waiting = new LinkedHashMap<>();
  private final Thread thread = new Thread(this::run, "megatrace-kafka");
  private final long writer = ThreadLocalRandom.current().nextLong();
  private long sequence;
  private Producer<byte[], byte[]> producer;
  private boolean closing;
  private boolean toldOfSize;
  private volatile boolean up = true;
  private volatile long sentBytes;

  /** Connects in the background, and keeps trying. */
  public StatePublisher(KafkaSettings settings) {
    this(
        settings,
        () ->
            new KafkaProducer<>(
                configure(settings), new ByteArraySerializer(), new ByteArraySerializer()));
  }

  StatePublisher(KafkaSettings settings, Supplier<Producer<byte[], byte[]>> connector) {
    this.settings = settings;
    this.connector = connector;
    thread.setDaemon(true);
    thread.start();
  }

  /** Kafka refuses a delivery timeout below the request's plus the lingering, whoever set which. */
  private static Map<String, Object> configure(KafkaSettings settings) {
    Map<String, Object> config = settings.configure(DEFAULTS);
    // Each message is awaited before the next, so lingering would gather nothing.
    config.put("linger.ms", "0");
    config.putIfAbsent(REQUEST_TIMEOUT, config.getOrDefault(DELIVERY_TIMEOUT, "5000"));
    config.putIfAbsent(DELIVERY_TIMEOUT, config.get(REQUEST_TIMEOUT));
    return config;
  }

  /**
   * Replaces the state that waits for this node and run. Never blocks.
   *
   * @param encoded the state's bytes, which must not change afterwards
   */
  public synchronized void publish(NodeState state, byte[] encoded, JobSettings job) {
    publish(Envelope.of(state, encoded, job, writer, ++sequence));
  }

  private void publish(Envelope envelope) {
    waiting.put(envelope.origin().node(), envelope);
    if (waiting.size() > MAX_WAITING) {
      waiting.remove(waiting.keySet().iterator().next());
    }
    notifyAll();
  }

  /** False from a failed attempt until the next that succeeds. */
  public boolean up() {
    return up;
  }

  /** The bytes of all the messages that the broker accepted. */
  public long sentBytes() {
    return sentBytes;
  }

  /** Gives the last states a few seconds to leave. */
  @Override
  public void close() {
    synchronized (this) {
      closing = true;
      notifyAll();
    }
    try {
      thread.join(CLOSE_TIME.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    thread.interrupt();
  }

  private void run() {
    try {
      connectEarly();
      for (Envelope next = take(); next != null; next = take()) {
        if (!trySend(next)) {
          putBack(next);
          Thread.sleep(RETRY_AFTER.toMillis());
        }
      }
    } catch (InterruptedException e) {
      LOG.warn("gave up publishing the last states to Kafka ({})", settings);
    } finally {
      if (producer != null) {
        Thread.interrupted();
        producer.close(Duration.ZERO);
      }
    }
  }

  /** Loads the client before the first state needs it, and shows a wrong setting at once. */
  private void connectEarly() {
    try {
      producer = connector.get();
    } catch (RuntimeException e) {
      failed(e);
    }
  }

  private synchronized Envelope take() throws InterruptedException {
    while (waiting.isEmpty() && !closing) {
      wait();
    }
    return waiting.isEmpty() ? null : waiting.remove(waiting.keySet().iterator().next());
  }

  private synchronized void putBack(Envelope envelope) {
    if (waiting.size() < MAX_WAITING) {
      waiting.putIfAbsent(envelope.origin().node(), envelope);
    }
  }

  private boolean trySend(Envelope envelope) throws InterruptedException {
    try {
      if (producer == null) {
        producer = connector.get();
      }
      sendOrShrink(envelope);
      if (!up) {
        LOG.warn("publishing to Kafka again ({})", settings);
      }
      up = true;
    } catch (ExecutionException | RuntimeException e) {
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      failed(e);
    }
    return up;
  }

  /** A node whose state is too large still sends its header, so that it is not taken for dead. */
  private void sendOrShrink(Envelope envelope) throws ExecutionException, InterruptedException {
    try {
      send(envelope);
    } catch (ExecutionException e) {
      if (!(e.getCause() instanceof RecordTooLargeException)) {
        throw e;
      }
      if (!toldOfSize) {
        toldOfSize = true;
        LOG.error(
            "a state of {} bytes is too large for Kafka, so watchers cannot see this node's ranks;"
                + " raise the topic's max.message.bytes and the client's max.request.size",
            envelope.state().length);
      }
      send(envelope.withState(new byte[0]));
    }
  }

  private void send(Envelope envelope) throws ExecutionException, InterruptedException {
    byte[] message = envelope.toBytes();
    if (message.length > Envelope.MAX_BYTES) {
      throw new ExecutionException(new RecordTooLargeException());
    }
    producer.send(new ProducerRecord<>(settings.topic(), envelope.key(), message)).get();
    sentBytes += message.length;
  }

  private void failed(Exception failure) {
    if (up) {
      LOG.error(
          "cannot publish to Kafka ({}); local logs go on: {}",
          settings,
          KafkaSettings.cause(failure));
    }
    up = false;
  }
}
