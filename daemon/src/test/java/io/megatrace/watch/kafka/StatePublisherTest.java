package io.megatrace.watch.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.JobSettings;
import io.megatrace.state.NodeState;
import io.megatrace.store.logdir.TestRuns;
import io.megatrace.watch.Loopback;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.producer.MockProducer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class StatePublisherTest {
  private static final KafkaSettings SETTINGS = new KafkaSettings("127.0.0.1:1", "t", Map.of());
  private static final JobSettings JOB = TestRuns.settings(Path.of("/logs"), "job");

  private final MockProducer<byte[], byte[]> producer =
      new MockProducer<>(false, null, new ByteArraySerializer(), new ByteArraySerializer());

  private static void publish(StatePublisher publisher, String run, long heartbeat) {
    publisher.publish(
        new NodeState(run, "n", "n", heartbeat, 3000, false, List.of()), new byte[100], JOB);
  }

  private Envelope sent(int index) throws Exception {
    Loopback.await("message " + index, () -> producer.history().size() > index);
    return Envelope.parse(producer.history().get(index).value());
  }

  @Test
  void whileTheBrokerIsStuckOnlyTheNewestStateWaits() throws Exception {
    try (StatePublisher publisher = new StatePublisher(SETTINGS, () -> producer)) {
      publish(publisher, "a", 1);
      sent(0);
      for (int heartbeat = 2; heartbeat <= 100_000; heartbeat++) {
        publish(publisher, "a", heartbeat);
      }
      producer.errorNext(new TimeoutException("no broker"));
      assertThat(sent(1).heartbeat()).isEqualTo(100_000);
      assertThat(publisher.up()).isFalse();
      producer.completeNext();
      Loopback.await("recovery", publisher::up);
    }
    assertThat(producer.history()).hasSize(2);
  }

  @Test
  void theRunsThatWaitAreBounded() throws Exception {
    try (StatePublisher publisher = new StatePublisher(SETTINGS, () -> producer)) {
      publish(publisher, "first", 0);
      sent(0);
      for (int run = 0; run < 1000; run++) {
        publish(publisher, "run" + run, run);
      }
      producer.completeNext();
      assertThat(sent(1).heartbeat()).isEqualTo(1000 - StatePublisher.MAX_WAITING);
    }
  }

  @Test
  void aStateThatIsTooLargeLeavesAsAHeader() throws Exception {
    try (StatePublisher publisher = new StatePublisher(SETTINGS, () -> producer)) {
      publish(publisher, "a", 7);
      assertThat(sent(0).state()).hasSize(100);
      producer.errorNext(new RecordTooLargeException());
      assertThat(sent(1).state()).isEmpty();
      assertThat(sent(1).heartbeat()).isEqualTo(7);
      producer.completeNext();
    }
  }

  @Test
  void aClientThatCannotBeMadeYetIsTriedAgain() throws Exception {
    AtomicInteger attempts = new AtomicInteger();
    try (StatePublisher publisher =
        new StatePublisher(
            SETTINGS,
            () -> {
              if (attempts.incrementAndGet() < 3) {
                throw new KafkaException(new IOException("the name does not resolve"));
              }
              return producer;
            })) {
      publish(publisher, "a", 7);
      assertThat(sent(0).heartbeat()).isEqualTo(7);
      producer.completeNext();
    }
  }
}
