package io.megatrace.store.history;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.PlainCall;
import io.megatrace.event.RankInfo;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import io.megatrace.service.RandomRuns;
import io.megatrace.service.Workload;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.StateCodec;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** A call taken in one step leaves the same history and state as its events; a run, that state. */
class PlainCallTest {
  private static final int SEEDS = 300;
  private static final int GPU_MASK = 70;

  /** Calls that mostly repeat the one before, with now and then any one thing changed. */
  private static final class Calls {
    private static final OpKind[] KINDS = {OpKind.ALL_REDUCE, OpKind.BROADCAST, OpKind.ALL_GATHER};

    private final Random random;
    private final int[] knobs = new int[26];
    private long time = Workload.START;
    private long id;
    private long sequence;
    private int knob;

    Calls(long seed) {
      random = new Random(seed);
    }

    PlainCall next() {
      if (random.nextInt(3) == 0) {
        knobs[random.nextInt(knobs.length)] = random.nextInt(3);
      }
      knob = 0;
      id += 16;
      sequence++;
      Operation operation =
          new Operation(
              later(),
              id,
              7 + knob(),
              Workload.COMM + knob(),
              KINDS[knob()],
              sequence + knob(),
              sequence,
              1000 * knob(),
              7 + knob(),
              knob(),
              knob() - 1,
              0x5000 + knob(),
              0x6000 + knob(),
              0x7000 + knob(),
              knob() / 2,
              knob() == 2 ? 0 : Operation.PRELOAD);
      if (knob() == 2 && operation.is(Operation.PRELOAD)) {
        return new PlainCall(operation, later());
      }
      SpanDetail.Coll coll =
          new SpanDetail.Coll(
              KINDS[knob()],
              sequence + knob(),
              0x6000 + knob(),
              0x7000 + knob(),
              1000 * knob(),
              7 + knob(),
              knob(),
              2 + knob(),
              16 + knob(),
              knob() == 0 ? "RING" : "TREE",
              knob() == 0 ? "LL" : "SIMPLE");
      long started = later();
      long stopped = later();
      return new PlainCall(operation, later(), 1 + knob(), coll, started, stopped);
    }

    private int knob() {
      return knobs[knob++];
    }

    private long later() {
      time += random.nextInt(100) == 0 ? 400_000_000 : 0;
      time += random.nextInt(30) == 0 ? random.nextInt(-50_000, 900_000) : random.nextInt(2500);
      return time;
    }
  }

  private static void play(long seed, Consumer<Event> events, Consumer<PlainCall> calls) {
    Calls plain = new Calls(seed);
    RandomEvents others = new RandomEvents(seed);
    Random random = new Random(~seed);
    boolean gpu = seed % 3 == 0;
    int mask = gpu ? GPU_MASK : 0;
    events.accept(new RankInfo(Workload.START, 1, 0, 0, 2, true, 0, "", "", 1, "", "", mask));
    events.accept(Workload.ready(Workload.COMM, 0, 2));
    Deque<Event> reports = new ArrayDeque<>();
    for (int i = 0; i < 400; i++) {
      if (seed % 2 == 0 && random.nextInt(10) == 0) {
        events.accept(others.next());
      }
      PlainCall call = plain.next();
      calls.accept(call);
      if (gpu && call.hasSpans()) {
        report(call, reports);
      }
      for (int left = random.nextInt(16); left > 0 && !reports.isEmpty(); left--) {
        events.accept(reports.remove());
      }
    }
  }

  /** What the proxy would say of the call's two channels. */
  private static void report(PlainCall call, Deque<Event> reports) {
    Operation op = call.operation();
    long time = call.returned();
    for (int channel = 0; channel < 2; channel++) {
      long id = op.id() + 12 + channel;
      SpanDetail detail = new SpanDetail.KernelCh(channel, time);
      reports.add(
          new SpanStart(
              time, id, call.collId(), 99, SpanType.KERNEL_CH, op.comm(), op.id(), detail));
      reports.add(new SpanState(time + 900, id, SpanState.KERNEL_CH_STOP, time + 800));
      reports.add(new SpanStop(time + 900, id));
    }
  }

  @Test
  void theHistoryHasTheSameBytes() {
    for (int seed = 0; seed < SEEDS; seed++) {
      EventEncoder whole = new EventEncoder();
      EventEncoder apart = new EventEncoder();

      play(seed, whole::encode, whole::encode);
      play(seed, apart::encode, call -> call.events(apart::encode));

      assertThat(bytes(whole)).as("seed %d", seed).isEqualTo(bytes(apart));
    }
  }

  @Test
  void theStateHasTheSameBytes() {
    for (int seed = 0; seed < SEEDS; seed++) {
      RankState whole = new RankState();
      RankState apart = new RankState();

      play(seed, whole, whole::accept);
      play(seed, apart, call -> call.events(apart));

      assertThat(bytes(whole)).as("seed %d", seed).isEqualTo(bytes(apart));
    }
  }

  @Test
  void aRunLeavesWhatItsEventsWould() {
    for (int seed = 0; seed < SEEDS; seed++) {
      RankState state = new RankState();
      RankState slowState = new RankState();
      Consumer<Event> all = slowState.andThen(state);
      RandomRuns runs = new RandomRuns(seed);
      RandomEvents others = new RandomEvents(seed);
      all.accept(Workload.info(1, 0, 2));
      all.accept(Workload.ready(Workload.COMM, 0, 2));
      for (int i = 0; i < 20; i++) {
        RandomRuns.Sample sample = runs.next();
        List<PlainCall> calls = new ArrayList<>();

        sample.run().calls(calls::add);
        state.accept(sample.run());
        sample.calls().forEach(call -> call.events(slowState));

        assertThat(calls).as("seed %d, run %d", seed, i).isEqualTo(sample.calls());
        assertThat(bytes(state)).as("seed %d, run %d", seed, i).isEqualTo(bytes(slowState));
        if (seed % 2 == 1 && i % 3 == 0) {
          all.accept(others.next());
        }
      }
    }
  }

  private static byte[] bytes(EventEncoder encoder) {
    return Arrays.copyOf(encoder.output().bytes(), encoder.output().size());
  }

  private static byte[] bytes(RankState state) {
    List<NodeState.Rank> ranks = List.of(new NodeState.Rank(state, 1));
    return StateCodec.encode(new NodeState("run", "node", "host", 1, 1, false, ranks));
  }
}
