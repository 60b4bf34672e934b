package io.megatrace.watch.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.MockConsumer;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class TopicReaderTest {
  private static final TopicPartition QUICK = new TopicPartition("t", 0);
  private static final TopicPartition SLOW = new TopicPartition("t", 1);

  private final MockConsumer<byte[], byte[]> consumer = new MockConsumer<>("earliest");
  private final TopicReader reader = new TopicReader(consumer, "t");
  private final List<String> read = new ArrayList<>();

  private void arrive(TopicPartition partition, int offset, String value) {
    consumer.addRecord(
        new ConsumerRecord<>("t", partition.partition(), offset, null, value.getBytes()));
  }

  private boolean readTo(long quick, long slow) {
    return reader.readTo(
        Map.of(QUICK, quick, SLOW, slow),
        Duration.ofMillis(300),
        value -> read.add(new String(value)));
  }

  @Test
  void noPartitionRunsAheadOfOneThatLags() {
    reader.seek(Map.of(QUICK, 0L, SLOW, 0L));
    arrive(QUICK, 0, "quick 0");
    arrive(QUICK, 1, "quick 1");
    assertThat(readTo(1, 1)).isFalse();
    assertThat(read).containsExactly("quick 0");

    arrive(SLOW, 0, "slow 0");
    assertThat(readTo(1, 1)).isTrue();
    assertThat(read).containsExactly("quick 0", "slow 0");

    assertThat(readTo(2, 1)).isTrue();
    assertThat(read).containsExactly("quick 0", "slow 0", "quick 1");
  }
}
