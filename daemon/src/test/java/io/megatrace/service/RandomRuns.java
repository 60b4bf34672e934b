package io.megatrace.service;

import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.PlainRun;
import io.megatrace.event.SpanDetail;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Runs of plain calls whose numbers and times keep crossing the places where their text changes.
 */
public final class RandomRuns {
  private static final OpKind[] KINDS = {OpKind.ALL_REDUCE, OpKind.BROADCAST, OpKind.ALL_GATHER};
  private static final long[] EDGES = {
    0, 1, 10, 1000, 10_000_000, 100_000_000, 1_000_000_000, 123_400_000_000L, Long.MAX_VALUE, -1
  };
  private static final int ID_STRIDE = 16;

  /** A run, and the calls that it was built from. */
  public record Sample(PlainRun run, List<PlainCall> calls) {}

  private final Random random;
  private final PlainRun.Builder builder = new PlainRun.Builder();
  private final long[] sequences = new long[2];
  private final long[] collSeqs = new long[KINDS.length];
  private long time;

  /** Apart from the ids of other test events, since no two calls of a rank share one. */
  private long id = 123_456_789_001L;

  // What the current run's calls share.
  private int comm;
  private int thread;
  private long others;
  private long count;
  private int spread;
  private int pace;
  private boolean spans;
  private boolean pluginOnly;

  public RandomRuns(long seed) {
    random = new Random(seed);
    time = (seed % 16 == 0 ? 1_000_000_000 : Workload.START) - random.nextInt(2_000_000);
  }

  public Sample next() {
    vary();
    int size = 1 + random.nextInt(random.nextBoolean() ? 12 : PlainRun.Builder.CAPACITY);
    int changeOneIn = 1 << random.nextInt(12);
    List<Integer> variants = new ArrayList<>();
    List<PlainCall> calls = new ArrayList<>();
    builder.clear();
    int variant = random.nextInt(PlainRun.MOST_FORMS);
    while (calls.size() < size) {
      variant = random.nextInt(changeOneIn) == 0 ? random.nextInt(PlainRun.MOST_FORMS) : variant;
      PlainCall call = call(variant);
      if (!variants.contains(variant)) {
        variants.add(variant);
        builder.addForm(call);
      }
      add(variants.indexOf(variant), call);
      calls.add(call);
    }
    int from = random.nextInt(4) == 0 ? random.nextInt(size) : 0;
    return new Sample(builder.build(ID_STRIDE).slice(from, size), calls.subList(from, size));
  }

  private void vary() {
    comm = random.nextInt(8) / 7;
    thread = 7 + random.nextInt(8) / 7;
    spans = random.nextBoolean();
    pluginOnly = spans && random.nextBoolean();
    spread = 1 << random.nextInt(8);
    pace = 100 << random.nextInt(10);
    count = edge() - random.nextInt(spread);
    sequences[comm] += random.nextInt(20) == 0 ? random.nextInt(-3, 300) : 0;
    others = random.nextBoolean() ? 0 : edge() - sequences[comm] - random.nextInt(200);
    time += random.nextInt(10) == 0 ? random.nextLong(-2_000_000_000, 4_000_000_000L) : 0;
  }

  private long edge() {
    return EDGES[random.nextInt(EDGES.length)];
  }

  private void add(int form, PlainCall call) {
    Operation op = call.operation();
    long started = spans ? call.collStarted() : op.time();
    long stopped = spans ? call.collStopped() : op.time();
    if (!builder.add(form, op.time(), started, stopped, call.returned())) {
      throw new AssertionError("times are out of order");
    }
    long seq = spans ? call.coll().seq() : 0;
    builder.arguments(op.time(), op.count(), call.sendBuffer(), call.recvBuffer(), seq);
  }

  private PlainCall call(int variant) {
    id += ID_STRIDE;
    long sequence = sequences[comm]++;
    int kind = variant % KINDS.length;
    long send = 0x6000 + 4096L * random.nextInt(spread);
    long recv = 0x7000 + 4096L * random.nextInt(2);
    Operation op =
        new Operation(
            later(),
            id,
            thread,
            Workload.COMM + comm,
            KINDS[kind],
            sequence + others,
            sequence,
            count + random.nextInt(spread),
            7 + variant / 8,
            variant / 4 % 2,
            kind == 1 ? variant % 2 : -1,
            0x5000 + variant / 6,
            pluginOnly ? 0 : send,
            pluginOnly ? 0 : recv,
            0,
            pluginOnly ? 0 : Operation.PRELOAD);
    if (!spans) {
      return new PlainCall(op, later());
    }
    collSeqs[kind] += random.nextInt(100) == 0 ? 2 : 1;
    SpanDetail.Coll coll =
        new SpanDetail.Coll(
            op.kind(),
            collSeqs[kind],
            send,
            recv,
            op.count() + (kind == 2 ? 1536 : 0),
            kind == 2 ? 0 : op.dataType(),
            Math.max(0, op.peer()),
            2 + variant / 5,
            16,
            variant % 5 == 0 ? "RING" : "TREE",
            variant % 7 == 0 ? "LL" : "SIMPLE");
    long started = later();
    long stopped = later();
    return new PlainCall(op, later(), 2, coll, started, stopped);
  }

  private long later() {
    time += random.nextInt(random.nextInt(400) == 0 ? 20_000_000 : pace);
    return time;
  }
}
