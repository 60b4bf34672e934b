package io.megatrace.service;

import static io.megatrace.service.Workload.calls;
import static io.megatrace.service.Workload.info;
import static io.megatrace.service.Workload.opCounts;
import static io.megatrace.service.Workload.range;
import static io.megatrace.service.Workload.settings;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.record.EventBatch;
import io.megatrace.sensor.Lookout;
import io.megatrace.service.MemoryQueues.Job;
import io.megatrace.state.NodeState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class DaemonTest implements DaemonClock {
  @RegisterExtension final CapturedLog said = new CapturedLog();
  @TempDir Path temp;
  private final MemoryQueues queues = new MemoryQueues(this);
  private final AtomicLong skipped = new AtomicLong();

  @Override
  public long unixNanos() {
    return DaemonClock.SYSTEM.unixNanos();
  }

  @Override
  public long steadyNanos() {
    return System.nanoTime() + skipped.get();
  }

  private Daemon daemon(StateListener... listeners) throws IOException {
    return new Daemon(
        new Environment(this, "node", List.of(), List.of(listeners), new Lookout(List.of())),
        queues.acquire());
  }

  private Job job(int process, String logs) {
    return queues.job(settings(temp.resolve(logs)), info(process, 0, 1)).add(calls(0, 10));
  }

  private static void await(BooleanSupplier condition) throws InterruptedException {
    while (!condition.getAsBoolean()) {
      Thread.sleep(10);
    }
  }

  @Test
  void stoppedBeforeItStartsItDrainsWhatIsThere() throws Exception {
    job(1, "a").exit().publish();
    Job live = job(2, "b").publish();
    Job newer = job(3, "c").publish();
    newer.unreadable = true;
    Daemon daemon = daemon();
    daemon.stop();

    assertThat(daemon.run(Optional.empty())).isTrue();
    assertThat(opCounts(temp.resolve("a/rank_0.log"))).isEqualTo(range(0, 10));
    assertThat(opCounts(temp.resolve("b/rank_0.log"))).isEqualTo(range(0, 10));
    assertThat(queues.jobs).containsExactly(live);
    assertThat(queues.setAside).containsExactly(newer);
    assertThat(said.lines).singleElement().asString().contains("queue-3", "its format is newer");
  }

  @Test
  void itTellsWhenRecordsHadToStayQueued() throws Exception {
    Files.writeString(temp.resolve("file"), "");
    Job job = job(1, "file/logs").exit().publish();
    Daemon daemon = daemon();
    daemon.stop();

    assertThat(daemon.run(Optional.empty())).isFalse();
    assertThat(queues.jobs).containsExactly(job);
    assertThat(said.lines).singleElement().asString().contains("Not a directory");
  }

  @Test
  void aClassThatFailedToLoadLeavesTheQueueToANewDaemon() throws Exception {
    job(1, "logs").exit().publish();
    Daemon crippled =
        daemon(
            new StateListener() {
              @Override
              public void events(RankInfo rank, EventBatch batch) {
                throw new NoClassDefFoundError("Too many open files");
              }
            });

    assertThat(crippled.run(Optional.empty())).isFalse();
    assertThat(queues.setAside).isEmpty();
    assertThat(daemon().run(Optional.of(Duration.ZERO))).isTrue();
    assertThat(opCounts(temp.resolve("logs/rank_0.log"))).isEqualTo(range(0, 10));
  }

  @Test
  void aQueueThatAppearsAsItExitsIsNotStranded() throws Exception {
    queues.atClose =
        () -> {
          queues.atClose = () -> {};
          job(1, "logs").exit().publish();
        };

    assertThat(daemon().run(Optional.of(Duration.ZERO))).isTrue();
    assertThat(opCounts(temp.resolve("logs/rank_0.log"))).isEqualTo(range(0, 10));
    assertThat(queues.jobs).isEmpty();
  }

  @Test
  void theFirstStateWaitsForRanksThatCameWhileItWasDue() throws Exception {
    Path logs = temp.resolve("logs");
    List<Runnable> arrivals = new ArrayList<>();
    List<Integer> ranksSaved = new ArrayList<>();
    StateListener listener =
        new StateListener() {
          @Override
          public void events(RankInfo rank, EventBatch batch) {
            if (!arrivals.isEmpty()) {
              arrivals.remove(0).run();
            }
          }

          @Override
          public void saved(
              NodeState state, byte[] bytes, JobSettings job, long delay, double fill) {
            ranksSaved.add(state.ranks().size());
          }
        };
    Environment environment =
        new Environment(this, "node", List.of(), List.of(listener), new Lookout(List.of()));
    Worker worker = new Worker(environment, logs);
    for (int rank = 0; rank < 2; rank++) {
      Job job = queues.job(settings(logs), info(rank + 1, rank, 2)).add(calls(0, 10)).publish();
      QueueSupervisor feed =
          new QueueSupervisor(environment, queues.acquire(), job.path, rank + 1, job.settings);
      arrivals.add(() -> worker.add(feed));
    }

    arrivals.remove(0).run();
    worker.step();
    worker.step();

    assertThat(ranksSaved).containsOnly(2);
    assertThat(worker.finish()).isTrue();
  }

  @Test
  void aStalledDiskHoldsUpOnlyItsOwnJobs() throws Exception {
    CompletableFuture<Void> reached = new CompletableFuture<>();
    CompletableFuture<Void> answers = new CompletableFuture<>();
    Daemon daemon =
        daemon(
            new StateListener() {
              @Override
              public void events(RankInfo rank, EventBatch batch) {
                if (rank.process() == 1) {
                  reached.complete(null);
                  answers.join();
                }
              }
            });
    Job stalled = job(1, "stalled").exit().publish();
    FutureTask<Boolean> running = new FutureTask<>(() -> daemon.run(Optional.of(Duration.ZERO)));
    new Thread(running).start();
    try {
      reached.get();
      skipped.addAndGet(TimeUnit.MINUTES.toNanos(1));
      await(() -> !said.lines.isEmpty());
      job(2, "fine").exit().publish();
      await(() -> queues.jobs.equals(List.of(stalled)));
      assertThat(queues.told.values()).containsOnlyOnce("its file system does not answer");
    } finally {
      answers.complete(null);
    }

    assertThat(running.get()).isTrue();
    assertThat(opCounts(temp.resolve("fine/rank_0.log"))).isEqualTo(range(0, 10));
    assertThat(opCounts(temp.resolve("stalled/rank_0.log"))).isEqualTo(range(0, 10));
    assertThat(said.lines).singleElement().asString().contains("stalled has not returned");
  }
}
