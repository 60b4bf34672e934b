package io.megatrace.it;

import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.SpanStart;
import io.megatrace.queue.EventQueue;
import io.megatrace.queue.QueueContents;
import io.megatrace.queue.QueueDirectory;
import io.megatrace.record.LaneContext;
import io.megatrace.record.MalformedRecordException;
import io.megatrace.record.PlainCallDecoder;
import io.megatrace.record.PlainRunDecoder;
import io.megatrace.record.RawRecord;
import io.megatrace.record.RecordDecoder;
import io.megatrace.record.Tally;
import io.megatrace.service.Workload;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.ToIntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The daemon's short cut knows the library's ordinary calls, and takes nothing else for one. */
class PlainCallIT extends JobFixture {
  private static final int CALLS = 200;
  private static final int RUN = 4;
  private static final int METADATA = 1 << 30;
  private static final LaneContext CONTEXT =
      new LaneContext(0, Workload.START, 1L << 28, 7, Tally.NONE, Tally.NONE);

  private record Seated(int seat, Event event) {}

  private record Taken(List<Seated> events, int bytes) {}

  @ParameterizedTest
  @CsvSource({
    "PRELOAD, allreduce",
    "BOTH, allreduce",
    "BOTH, allgather",
    "BOTH, broadcast",
    "PLUGIN, allreduce",
    "PLUGIN, allgather",
    "PLUGIN, broadcast"
  })
  void ordinaryCallsArriveWhole(TracedJob.Door door, String operation) throws Exception {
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
    readAll(path, sink);

    assertThat(whole)
        .hasSizeGreaterThan(CALLS / 2)
        .allMatch(call -> call.hasSpans() == (door != TracedJob.Door.PRELOAD))
        .allMatch(call -> call.pluginOnly() == (door == TracedJob.Door.PLUGIN));
    assertThat(apart).filteredOn(Operation.class::isInstance).hasSize(CALLS - whole.size());
    assertThat(apart).first().isInstanceOf(RankInfo.class);
    assertThat(apart).last().isInstanceOf(RankEnd.class);
  }

  @ParameterizedTest
  @CsvSource({"PRELOAD, allreduce", "BOTH, allreduce", "BOTH, allgather", "PLUGIN, allgather"})
  void withAnyBitFlippedACallIsLeftAloneOrReadAsItsRecordsAre(TracedJob.Door door, String operation)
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
  @CsvSource({"PRELOAD, allreduce", "BOTH, allreduce", "BOTH, allgather", "PLUGIN, allgather"})
  void withAnyBitFlippedABriefCallIsLeftAloneOrReadAsItsRecordsAre(
      TracedJob.Door door, String operation) throws Exception {
    byte[] calls = runIn(record(door, operation));
    RawRecord raw = new RawRecord();
    int records = inOneStep(raw, calls, Long.MAX_VALUE).size();
    int second = raw.end();
    int end = asRun(calls, 2L * records).bytes();
    int taken = 0;
    for (int bit = second * Byte.SIZE; bit < end * Byte.SIZE; bit++) {
      byte[] flipped = Arrays.copyOf(calls, end);
      flipped[bit / Byte.SIZE] ^= (byte) (1 << bit % Byte.SIZE);
      PlainCall whole = inOneStep(raw, flipped, Long.MAX_VALUE, second);
      if (whole != null) {
        List<Seated> events = new ArrayList<>();
        whole.events(event -> events.add(new Seated(raw.seat(), event)));
        assertThat(oneByOne(flipped))
            .as("bit %d", bit)
            .hasSize(2 * records)
            .endsWith(events.toArray(Seated[]::new));
        taken++;
      }
    }
    assertThat(taken).as("flips of an argument or a time").isGreaterThan(250);
  }

  @ParameterizedTest
  @CsvSource({
    "PRELOAD, allreduce, 60",
    "BOTH, allreduce, 116",
    "BOTH, allgather, 124",
    "PLUGIN, allreduce, 240"
  })
  void aCallThatFollowsAnotherTakesFewBytes(TracedJob.Door door, String operation, int bytes)
      throws Exception {
    byte[] calls = runIn(record(door, operation));
    RawRecord raw = new RawRecord();
    inOneStep(raw, calls, Long.MAX_VALUE);

    assertThat(calls.length - raw.end()).isEqualTo((RUN - 1) * bytes);
  }

