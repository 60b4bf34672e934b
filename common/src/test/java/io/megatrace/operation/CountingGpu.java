package io.megatrace.operation;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.ToLongFunction;

/**
 * A random job on a model of how NCCL reports kernels: a counter on the host and one on the GPU for
 * each channel, a ring of times between them, and a proxy that polls it. It knows the truth.
 */
final class CountingGpu {
  private static final int CHANNELS = 4;
  private static final int RING = 64;
  private static final long NEVER = Long.MAX_VALUE / 3;
  private static final long[] UNWRITTEN = {NEVER, NEVER};

  /** Each operation's first start and last end, on the host's clock. */
  final Map<Long, long[]> truth = new HashMap<>();

  final Set<Long> unreported = new HashSet<>();

  private final Random random;
  private final int size;
  private final int profilerInterface;
  private final Script script;
  private final long offset;
  private final List<List<long[]>> work = new ArrayList<>();
  private final int[] hostCounters = new int[CHANNELS];
  private final long[] channelFree = new long[CHANNELS];
  private final List<Request> requests = new ArrayList<>();
  private long gpuFree;

  private record Request(long time, long span, int channel, int counter, boolean receive) {}

  /** A job without broadcasts, on NCCL 2.28. */
  CountingGpu(
      long seed, int launches, double allToAlls, double lonePeers, double syncs, int stuckAt) {
    this(seed, launches, allToAlls, lonePeers, syncs, stuckAt, 0, 5);
  }

  /**
   * @param allToAlls the share of launches that are one
   * @param lonePeers the share that are a send or a receive on its own
   * @param syncs the share after which the host waits for the GPU
   * @param stuckAt the launch that never ends, if there is one of that number
   * @param broadcasts the share of launches that are one
   * @param profilerInterface 5 for NCCL 2.28, 6 for 2.30 or 7 for 2.32
   */
  CountingGpu(
      long seed,
      int launches,
      double allToAlls,
      double lonePeers,
      double syncs,
      int stuckAt,
      double broadcasts,
      int profilerInterface) {
    this.profilerInterface = profilerInterface;
    random = new Random(seed);
    size = 2 + random.nextInt(3);
    script = new Script(Script.GPU_MASK, size, profilerInterface);
    offset = random.nextBoolean() ? random.nextLong() : random.nextInt(1_000_000);
    for (int channel = 0; channel < CHANNELS; channel++) {
      work.add(new ArrayList<>());
    }
    for (int launch = 0; launch < launches; launch++) {
      script.now += 20_000 + random.nextInt(20_000);
      Arrays.fill(channelFree, Math.max(gpuFree, script.now) + 5_000);
      long nanos = launch == stuckAt ? NEVER : 3_000 + random.nextInt(1 << random.nextInt(25));
      double choice = random.nextDouble();
      if (choice < allToAlls) {
        allToAll(nanos);
      } else if (choice < allToAlls + lonePeers) {
        lonePeer(nanos);
      } else if (choice < allToAlls + lonePeers + broadcasts) {
        broadcast(nanos);
      } else {
        allReduce(nanos);
      }
      if (gpuFree < NEVER && random.nextDouble() < syncs) {
        script.now = gpuFree + 100_000;
      }
    }
    report();
  }

  List<Event> events() {
    return script.events.stream().sorted(Comparator.comparingLong(Event::time)).toList();
  }

  static boolean happened(long time) {
    return time < NEVER;
  }

  private void allReduce(long nanos) {
    int channels = 1 + random.nextInt(CHANNELS);
    long operation = script.allReduce(channels);
    for (int channel = 0; channel < channels; channel++) {
      execute(operation, channel, nanos);
      request(operation + 1, channel, ++hostCounters[channel], false);
    }
  }

