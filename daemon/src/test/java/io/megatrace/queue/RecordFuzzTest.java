package io.megatrace.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.record.EventBatch;
import io.megatrace.record.LaneContext;
import io.megatrace.record.MalformedRecordException;
import io.megatrace.record.RawRecord;
import io.megatrace.record.RecordDecoder;
import io.megatrace.record.Tally;
import io.megatrace.service.Workload;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.history.EventList;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/** A job can write over its own queue. Whatever is in a sound frame, the daemon must outlive it. */
class RecordFuzzTest {
  private static final int ROUNDS = Integer.getInteger("fuzz.rounds", 50);
  private static final String LETTERS = "ocrgbydwsssspaluemknjji?OPALERFZ";
  private static final LaneContext CONTEXT =
      new LaneContext(0, Workload.START, 1L << 32, 7, Tally.NONE, Tally.NONE);

  @Test
  void anyBodyIsRefusedOrGivesAnEventThatCanBeSaved() throws IOException {
    Set<Class<?>> decoded = new HashSet<>();
    for (int seed = 0; seed < ROUNDS; seed++) {
      List<Event> events = decode(new SplittableRandom(seed));
      events.forEach(event -> decoded.add(event.getClass()));
      RankState state = new RankState();
      events.forEach(state.andThen(new OperationAssembler(execution -> {})));
      List<NodeState.Rank> ranks = List.of(new NodeState.Rank(state, 1));
      byte[] saved = StateCodec.encode(new NodeState("run", "node", "host", 1, 1, false, ranks));

      assertThat(StateCodec.encode(StateCodec.decode(saved))).as("seed %d", seed).isEqualTo(saved);
      assertThat(EventList.decode(EventList.encode(events)))
          .hasSameSizeAs(events)
          .filteredOn(GpuProgress.class::isInstance)
          .isEqualTo(events.stream().filter(GpuProgress.class::isInstance).toList());
    }
    assertThat(decoded)
        .as("all kinds of event but a loss and a rank's end")
        .hasSize(Event.class.getPermittedSubclasses().length - 2);
  }

  private static List<Event> decode(SplittableRandom random) {
    RecordDecoder decoder = new RecordDecoder("ncclGroupEnd:\nncclCommCount:cp", 0);
    List<Event> events = new ArrayList<>(List.of(Workload.info(1, 0, 2)));
    RawRecord raw = new RawRecord();
    EventBatch batch = new EventBatch();
    for (int i = 0; i < 2000; i++) {
      try {
        if (!raw.loadSecond()) {
          raw.loaded(fill(raw.bytes(), random));
        }
        batch.truncate(0);
        decoder.decode(raw, CONTEXT, batch);
        assertThat(batch.size()).isOne();
        if (batch.type(0) != EventBatch.EMPTY) {
          events.add(batch.event(0));
        }
      } catch (MalformedRecordException refused) {
        assertThat(refused).hasMessageStartingWith("a ");
      }
    }
    return events;
  }

  /** Most words are small, so that codes are valid and ids meet. Returns the record's size. */
  private static int fill(byte[] bytes, SplittableRandom random) {
    ByteBuffer record = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    int size = random.nextInt(8) == 0 ? random.nextInt(8, 400) : 200;
    for (int at = 8; at < size; at += Integer.BYTES) {
      int word =
          switch (random.nextInt(12)) {
            case 0 -> random.nextInt();
            case 1 -> -1;
            case 2 -> 1 << random.nextInt(Integer.SIZE);
            case 3, 4, 5 -> random.nextInt(16);
            default -> 0;
          };
      record.putInt(at, word);
    }
    char letter = LETTERS.charAt(random.nextInt(LETTERS.length()));
    int body = random.nextInt(8) == 0 ? random.nextInt(256) : size - 8;
    record.put(4, new byte[] {(byte) 0xc1, (byte) letter, (byte) 0x80, (byte) body, (byte) 0x8a});
    return size;
  }
}