  @ParameterizedTest
  @CsvSource({"PRELOAD, 2", "BOTH, 8", "PLUGIN, 7"})
  void aCallThatIsNotAllCountedOrCopiedIsLeftAlone(TracedJob.Door door, int records)
      throws Exception {
    byte[] call = plainCallIn(record(door, "allreduce"));
    RawRecord raw = new RawRecord();

    assertThat(inOneStep(raw, call, records - 1)).isNull();
    assertThat(inOneStep(raw, call, records).size()).isEqualTo(records);
    // The array still holds the rest, as it does from an earlier copy.
    assertThat(inOneStep(raw, Arrays.copyOf(call, call.length - 1), records)).isNull();
  }

  @ParameterizedTest
  @CsvSource({"PRELOAD, allreduce", "BOTH, allreduce", "BOTH, allgather", "PLUGIN, allgather"})
  void withAnyBitFlippedARunEndsOrIsReadAsItsRecordsAre(TracedJob.Door door, String operation)
      throws Exception {
    byte[] calls = runIn(record(door, operation));
    int whole = 0;
    for (int bit = 0; bit < calls.length * Byte.SIZE; bit++) {
      byte[] flipped = calls.clone();
      flipped[bit / Byte.SIZE] ^= (byte) (1 << bit % Byte.SIZE);
      Taken taken = asRun(flipped, Long.MAX_VALUE);
      assertThat(taken.events())
          .as("bit %d", bit)
          .isEqualTo(oneByOne(Arrays.copyOf(flipped, taken.bytes())));
      whole += taken.bytes() == calls.length ? 1 : 0;
    }
    assertThat(whole).as("flips of an argument or a time").isGreaterThan(RUN * 200);
  }

  @ParameterizedTest
  @CsvSource({"PRELOAD, 2", "BOTH, 8", "PLUGIN, 7"})
  void aRunEndsBeforeACallThatIsNotAllCountedOrCopied(TracedJob.Door door, int records)
      throws Exception {
    byte[] calls = runIn(record(door, "allreduce"));

    assertThat(asRun(calls, RUN * records).events()).hasSize(RUN * records);
    assertThat(asRun(calls, RUN * records - 1).events()).hasSize((RUN - 1) * records);
    assertThat(asRun(Arrays.copyOf(calls, calls.length - 1), RUN * records).events())
        .hasSize((RUN - 1) * records);
  }

  @ParameterizedTest
  @CsvSource({"PRELOAD", "BOTH", "PLUGIN"})
  void runsOfMixedCallsKeepTheirOrderAmongThreads(TracedJob.Door door) throws Exception {
    String step = "loop 40 { allgather 512; allreduce 4096; reducescatter 8; allreduce 1+i }";
    job.door(door)
        .env("NCCL_SIM_GPU", "off")
        .traced(SIM_JOB, "--no-init", "initall 2; threads 2 { device t; loop 50 { " + step + " } }")
        .succeed();
    List<Operation> operations = new ArrayList<>();
    List<PlainRun> runs = new ArrayList<>();
    readAll(
        job.queues().get(0),
        new EventQueue.Sink() {
          @Override
          public void accept(int seat, Event event) {
            if (event instanceof Operation operation) {
              operations.add(operation);
            }
          }

          @Override
          public void accept(int seat, PlainRun run) {
            runs.add(run);
            EventQueue.Sink.super.accept(seat, run);
          }
        });

    assertThat(runs).anyMatch(run -> run.forms() > 1);
    assertThat(operations).hasSize(16_000);
    // Each lane turns ticks into time with a calibration of its own.
    long newest = 0;
    for (Operation operation : operations) {
      assertThat(operation.time()).isGreaterThan(newest - 20_000);
      newest = Math.max(newest, operation.time());
    }
    assertThat(operations.stream().collect(groupingBy(Operation::thread)).values())
        .allSatisfy(
            own ->
                assertThat(own.stream().map(Operation::opCount).toList())
                    .isEqualTo(Workload.range(0, 8000)));
  }

  @Test
  void thePluginsCallsAreTheSameEventsWhereverAReaderResumes() throws Exception {
    Path path = record(TracedJob.Door.PLUGIN, "allgather");
    List<Event> whole = QueueContents.events(path);
    Random random = new Random(1);

    List<Event> pieces = QueueContents.inPieces(path, () -> 1 + random.nextInt(40));

    assertThat(whole).filteredOn(SpanStart.class::isInstance).hasSize(3 * CALLS);
    assertThat(pieces)
        .filteredOn(event -> !(event instanceof RankInfo))
        .isEqualTo(whole.subList(1, whole.size()));
  }

  private static void readAll(Path path, EventQueue.Sink sink) throws IOException {
    try (QueueDirectory directory = QueueDirectory.acquire(path.getParent()).orElseThrow();
        EventQueue queue = directory.open(path)) {
      while (!queue.finished()) {
        queue.poll(1000, sink);
      }
    }
  }

