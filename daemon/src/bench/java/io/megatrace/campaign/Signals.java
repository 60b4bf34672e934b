package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.campaign.Round.Excuse;
import io.megatrace.it.TracedJob;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Jobs and daemons that are killed, stopped or started in a crowd. */
final class Signals {
  static final int SIGKILL_STATUS = 137;
  private static final Duration ABANDONED = Duration.ofMinutes(11);

  /** The steps that make the control file, the lane, its first segment, and later ones. */
  private static final int[][] STEPS_OF_A_QUEUE = {{1, 4}, {5, 8}, {9, 11}, {12, 23}};

  private Signals() {}

  /** The kill comes in a burst with no pause, so that it finds the job in a record or a roll. */
  static void killJob(Stage stage) throws Exception {
    for (Round round : stage.rounds) {
      round.useFewestRanks();
      round.ending = "burst 400000 first=100000; sleep forever";
      round.status = SIGKILL_STATUS;
    }
    stage.excuse(Excuse.DEATH, Excuse.LOSS);
    stage.begin();
    stage.finishPhases();
    for (Round round : stage.rounds) {
      List<ProcessHandle> ranks = round.job.process().children().toList();
      long target = round.ledger.size() + round.random.nextInt(1, 15_000);
      round.open(Round.PHASES);
      while (round.ledger.size() < target && round.job.process().isAlive()) {
        LockSupport.parkNanos(200_000);
      }
      ranks.forEach(ProcessHandle::destroyForcibly);
    }
    stage.finish();
  }

  static void killJobWithPluginAlone(Stage stage) throws Exception {
    stage.rounds.forEach(Round::usePluginAlone);
    killJob(stage);
  }

  /**
   * Before each round's own job, others die in its log directory while they make their queue or one
   * of its next segments.
   */
  static void killJobWhileItMakesItsQueue(Stage stage) throws Exception {
    stage.excuse(Excuse.EXEC, Excuse.LOSS);
    stage.startDaemon();
    String shim = TracedJob.ROOT.resolve("intercept/target/test/killed-midway.so").toString();
    for (Round round : stage.rounds) {
      round.useOneRank();
      round.variables.put("MEGATRACE_RING_SIZE", "1M");
      for (int[] steps : STEPS_OF_A_QUEUE) {
        round.variables.put("KILLED_AT_STEP", "" + round.random.nextInt(steps[0], steps[1] + 1));
        TracedJob.Started victim = stage.start(round.command(shim, "burst 20000 first=100000"));
        assertThat(victim.status()).as(victim::err).isEqualTo(SIGKILL_STATUS);
      }
    }
    // A daemon cannot tell a half-made queue from one that is being made, except by its age.
    for (Path queue : stage.queues()) {
      if (Files.notExists(queue.resolve("control"))) {
        queue.toFile().setLastModified(System.currentTimeMillis() - ABANDONED.toMillis());
      }
    }
    stage.startJobs();
    stage.recover();
    assertThat(stage.daemon.err()).doesNotContain("set aside");
  }

  static void stopJob(Stage stage) throws Exception {
    stage.begin();
    List<ProcessHandle> all =
        stage.rounds.stream().flatMap(round -> round.processes().stream()).toList();
    stopNowAndThen(stage, all);
  }

  static void stopDaemon(Stage stage) throws Exception {
    stage.begin();
    stopNowAndThen(stage, List.of(stage.daemon.process().toHandle()));
  }

  /** Each daemon dies at work: resuming, catching up, writing a phase or clearing queues away. */
  static void killDaemon(Stage stage) throws Exception {
    stage.begin();
    while (stage.hasPhase()) {
      stage.nextPhase();
      stage.moment();
      stage.moment();
      stage.daemon.kill();
      File checkpoints = stage.rounds.get(0).logs.resolve(".resume").toFile();
      long saved = checkpoints.lastModified();
      stage.startDaemon();
      stage.await("the daemon to resume", () -> checkpoints.lastModified() != saved);
    }
    stage.finishJobs();
    Thread.sleep(stage.random.nextInt(60));
    stage.daemon.kill();
    stage.job.drain();
    assertThat(stage.queues()).isEmpty();
  }

  /** The jobs race to start the daemon, and again when it is killed. */
  static void killAutostartedDaemon(Stage stage) throws Exception {
    stage.job.env("MEGATRACE_AUTOSTART", "1");
    stage.startJobs();
    stage.nextPhase();
    stage.awaitLogged(stage.rounds);
    stage.nextPhase();
    stage.moment();
    stage.job.autostartedDaemons().forEach(ProcessHandle::destroyForcibly);
    stage.finishPhases();
    stage.awaitLogged(stage.rounds);
    stage.finishJobs();
    stage.awaitDrained();
  }

  static void twoDaemons(Stage stage) throws Exception {
    stage.startJobs();
    stage.nextPhase();
    List<TracedJob.Started> rivals =
        new ArrayList<>(List.of(stage.startDaemon(), stage.startDaemon()));
    stage.await("a daemon to give way", () -> rivals.stream().anyMatch(Signals::ended));
    rivals.sort((a, b) -> Boolean.compare(ended(a), ended(b)));
    rivals.get(1).succeed();
    stage.daemon = rivals.get(0);
    stage.recover();
  }

  private static boolean ended(TracedJob.Started program) {
    return !program.process().isAlive();
  }

  private static void stopNowAndThen(Stage stage, List<ProcessHandle> processes) throws Exception {
    while (stage.hasPhase()) {
      stage.nextPhase();
      stage.moment();
      stage.signal("STOP", processes);
      Thread.sleep(stage.random.nextInt(900));
      stage.signal("CONT", processes);
    }
    stage.recover();
  }
}
