package io.megatrace.operation;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BandwidthTest {
  private static final int FLOAT32 = 7;

  @ParameterizedTest
  @CsvSource({
    "ALL_REDUCE, 4000, 7",
    "BROADCAST, 4000, 4",
    "REDUCE, 4000, 4",
    "SEND, 4000, 4",
    "RECV, 4000, 4",
    "ALL_GATHER, 32000, 28",
    "GATHER, 32000, 28",
    "REDUCE_SCATTER, 32000, 28",
    "SCATTER, 32000, 28",
    "ALL_TO_ALL, 32000, 28"
  })
  void aThousandFloatsOnEightRanksInAMicrosecond(OpKind kind, long bytes, double bus) {
    assertThat(Bandwidth.bytes(kind, 1000, FLOAT32, 8)).isEqualTo(bytes);
    assertThat(Bandwidth.algorithm(bytes, 1000)).isEqualTo(bytes / 1000.0);
    assertThat(Bandwidth.bus(kind, bytes, 8, 1000)).isEqualTo(bus);
  }

  @Test
  void guessesNothing() {
    assertThat(Bandwidth.bytes(OpKind.SEND, 8, Event.UNKNOWN, 2)).isEqualTo(Event.UNKNOWN);
    assertThat(Bandwidth.bytes(OpKind.GATHER, 8, FLOAT32, Event.UNKNOWN)).isEqualTo(Event.UNKNOWN);
    assertThat(Bandwidth.bytes(OpKind.SEND, 1L << 62, FLOAT32, 2)).isEqualTo(Event.UNKNOWN);
    assertThat(Bandwidth.bus(OpKind.ALL_REDUCE, 8, Event.UNKNOWN, 5)).isNaN();
    assertThat(Bandwidth.algorithm(8, Event.UNKNOWN)).isNaN();
    assertThat(Bandwidth.algorithm(8, 0)).isNaN();
  }
}
