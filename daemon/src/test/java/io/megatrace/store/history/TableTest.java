package io.megatrace.store.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.megatrace.event.Event;
import io.megatrace.event.PlainRun;
import io.megatrace.event.SpanStop;
import io.megatrace.service.RandomRuns;
import io.megatrace.service.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs of calls that the history stores by column. */
class TableTest {
  private static final int SEEDS = 300;

  private static byte[] bytes(EventEncoder encoder) {
    return Arrays.copyOf(encoder.output().bytes(), encoder.output().size());
  }

  private static List<Event> decode(byte[] payload) throws IOException {
    EventDecoder decoder = new EventDecoder();
    decoder.load(payload);
    List<Event> events = new ArrayList<>();
    while (decoder.hasNext()) {
      events.add(decoder.next());
    }
    return events;
  }

  private static byte[] table(long seed) {
    RandomRuns runs = new RandomRuns(seed);
    PlainRun run = runs.next().run();
    while (run.size() < TableEncoder.LEAST_CALLS) {
      run = runs.next().run();
    }
    EventEncoder encoder = new EventEncoder();
    encoder.encode(run.slice(0, TableEncoder.LEAST_CALLS));
    return bytes(encoder);
  }

  /** The head and the forms of a table without spans. */
  private static FieldWriter begin(EventEncoder encoder, int calls, int forms) {
    FieldWriter out = encoder.output();
    out.beginTable();
    for (long number : new long[] {calls, forms, 1, 0}) {
      out.trailing(number);
    }
    for (int form = 0; form < forms; form++) {
      encoder.encode(Workload.operation(form));
    }
    return out;
  }

  @Test
  void runsReadBackAsTheirEventsDoWhateverComesBetween() throws IOException {
    for (int seed = 0; seed < SEEDS; seed++) {
      EventEncoder whole = new EventEncoder();
      EventEncoder apart = new EventEncoder();
      Consumer<Event> both = whole::encode;
      both = both.andThen(apart::encode);
      RandomRuns runs = new RandomRuns(seed);
      RandomEvents others = new RandomEvents(seed);
      Random random = new Random(seed);
      for (int i = 0; i < 20; i++) {
        PlainRun run = runs.next().run();

        whole.encode(run);
        run.calls(call -> call.events(apart::encode));

        if (random.nextBoolean()) {
          // It shares a microsecond with the last call, whose time it is rounded to.
          both.accept(new SpanStop(run.returned(run.size() - 1), 1));
        }
        if (random.nextInt(3) == 0) {
          both.accept(others.next());
        }
      }
      assertThat(decode(bytes(whole))).as("seed %d", seed).isEqualTo(decode(bytes(apart)));
      assertThat(bytes(whole)).as("seed %d has a table", seed).isNotEqualTo(bytes(apart));
    }
  }

  @Test
  void aMutatedTableIsReadOrRefusedAndHoldsAtMostACallForEachByte() {
    Random random = new Random(5);
    int rounds = Integer.getInteger("fuzz.rounds", 20_000);
    int refused = 0;
    for (int round = 0; round < rounds; round++) {
      byte[] payload = table(round % 50);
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
    EventEncoder encoder = new EventEncoder();
    FieldWriter out = begin(encoder, 488, 16);
    for (int column = 0; column < 6; column++) {
      out.column(new long[488], 488, 1);
    }

    assertThat(decode(bytes(encoder))).hasSize(2 * 488);
  }

  @Test
  void aTableThatIsCutShortIsRefused() {
    byte[] payload = table(1);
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
  void pastALimitComesARefusal(int calls, int forms, long form, int timeWidth, String message) {
    EventEncoder encoder = new EventEncoder();
    FieldWriter out = begin(encoder, calls, forms);
    out.column(new long[] {form}, 1, 0);
    out.column(new long[1], 1, timeWidth);

    assertThatIOException().isThrownBy(() -> decode(bytes(encoder))).withMessageContaining(message);
  }
}
