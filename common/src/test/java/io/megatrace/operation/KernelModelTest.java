package io.megatrace.operation;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.operation.Kernel.State;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the tracker against random jobs whose true kernel times are known. */
@Tag("slow")
class KernelModelTest {
  private static final int NOT_STUCK = -1;

  @Test
  void timesEveryOperationOfAJobWithoutSendsToSelf() {
    for (int seed = 0; seed < 100; seed++) {
      CountingGpu job = new CountingGpu(seed, 150, 0, 0.3, seed % 10 / 10.0, NOT_STUCK);
      Map<Long, Kernel> kernels = track(job.events());
      assertTrue(job, kernels, seed);
      assertThat(kernels.values()).as("seed %d", seed).hasSize(150).allMatch(Kernel::timed);
    }
  }

  @Test
  void realignsMostOfAJobWithAFewAllToAlls() {
    long timed = 0;
    long realigned = 0;
    for (int seed = 0; seed < 100; seed++) {
      CountingGpu job = new CountingGpu(seed, 100, 0.03, 0, 0.5, NOT_STUCK);
      Map<Long, Kernel> kernels = track(job.events());
      assertTrue(job, kernels, seed);
      timed += kernels.values().stream().filter(Kernel::timed).count();
      realigned += kernels.values().stream().filter(k -> k.timed() && k.realigned()).count();
    }
    assertThat(timed).isGreaterThan(9_000);
    assertThat(realigned).isGreaterThan(5_000);
  }

  @Test
  void saysNothingFalseOfAnyJob() {
    for (int seed = 0; seed < 1000; seed++) {
      CountingGpu job = anyJob(seed);
      Map<Long, Kernel> kernels = track(job.events());
      assertThat(kernels.keySet()).isEqualTo(job.truth.keySet());
      assertTrue(job, kernels, seed);
    }
  }

  @ParameterizedTest
  @CsvSource({"5, true", "6, true", "7, true", "5, false", "6, false", "7, false"})
  void saysNothingFalseAfterBroadcastsOnAnyRelease(int profilerInterface, boolean recorded) {
    for (int seed = 0; seed < 200; seed++) {
      CountingGpu job = anyJob(seed, 0.01 * (seed % 3), profilerInterface);
      List<Event> events = new ArrayList<>(job.events());
      if (!recorded) {
        events.set(0, ((RankInfo) events.get(0)).withNccl(0, 0, 0, 0));
      }
      assertTrue(job, track(events), seed);
    }
  }

  @ParameterizedTest
  @CsvSource({"5, 0, 0.2", "6, 0, 0.2", "7, 0.3, 0"})
  void timesEveryAllReduceWhereTheReleaseCountsRight(
      int profilerInterface, double allToAlls, double broadcasts) {
    for (int seed = 0; seed < 50; seed++) {
      CountingGpu job =
          new CountingGpu(seed, 150, allToAlls, 0, 0.3, NOT_STUCK, broadcasts, profilerInterface);
      Map<Long, Kernel> kernels = track(job.events());
      assertTrue(job, kernels, seed);
      assertThat(job.events())
          .filteredOn(event -> event instanceof Operation call && call.kind() == OpKind.ALL_REDUCE)
          .isNotEmpty()
          .allMatch(call -> kernels.get(((Operation) call).id()).timed());
    }
  }

  @Test
  void saysNothingFalseAcrossALoss() {
    for (int seed = 0; seed < 500; seed++) {
      Random random = new Random(seed);
      // The hole hides no send to self: one that is hidden shows only at the host's next wait.
      CountingGpu job = new CountingGpu(seed, 100, 0, 0.3, random.nextDouble(), seed % 150);
      List<Event> events = new ArrayList<>(job.events());
      int from = 2 + random.nextInt(events.size() - 2);
      List<Event> hole =
          events.subList(from, Math.min(events.size(), from + random.nextInt(60) + 1));
      Loss loss = new Loss(hole.get(hole.size() - 1).time(), hole.size(), 0, Loss.Cause.RING_FULL);
      hole.clear();
      hole.add(loss);
      assertTrue(job, track(events), seed);
    }
  }

  @Test
  void goesOnAfterBeingSavedAsIfItNeverWas() throws IOException {
    for (int seed = 0; seed < 60; seed++) {
      List<Event> events = anyJob(seed, 0.01, 5 + seed % 3).events();
      Map<Long, Kernel> kernels = new LinkedHashMap<>();
      KernelTracker.Listener listener = (id, comm, kernel) -> kernels.put(id, kernel);
      KernelTracker tracker = new KernelTracker();
      for (int i = 0; i < events.size(); i++) {
        tracker.accept(events.get(i), listener);
        tracker = i % 11 == 0 ? restore(save(tracker)) : tracker;
      }
      tracker.finish(listener);
      assertThat(kernels).as("seed %d", seed).containsExactlyEntriesOf(track(events));
    }
  }