  /** After each pause comes an operation that is not brief. */
  private Path record(TracedJob.Door door, String operation) throws Exception {
    job.door(door)
        .sim(2, "loop " + CALLS / 10 + " { loop 10 { " + operation + " 1+i }; sleep 3ms }")
        .succeed();
    return job.queues().get(0);
  }

  /** The bytes of the first call that the short cut takes. */
  private static byte[] plainCallIn(Path queue) throws IOException {
    RawRecord raw = new RawRecord();
    return firstIn(queue, rest -> inOneStep(raw, rest, Long.MAX_VALUE) == null ? 0 : raw.end());
  }

  private static byte[] runIn(Path queue) throws IOException {
    int records = inOneStep(new RawRecord(), plainCallIn(queue), Long.MAX_VALUE).size() * RUN;
    return firstIn(
        queue,
        rest -> {
          Taken taken = asRun(rest, records);
          return taken.events().size() == records ? taken.bytes() : 0;
        });
  }

  /** The bytes from the first record at which a reader takes any. */
  private static byte[] firstIn(Path queue, ToIntFunction<byte[]> reader) throws IOException {
    byte[] bytes = Files.readAllBytes(queue.resolve("lane-0/19700101-0000V.cq4"));
    ByteBuffer segment = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    for (int at = 0; segment.getInt(at) > 0; ) {
      int length =
          reader.applyAsInt(Arrays.copyOfRange(bytes, at, at + RUN * PlainCallDecoder.LARGEST));
      if (length > 0) {
        return Arrays.copyOfRange(bytes, at, at + length);
      }
      at += RawRecord.PAYLOAD + (segment.getInt(at) % METADATA + 3 & ~3);
    }
    throw new AssertionError("no call is plain");
  }

  private static Taken asRun(byte[] bytes, long counted) {
    RawRecord raw = new RawRecord();
    PlainCall first = inOneStep(raw, bytes, counted);
    PlainRunDecoder decoder = new PlainRunDecoder(new RecordDecoder("", 0));
    List<Seated> events = new ArrayList<>();
    int seat = raw.seat();
    int end = raw.end();
    if (first == null || !decoder.begin(raw, first, CONTEXT)) {
      return new Taken(events, 0);
    }
    for (int length = 1; length > 0; end += length) {
      length = decoder.add(end, counted, bytes.length - end);
    }
    PlainRun run = decoder.finish();
    if (run != null) {
      run.calls(call -> call.events(event -> events.add(new Seated(seat, event))));
    }
    return new Taken(events, run == null ? 0 : end);
  }

  private static PlainCall inOneStep(RawRecord raw, byte[] bytes, long counted) {
    return inOneStep(raw, bytes, counted, 0);
  }

  /** Decodes the records before a place, and then tries the short cut on the call there. */
  private static PlainCall inOneStep(RawRecord raw, byte[] bytes, long counted, int at) {
    System.arraycopy(bytes, 0, raw.bytes(), 0, bytes.length);
    RecordDecoder decoder = new RecordDecoder("", 0);
    raw.clear();
    try {
      for (int earlier = 0; earlier < at; earlier = raw.end()) {
        decodeAt(earlier, raw, decoder);
      }
      Event first = decodeAt(at, raw, decoder);
      if (first instanceof Operation operation) {
        return PlainCallDecoder.decode(raw, operation, CONTEXT, counted, bytes.length - at);
      }
      int seat = raw.seat();
      return decodeAt(raw.end(), raw, decoder) instanceof Operation operation && raw.seat() == seat
          ? PlainCallDecoder.decodeAfter(
              first, raw, operation, CONTEXT, counted - 1, bytes.length - raw.start())
          : null;
    } catch (MalformedRecordException refused) {
      return null;
    }
  }

  private static Event decodeAt(int at, RawRecord raw, RecordDecoder decoder)
      throws MalformedRecordException {
    raw.loaded(at, raw.headerAt(at) + RawRecord.PAYLOAD);
    return decoder.decode(raw, CONTEXT);
  }

  private static List<Seated> oneByOne(byte[] bytes) throws MalformedRecordException {
    RecordDecoder decoder = new RecordDecoder("", 0);
    RawRecord raw = new RawRecord();
    System.arraycopy(bytes, 0, raw.bytes(), 0, bytes.length);
    List<Seated> events = new ArrayList<>();
    for (int at = 0; at < bytes.length; at = raw.end()) {
      raw.loaded(at, raw.headerAt(at) + RawRecord.PAYLOAD);
      do {
        events.add(new Seated(raw.seat(), decoder.decode(raw, CONTEXT)));
      } while (raw.loadSecond());
    }
    return events;
  }
}