  /** From 2.29 it is not reported and leaves no times, and from 2.31 the host does not count it. */
  private void broadcast(long nanos) {
    int channels = 1 + random.nextInt(CHANNELS);
    long operation = script.call(OpKind.BROADCAST, 4096, 0, 0, 0);
    if (profilerInterface == 5) {
      script.launchColl(operation, OpKind.BROADCAST, channels, "LL");
    } else {
      unreported.add(operation);
    }
    for (int channel = 0; channel < channels; channel++) {
      execute(operation, channel, nanos);
      hostCounters[channel] += profilerInterface < 7 ? 1 : 0;
      if (profilerInterface == 5) {
        request(operation + 1, channel, hostCounters[channel], false);
      } else {
        work.get(channel).set(work.get(channel).size() - 1, UNWRITTEN);
      }
    }
  }

  private void lonePeer(long nanos) {
    OpKind kind = random.nextBoolean() ? OpKind.SEND : OpKind.RECV;
    long operation = script.call(kind, 1 << 20, 1, 0, 0);
    int channel = random.nextInt(CHANNELS);
    long span = script.launchP2p(operation, kind, 1, 1);
    execute(operation, channel, nanos);
    request(span, channel, ++hostCounters[channel], kind == OpKind.RECV);
  }

  private void allToAll(long nanos) {
    long operation = script.call(OpKind.ALL_TO_ALL, 1 << 20, Event.UNKNOWN, 0, 0);
    int width = 1 + random.nextInt(2);
    for (int round = 0; round < size; round++) {
      long send = script.launchP2p(operation, OpKind.SEND, round, width);
      long recv = script.launchP2p(operation, OpKind.RECV, (size - round) % size, width);
      for (int part = 0; part < width; part++) {
        int channel = (round + part) % CHANNELS;
        execute(operation, channel, round == 0 ? 2_000 : nanos);
        if (round != 0 || profilerInterface == 7) {
          request(send, channel, ++hostCounters[channel], false);
          request(recv, channel, hostCounters[channel], true);
        }
      }
    }
  }

  private void execute(long operation, int channel, long nanos) {
    long start = Math.min(NEVER, channelFree[channel] + random.nextInt(100));
    long end = Math.min(NEVER, start + nanos + random.nextInt(1000));
    work.get(channel).add(new long[] {start, end});
    channelFree[channel] = end;
    gpuFree = Math.max(gpuFree, end);
    truth.merge(
        operation,
        new long[] {start, end},
        (a, b) -> new long[] {Math.min(a[0], b[0]), Math.max(a[1], b[1])});
  }

  private void request(long span, int channel, int counter, boolean receive) {
    requests.add(new Request(script.now, span, channel, counter, receive));
  }

  /** Before 2.31, the proxy serves a channel's sends and its receives each in order, but apart. */
  private void report() {
    long[] proxyFree = new long[2 * CHANNELS];
    for (Request request : requests) {
      int queue = 2 * request.channel + (request.receive ? 1 : 0);
      long[] times = firstWritten(request);
      long free = profilerInterface < 7 ? proxyFree[queue] : 0;
      script.now = Math.max(free, Math.max(request.time, times[0])) + latency();
      if (happened(script.now)) {
        long report = script.start(request.span, request.channel, read(request, t -> t[0]));
        script.now = Math.max(script.now, times[1]) + latency();
        if (happened(script.now)) {
          script.stop(report, read(request, t -> t[1]));
        }
      }
      proxyFree[queue] = script.now;
    }
  }

  /** A request for a slot that stays unwritten waits until the GPU has gone round its ring. */
  private long[] firstWritten(Request request) {
    List<long[]> all = work.get(request.channel);
    for (int index = request.counter - 1; index < all.size(); index += RING) {
      if (all.get(index) != UNWRITTEN) {
        return all.get(index);
      }
    }
    return UNWRITTEN;
  }

  private long latency() {
    return 500 + random.nextInt(1000);
  }

  /** What the ring's slot holds now: the newest work that shares it. */
  private long read(Request request, ToLongFunction<long[]> moment) {
    List<long[]> all = work.get(request.channel);
    long newest = NEVER;
    for (int index = request.counter - 1; index < all.size(); index += RING) {
      long time = moment.applyAsLong(all.get(index));
      newest = time <= script.now ? time : newest;
    }
    return newest + offset;
  }
}