  @Test
  void refusesOrSurvivesDamagedBytes() throws IOException {
    List<Event> events = new CountingGpu(3, 40, 0.2, 0, 0.1, NOT_STUCK).events();
    KernelTracker original = new KernelTracker();
    int half = events.size() / 2;
    events.subList(0, half).forEach(event -> original.accept(event, (id, comm, kernel) -> {}));
    byte[] saved = save(original);
    Random random = new Random(1);
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
      byte[] bytes =
          Arrays.copyOf(saved, round % 10 == 0 ? 1 + round % saved.length : saved.length);
      bytes[random.nextInt(bytes.length)] = (byte) (round % 3 == 0 ? 0x7f : random.nextInt());
      try {
        KernelTracker tracker = restore(bytes);
        events.subList(half, events.size()).forEach(e -> tracker.accept(e, (id, comm, k) -> {}));
        save(tracker);
        tracker.finish((id, comm, kernel) -> {});
      } catch (IOException expected) {
        refused++;
      }
    }
    assertThat(refused).isBetween(300, 2900);
  }

  @Test
  void settlesEachOperationOnceWhateverTheOrderOfEvents() throws IOException {
    for (int seed = 0; seed < 200; seed++) {
      Random random = new Random(seed);
      List<Event> events = new ArrayList<>(anyJob(seed).events());
      for (int i = 0; i < 100; i++) {
        int at = 2 + random.nextInt(events.size() - 2);
        Collections.swap(events, at, 2 + random.nextInt(events.size() - 2));
        if (!(events.get(at) instanceof Operation)) {
          events.add(2 + random.nextInt(events.size() - 2), events.get(at));
        }
      }
      KernelTracker tracker = new KernelTracker();
      List<Long> settled = new ArrayList<>();
      events.forEach(event -> tracker.accept(event, (id, comm, kernel) -> settled.add(id)));
      restore(save(tracker)).finish((id, comm, kernel) -> settled.add(id));
      assertThat(settled)
          .doesNotHaveDuplicates()
          .hasSize((int) events.stream().filter(Operation.class::isInstance).count());
    }
  }

  private static CountingGpu anyJob(int seed) {
    return anyJob(seed, 0, 5);
  }

  private static CountingGpu anyJob(int seed, double broadcasts, int profilerInterface) {
    Random random = new Random(seed * 7919L);
    double allToAlls = Math.pow(random.nextDouble(), 2) / 2;
    double lonePeers = random.nextBoolean() ? 0 : 0.05;
    double syncs = Math.pow(random.nextDouble(), 3);
    return new CountingGpu(
        seed, 200, allToAlls, lonePeers, syncs, random.nextInt(400), broadcasts, profilerInterface);
  }

  private static void assertTrue(CountingGpu job, Map<Long, Kernel> kernels, int seed) {
    kernels.forEach(
        (id, kernel) -> {
          long start = job.truth.get(id)[0];
          long end = job.truth.get(id)[1];
          boolean right =
              switch (kernel.state()) {
                case FINISHED -> CountingGpu.happened(end);
                case RUNNING -> CountingGpu.happened(start) && !CountingGpu.happened(end);
                case QUEUED -> !CountingGpu.happened(end);
                case UNLAUNCHED -> job.unreported.contains(id);
                case UNKNOWN -> true;
              };
          if (kernel.state() == State.FINISHED) {
            right &= !kernel.timed() || kernel.gpuNanos() == end - start;
            right &= Math.abs(kernel.startTime() - start) < 20_000;
          }
          assertThat(right)
              .as(() -> "seed " + seed + ", " + id + ": " + kernel + " ran " + start + " to " + end)
              .isTrue();
        });
  }

  static Map<Long, Kernel> track(List<Event> events) {
    Map<Long, Kernel> kernels = new LinkedHashMap<>();
    KernelTracker tracker = new KernelTracker();
    KernelTracker.Listener listener = (id, comm, kernel) -> kernels.put(id, kernel);
    events.forEach(event -> tracker.accept(event, listener));
    tracker.finish(listener);
    return kernels;
  }

  private static byte[] save(KernelTracker tracker) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    tracker.write(new DataOutputStream(bytes));
    return bytes.toByteArray();
  }

  private static KernelTracker restore(byte[] bytes) throws IOException {
    return KernelTracker.read(new DataInputStream(new ByteArrayInputStream(bytes)));
  }
}
