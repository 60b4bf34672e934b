package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.CommReady;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.openhft.chronicle.queue.ChronicleQueue;
import net.openhft.chronicle.queue.ExcerptTailer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The ring: its size, its losses, and that it is a real Chronicle queue. */
class RingIT extends JobFixture {
  @BeforeEach
  void quickly() {
    job.env("NCCL_SIM_GPU", "off");
  }

  private long lostOperations() throws IOException {
    return job.events(0, Loss.class).stream().mapToLong(Loss::operations).sum();
  }

  @ParameterizedTest
  @CsvSource({"system, 20000", "counter, 40000"})
  void stockChronicleReadsEveryRecordAcrossSegments(String clock, int calls) throws Exception {
    job.door(TracedJob.Door.PRELOAD).env("MEGATRACE_CLOCK", clock);
    job.sim(1, "burst " + calls).succeed();
    List<Long> counts = new ArrayList<>();
    Set<Integer> cycles = new HashSet<>();
    try (ChronicleQueue queue =
            ChronicleQueue.singleBuilder(job.queues().get(0).resolve("lane-0"))
                .blockSize(1 << 20)
                .build();
        ExcerptTailer tailer = queue.createTailer()) {
      StringBuilder name = new StringBuilder();
      while (tailer.readDocument(
          wire -> {
            ByteBuffer body =
                ByteBuffer.wrap(wire.read(name).bytes()).order(ByteOrder.LITTLE_ENDIAN);
            if (name.toString().equals("o")) {
              counts.add(body.getLong(39));
            } else if (name.toString().equals("O")) {
              counts.add(body.getLong(3));
            }
          })) {
        cycles.add(tailer.cycle());
      }
      assertThat(queue.dump()).contains("!SCQStore", "o: !!binary", "t: ");
    }
    assertThat(counts).isEqualTo(LongStream.rangeClosed(1, calls).boxed().toList());
    assertThat(cycles).containsExactly(0, 1, 2);
  }

  @Test
  void aBurstOfAHundredThousandFitsWithNoDaemon() throws Exception {
    complete(2, "threads 2 { group { }; sleep 200ms }; sleep 300ms; burst 100000");
    assertThat(logged(0, "Data")).isEqualTo(numbers(1, 100_000));
    assertThat(job.events(0, Loss.class)).isEmpty();
  }

  @Test
  void aFullRingCountsItsLossAndKeepsEachCommunicatorsNewestCall() throws Exception {
    job.env("MEGATRACE_RING_SIZE", "256K")
        .sim(1, "burst 9000; init late; allreduce 77777 comm=late; burst 1000 first=9001; kill")
        .status();
    try (Stream<Path> files = Files.walk(job.queues().get(0))) {
      assertThat(files.filter(file -> file.toString().endsWith(".cq4"))).hasSize(4);
    }
    job.drain();
    assertThat(lostOperations()).isPositive().isEqualTo(10_001 - job.lines(0).size());
    assertThat(logged(0, "Data", "opCount"))
        .doesNotHaveDuplicates()
        .contains("77777 0")
        .endsWith("10000 9999");
    assertThat(job.events(0, CommReady.class).stream().map(CommReady::comm).distinct()).hasSize(2);
  }

  @Test
  void aRingIsReusedOnceTheDaemonHasSavedIt() throws Exception {
    job.env("MEGATRACE_RING_SIZE", "256K").env("NCCL_MEGATRACE_SENSTIME", "100");
    TracedJob.Started started =
        job.sim(1, "burst 5000; print full; await go; sleep 500ms; burst 100 first=5001")
            .awaitOutput("full", 1);
    job.daemon();
    TracedJob.await("the shelves' calls", () -> logged(0, "Data").contains("5000"));
    Files.createFile(job.directory().resolve("go"));
    started.succeed();
    TracedJob.await("the queue's end", () -> job.queues().isEmpty());
    assertThat(logged(0, "Data"))
        .doesNotHaveDuplicates()
        .endsWith(numbers(5001, 5100).toArray(String[]::new));
    assertThat(lostOperations()).isEqualTo(5100 - job.lines(0).size());
  }

  @Test
  void moreThreadsThanLanesLoseNothing() throws Exception {
    complete(1, "threads 24 { burst 2000 first=1+t*2000 }");
    assertThat(Set.copyOf(logged(0, "Data"))).isEqualTo(Set.copyOf(numbers(1, 48_000)));
    assertThat(job.lines(0)).hasSize(48_000);
    assertThat(
            job.events(0, Operation.class).stream()
                .map(op -> op.thread() + " " + (op.count() - 1) / 2000)
                .distinct())
        .hasSize(24);
  }

  @Test
  void aDeletedQueueIsMadeAnew() throws Exception {
    job.env("NCCL_MEGATRACE_SENSTIME", "100");
    TracedJob.Started started =
        job.sim(1, "burst 10; print first; await go; sleep 200ms; burst 10 first=11")
            .awaitOutput("first", 1);
    Path queue = job.queues().get(0);
    job.untraced("rm", "-rf", job.queueDirectory().toString()).succeed();
    TracedJob.await("a new queue", () -> Files.exists(queue.resolve("control")));
    Files.createFile(job.directory().resolve("go"));
    started.succeed();
    job.drain();
    assertThat(logged(0, "Data")).isEqualTo(numbers(11, 20));
    assertThat(lostOperations()).isEqualTo(10);
  }
}
