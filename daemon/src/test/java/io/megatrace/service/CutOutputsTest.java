package io.megatrace.service;

import static io.megatrace.service.Workload.calls;
import static io.megatrace.service.Workload.info;
import static io.megatrace.service.Workload.opCounts;
import static io.megatrace.service.Workload.range;
import static io.megatrace.service.Workload.settings;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import io.megatrace.service.MemoryQueues.Job;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** An output's file that is cut short at every attempt must not hold up the logs. */
class CutOutputsTest {
  private static final int UNBUFFERED = 40 << 10;

  @RegisterExtension final CapturedLog said = new CapturedLog();
  @TempDir Path temp;
  private final AtomicInteger starts = new AtomicInteger();
  private final AtomicInteger sparseStarts = new AtomicInteger();
  private Rig rig;
  private Job job;
  private Path file;
  private boolean emptying;

  /** An output that every job asks for. */
  private abstract static class Live implements Output {
    private final String name;
    private final Path place;

    Live(String name, Path place) {
      this.name = name;
      this.place = place;
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public Optional<Path> liveTarget(JobSettings settings) {
      return Optional.of(place);
    }
  }

  /** Writes a block for each operation, into a file that it may empty first. */
  private final class Blocks extends Live {
    Blocks() {
      super("blocks", file);
    }

    @Override
    public Writer open(RankInfo rank, Path target, Output.Files files) throws IOException {
      starts.incrementAndGet();
      OutputStream out = files.open(target);
      return event -> write(event, out);
    }
  }

  private void write(Event event, OutputStream out) throws IOException {
    if (event instanceof Operation) {
      if (emptying) {
        Files.writeString(file, "");
      }
      out.write(new byte[UNBUFFERED]);
    }
  }

  @BeforeEach
  void aJobWithOneOutput() {
    file = temp.resolve("blocks");
    rig = new Rig(temp.resolve("logs"));
    rig.outputs.add(new Blocks());
    job = rig.queues.job(settings(rig.logs), info(1, 0, 1)).publish();
  }

  private void call(int from, int to) {
    job.add(calls(from, to));
    rig.run(job.settings.windowMillis());
  }

  @Test
  void anOutputThatAlwaysEmptiesItsFileStartsAgainOnlyOnce() throws IOException {
    emptying = true;
    rig.restart();

    for (int first = 0; first < 50; first += 10) {
      call(first, first + 10);
    }

    assertThat(opCounts(rig.logs.resolve("rank_0.log"))).isEqualTo(range(0, 50));
    assertThat(file).hasSize(UNBUFFERED);
    assertThat(starts).hasValue(2);
    assertThat(said.lines).singleElement().asString().contains("'blocks'", "at " + file);
  }

  @Test
  void oneDrainIsEnoughWhenTwoWritersCutEachOthersFile() throws IOException {
    rig.outputs.add(new Rival());
    job.add(calls(0, 10)).exit();

    assertThat(rig.restart().finish()).isTrue();

    assertThat(opCounts(rig.logs.resolve("rank_0.log"))).isEqualTo(range(0, 10));
    assertThat(said.lines).isNotEmpty().allMatch(line -> line.contains("lacks records"));
  }

  /** Begins the same file anew at the fifth operation. */
  private final class Rival extends Live {
    Rival() {
      super("rival", file);
    }

    @Override
    public Writer open(RankInfo rank, Path target, Output.Files files) {
      return event -> {
        if (event instanceof Operation operation && operation.opCount() == 4) {
          try (OutputStream out = files.open(target)) {
            out.write('r');
          }
        }
      };
    }
  }

  @Test
  void aLaterDeletionIsAgainSavedBeforeTheFileGoesOn() throws IOException {
    emptying = true;
    rig.restart();
    call(0, 10);
    emptying = false;
    call(10, 20);
    Files.delete(file);

    call(20, 30);

    assertThat(starts).hasValue(3);
    assertThat(file).hasSize(10L * UNBUFFERED);
    assertThat(said.lines).hasSize(1);
  }

  @Test
  void aCutManyBatchesAfterTheCheckpointCostsOneStart() throws IOException {
    rig.outputs.set(0, new Sparse(operation -> operation.opCount() == 20_000));
    rig.restart();
    call(0, 10);

    call(10, 30_000);
    rig.run(10 * job.settings.windowMillis());

    assertThat(opCounts(rig.logs.resolve("rank_0.log"))).isEqualTo(range(0, 30_000));
    assertThat(sparseStarts).hasValue(2);
  }

  @Test
  void anotherOutputsFileStillGoesOnFromTheCheckpoint() throws IOException {
    rig.outputs.add(new Sparse(operation -> true));
    rig.restart();
    call(0, 10);
    call(10, 20);
    Files.delete(file);

    call(20, 30);

    assertThat(starts).hasValue(3);
    assertThat(file).hasSize(10L * UNBUFFERED);
    assertThat(said.lines).singleElement().asString().contains("'sparse'");
  }

  @Test
  void oneDrainIsEnoughWhenOutputsFindTheirCutsInTurn() throws IOException {
    emptying = true;
    rig.outputs.add(new Buffered());
    job.add(calls(0, 10)).exit();

    assertThat(rig.restart().finish()).isTrue();

    assertThat(opCounts(rig.logs.resolve("rank_0.log"))).isEqualTo(range(0, 10));
    assertThat(said.lines).hasSize(2).allMatch(line -> line.contains("lacks records"));
  }

  /** Meets its cut only when it is flushed, which an earlier output's failure prevents. */
  private final class Buffered extends Live {
    Buffered() {
      super("buffered", temp.resolve("buffered"));
    }

    @Override
    public Writer open(RankInfo rank, Path target, Output.Files files) throws IOException {
      OutputStream out = files.open(target);
      return event -> {
        if (event instanceof Operation operation && operation.opCount() == 0) {
          out.write(new byte[UNBUFFERED]);
          java.nio.file.Files.writeString(target, "");
          out.write('b');
        }
      };
    }
  }

  /** This log limit makes a batch of four records, which is two calls. */
  @Test
  void aReplayThatEndsWithAFullBatchHasCaughtUp() throws IOException {
    rig.queues.jobs.clear();
    job = rig.queues.job(settings(rig.logs, "", 16 << 10, Map.of()), info(2, 0, 1)).publish();
    rig.restart();
    call(0, 2);
    Files.delete(file);
    call(2, 4);
    Files.delete(file);

    call(4, 6);

    assertThat(starts).hasValue(3);
    assertThat(said.lines).isEmpty();
  }

  /** At some operations it writes a block, empties its own file and writes another. */
  private final class Sparse extends Live {
    private final Predicate<Operation> cuts;

    Sparse(Predicate<Operation> cuts) {
      super("sparse", temp.resolve("sparse"));
      this.cuts = cuts;
    }

    @Override
    public Writer open(RankInfo rank, Path target, Output.Files files) throws IOException {
      sparseStarts.incrementAndGet();
      OutputStream out = files.open(target);
      return event -> {
        if (event instanceof Operation operation && cuts.test(operation)) {
          out.write(new byte[UNBUFFERED]);
          java.nio.file.Files.writeString(target, "");
          out.write(new byte[UNBUFFERED]);
        }
      };
    }
  }
}
