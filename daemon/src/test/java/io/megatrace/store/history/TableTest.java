package io.megatrace.store.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.megatrace.codec.ByteSink;
import io.megatrace.event.Event;
import io.megatrace.record.EventBatch;
import io.megatrace.service.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The limits of the tables in histories 2 and 3. RecordingsTest reads real ones. */
class TableTest {
  private static final int COLUMNS = 5;

  private static List<Event> decode(byte[] payload) throws IOException {
    EventDecoder decoder = new EventDecoder(3);
    decoder.load(payload);
    List<Event> events = new ArrayList<>();
    while (decoder.hasNext()) {
      events.add(decoder.next());
    }
    return events;
  }

  /** A table without spans, whose calls all have one form and are a nanosecond apart. */
  private static byte[] table(int calls, int forms, int form, int timeWidth) {
    EventEncoder encoder = new EventEncoder();
    ByteSink out = encoder.output();
    out.write(Fields.TABLE);
    out.numbers(calls, forms, 1, 0);
    for (int i = 0; i < forms; i++) {
      encoder.encode(EventBatch.of(Workload.operation(i)), 0);
    }
    column(out, calls, 1, form);
    column(out, calls, timeWidth, 1);
    for (int column = 1; column < COLUMNS; column++) {
      column(out, calls, 1, 0);
    }
    return out.toByteArray();
  }

  private static void column(ByteSink out, int calls, int width, int value) {
    out.write(width);
    for (int i = 0; i < width * calls; i++) {
      out.number(value);
    }
  }

  @Test
  void aMutatedTableIsReadOrRefusedAndHoldsAtMostACallForEachByte() {
    Random random = new Random(5);
    int rounds = Integer.getInteger("fuzz.rounds", 20_000);
    int refused = 0;
    for (int round = 0; round < rounds; round++) {
      byte[] payload = table(32, 1 + round % 3, 0, 1);
      for (int flips = 1 + random.nextInt(3); flips > 0; flips--) {
        payload[random.nextInt(random.nextBoolean() ? payload.length : 16)] =
            (byte) (random.nextBoolean() ? random.nextInt(-1, 3) : random.nextInt());
      }
      try {
        assertThat(decode(payload)).hasSizeLessThanOrEqualTo(8 * payload.length);
      } catch (IOException damage) {
        refused++;
      }
    }
    assertThat(refused).isBetween(1, rounds - 1);
  }

  @Test
  void theLargestTableOfTheFormatIsRead() throws IOException {
    assertThat(decode(table(488, 16, 15, 1))).hasSize(2 * 488);
  }

  @Test
  void aTableThatIsCutShortIsRefused() {
    byte[] payload = table(32, 2, 1, 1);
    for (int length = 1; length < payload.length; length++) {
      byte[] cut = Arrays.copyOf(payload, length);
      assertThatIOException().isThrownBy(() -> decode(cut));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "0, 1, 0, 1, claims 0 calls",
    "489, 1, 0, 1, claims 489 calls",
    "1, 17, 0, 1, claims 17 forms",
    "1, 1, 1, 1, has no form 1",
    "1, 1, 0, 0, cannot be 0 bytes wide"
  })
  void pastALimitComesARefusal(int calls, int forms, int form, int timeWidth, String message) {
    assertThatIOException()
        .isThrownBy(() -> decode(table(calls, forms, form, timeWidth)))
        .withMessageContaining(message);
  }
}
