package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.event.Recording;
import io.megatrace.it.TracedJob;
import io.megatrace.store.logdir.RunDirectory;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** The two heavy runs: a node full of ranks, and a very long job. */
final class Endurance {
  private static final int BURST = 1000;
  private static final double MEBIBYTE = 1 << 20;

  private long kept;
  private long trimmed;
  private long next;

  private Endurance() {}

  /** One job of 64 ranks, whose daemon is killed once. It is audited as any round is. */
  static void manyRanks(Path directory) throws Exception {
    Instant started = Instant.now();
    try (Stage stage = new Stage(directory, 1, 1)) {
      Round round = stage.rounds.get(0);
      round.ranks = 64;
      round.burst = 60;
      round.excuses.clear();
      round.variables.keySet().retainAll(Set.of("NCCL_SIM_BANDWIDTH"));
      stage.begin();
      stage.nextPhase();
      stage.moment();
      stage.daemon.kill();
      stage.startDaemon();
      stage.finishPhases();
      stage.awaitLogged(stage.rounds);
      ProcessHandle daemon = stage.daemon.process().toHandle();
      System.out.printf(
          "The daemon has %.0f MiB and %d descriptors%n",
          memory(daemon), Surroundings.descriptors(daemon));
      stage.finish();
      assertThat(RunDirectory.find(round.logs).orElseThrow().streams()).hasSize(round.ranks);
      System.out.println(Score.HEADER);
      System.out.println(new Audit(stage, round, started).check().row("64 ranks"));
    }
  }

  /** Prints what a long job and its daemon hold as they go, and then accounts for every call. */
  static void manyCalls(Path directory, long calls) throws Exception {
    try (TracedJob job =
        new TracedJob(directory).door(TracedJob.Door.PRELOAD).env("MEGATRACE_LOG_LIMIT", "256M")) {
      ProcessHandle daemon = job.daemon().process().toHandle();
      TracedJob.await(
          "the daemon", () -> Files.exists(job.queueDirectory().resolve("daemon.lock")));
      String program = TracedJob.ROOT.resolve("intercept/target/bench/call-cost").toString();
      TracedJob.Started caller =
          job.traced(program, "paced", "1", Long.toString(calls / BURST - 1));
      System.out.println(
          "| Second | Job, MiB | Job's descriptors | Daemon, MiB | Daemon's descriptors | Queue,"
              + " MiB | Logs, MiB |\n"
              + "|--:|--:|--:|--:|--:|--:|--:|");
      for (int second = 10; !caller.process().waitFor(10, TimeUnit.SECONDS); second += 10) {
        System.out.println(sample(second, job, caller.process().toHandle(), daemon));
      }
      caller.succeed();
      TracedJob.await("the queue to be drained", () -> job.queues().isEmpty());
      Endurance tally = new Endurance();
      RunDirectory run = RunDirectory.find(job.logs()).orElseThrow();
      Recording.Stream rank = run.streams().get(0);
      rank.replay(tally::take, problem -> assertThat(problem).isNull());
      long lost = Audit.state(run.path(), rank.info()).lostOperations();
      System.out.printf(
          "%,d in the history, %,d trimmed from it, %,d lost%n", tally.kept, tally.trimmed, lost);
      assertThat(tally.kept + tally.trimmed + lost).isEqualTo(calls / BURST * BURST);
    }
  }

  /** The program's element counts go round from 0 to 999, and opCount may jump only at a loss. */
  private void take(Event event) {
    if (event instanceof Operation operation) {
      if (operation.opCount() < next || operation.count() != operation.opCount() % BURST) {
        throw new AssertionError("out of order: " + operation);
      }
      next = operation.opCount() + 1;
      kept++;
    } else if (event instanceof Loss loss && loss.cause() == Loss.Cause.TRIMMED) {
      trimmed += loss.operations();
    }
  }

  private static String sample(
      int second, TracedJob job, ProcessHandle caller, ProcessHandle daemon) {
    try {
      return "| %d | %.0f | %d | %.0f | %d | %.0f | %.0f |"
          .formatted(
              second,
              memory(caller),
              Surroundings.descriptors(caller),
              memory(daemon),
              Surroundings.descriptors(daemon),
              bytes(job.queueDirectory().toFile()) / MEBIBYTE,
              bytes(job.logs().resolve("runs").toFile()) / MEBIBYTE);
    } catch (IOException ended) {
      return "";
    }
  }

  /** Resident MiB. */
  private static double memory(ProcessHandle process) throws IOException {
    return Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
            .filter(line -> line.startsWith("VmRSS:"))
            .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
            .sum()
        / 1024.0;
  }

  /** With java.io, to which a file that vanishes meanwhile is empty. */
  private static long bytes(File file) {
    File[] entries = file.listFiles();
    return entries == null ? file.length() : Stream.of(entries).mapToLong(Endurance::bytes).sum();
  }
}
