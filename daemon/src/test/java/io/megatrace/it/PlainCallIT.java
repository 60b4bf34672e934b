package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.record.LaneContext;
import io.megatrace.record.MalformedRecordException;
import io.megatrace.record.PlainCallDecoder;
import io.megatrace.record.RawRecord;
import io.megatrace.record.RecordDecoder;
import io.megatrace.record.Tally;
import io.megatrace.service.Workload;
import io.megatrace.tail.EventQueue;
import io.megatrace.tail.QueueDirectory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The daemon's short cut knows the library's ordinary calls, and takes nothing else for one. */
class PlainCallIT extends JobFixture {
  private static final int CALLS = 200;
  private static final int METADATA = 1 << 30;
  private static final LaneContext CONTEXT =
      new LaneContext(0, Workload.START, 1L << 28, 7, Tally.NONE, Tally.NONE);

  private record Seated(int seat, Event event) {}

  @ParameterizedTest
  @CsvSource({"PRELOAD, allreduce", "BOTH, allreduce", "BOTH, allgather", "BOTH, broadcast"})
  void ordinaryCallsArriveWhole(Job.Door door, String operation) throws Exception {
    Path path = record(door, operation);
    List<PlainCall> whole = new ArrayList<>();
    List<Event> apart = new ArrayList<>();
    EventQueue.Sink sink =
        new EventQueue.Sink() {
          @Override
          public void accept(int seat, Event event) {
            apart.add(event);
          }

          @Override
          public void accept(int seat, PlainCall call) {
            whole.add(call);
          }
        };
    try (QueueDirectory directory = QueueDirectory.acquire(path.getParent()).orElseThrow();
        EventQueue queue = directory.open(path)) {
      while (!queue.finished()) {
        queue.poll(1000, sink);
      }
    }

    assertThat(whole)
        .hasSizeGreaterThan(CALLS / 2)
        .allMatch(call -> call.hasSpans() == (door == Job.Door.BOTH));
    assertThat(apart).filteredOn(Operation.class::isInstance).hasSize(CALLS - whole.size());
    assertThat(apart).first().isInstanceOf(RankInfo.class);
    assertThat(apart).last().isInstanceOf(RankEnd.class);
  }

  @ParameterizedTest
  @CsvSource({"PRELOAD, allreduce", "BOTH, allreduce", "BOTH, allgather"})
  void withAnyBitFlippedACallIsLeftAloneOrReadAsItsRecordsAre(Job.Door door, String operation)
      throws Exception {
    byte[] call = plainCallIn(record(door, operation));
    int taken = 0;
    for (int bit = 0; bit < call.length * Byte.SIZE; bit++) {
      byte[] flipped = call.clone();
      flipped[bit / Byte.SIZE] ^= (byte) (1 << bit % Byte.SIZE);
      RawRecord raw = new RawRecord();
      PlainCall whole = inOneStep(raw, flipped, Long.MAX_VALUE);
      if (whole != null) {
        List<Seated> events = new ArrayList<>();
        whole.events(event -> events.add(new Seated(raw.seat(), event)));
        assertThat(events).as("bit %d", bit).isEqualTo(oneByOne(flipped));
        assertThat(raw.end()).isEqualTo(call.length);
        taken++;
      }
    }
    assertThat(taken).as("flips of an argument or a time").isGreaterThan(500);
  }

  @ParameterizedTest
  @CsvSource({"PRELOAD, 2", "BOTH, 8"})
  void aCallThatIsNotAllCountedOrCopiedIsLeftAlone(Job.Door door, int records) throws Exception {
    byte[] call = plainCallIn(record(door, "allreduce"));
    RawRecord raw = new RawRecord();

    assertThat(inOneStep(raw, call, records - 1)).isNull();
    assertThat(inOneStep(raw, call, records).size()).isEqualTo(records);
    // The array still holds the rest, as it does from an earlier copy.
    assertThat(inOneStep(raw, Arrays.copyOf(call, call.length - 1), records)).isNull();
  }

  private Path record(Job.Door door, String operation) throws Exception {
    job.door(door).sim(2, "loop " + CALLS + " { " + operation + " 1+i }").succeed();
    return job.queues().get(0);
  }

  /** The bytes of the first call that the short cut takes. */
  private static byte[] plainCallIn(Path queue) throws IOException {
    byte[] bytes = Files.readAllBytes(queue.resolve("lane-0/19700101-0000V.cq4"));
    ByteBuffer segment = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    RawRecord raw = new RawRecord();
    for (int at = 0; segment.getInt(at) > 0; ) {
      byte[] rest = Arrays.copyOfRange(bytes, at, at + PlainCallDecoder.LARGEST);
      if (inOneStep(raw, rest, Long.MAX_VALUE) != null) {
        return Arrays.copyOf(rest, raw.end());
      }
      at += RawRecord.PAYLOAD + (segment.getInt(at) % METADATA + 3 & ~3);
    }
    throw new AssertionError("no call is plain");
  }

  private static PlainCall inOneStep(RawRecord raw, byte[] bytes, long counted) {
    System.arraycopy(bytes, 0, raw.bytes(), 0, bytes.length);
    try {
      raw.loaded(raw.headerAt(0) + RawRecord.PAYLOAD);
      return new RecordDecoder("", 0).decode(raw, CONTEXT) instanceof Operation operation
          ? PlainCallDecoder.decode(raw, operation, CONTEXT, counted, bytes.length)
          : null;
    } catch (MalformedRecordException refused) {
      return null;
    }
  }

  private static List<Seated> oneByOne(byte[] bytes) throws MalformedRecordException {
    RecordDecoder decoder = new RecordDecoder("", 0);
    RawRecord raw = new RawRecord();
    System.arraycopy(bytes, 0, raw.bytes(), 0, bytes.length);
    List<Seated> events = new ArrayList<>();
    for (int at = 0; at < bytes.length; at = raw.end()) {
      raw.loaded(at, raw.headerAt(at) + RawRecord.PAYLOAD);
      events.add(new Seated(raw.seat(), decoder.decode(raw, CONTEXT)));
    }
    return events;
  }
}
