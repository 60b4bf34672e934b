package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.campaign.Round.Excuse;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Stacks;
import io.megatrace.it.TracedJob;
import io.megatrace.state.RankState;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.view.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;

/** What can go wrong while the stacks of Python ranks are taken. */
final class StackFaults implements AutoCloseable {
  private static final Path JOB = TracedJob.ROOT.resolve("intercept/sim/python/scripted.py");
  private static final List<String> BREAKDOWNS =
      List.of(
          "ulimit -c 0; kill -SEGV $$",
          "cat rubbish",
          "cat rubbish >&2; exit 101",
          "exec yes '[{'",
          "\"$real\" \"$@\" | head -c 200",
          "exit 0");

  private final Stage stage;
  private final WatchedSpy spy;

  private StackFaults(Stage stage) throws Exception {
    this.stage = stage;
    spy = new WatchedSpy(stage.directory.resolve("spy"));
    stage.job.env("PATH", spy.folder() + ":" + System.getenv("PATH"));
    for (Round round : stage.rounds) {
      round.launcher =
          "%s -B %s %s"
              .formatted(
                  Programs.require("python3"), JOB, TracedJob.SIM.resolve("scripted-job.so"));
    }
  }

  /** The daemon alone is killed, so it cannot end its py-spy. The first time, that one hangs. */
  static void killDaemon(Stage stage) throws Exception {
    try (StackFaults faults = new StackFaults(stage)) {
      faults.spy.behave(WatchedSpy.HANG);
      stage.begin();
      while (stage.hasPhase()) {
        stage.nextPhase();
        faults.interrupt(stage.rounds.get(0), List.of(stage.daemon.process().toHandle()));
        stage.daemon.status();
        faults.spy.behave(WatchedSpy.WORK);
        stage.startDaemon();
      }
      faults.recover();
    }
  }

  /** A rank that dies under py-spy keeps the stack that was taken before. */
  static void killJob(Stage stage) throws Exception {
    stage.excuse(Excuse.DEATH);
    for (Round round : stage.rounds) {
      round.ending = "sleep forever";
      round.status = Signals.SIGKILL_STATUS;
    }
    try (StackFaults faults = new StackFaults(stage)) {
      stage.begin();
      stage.finishPhases();
      stage.awaitLogged(stage.rounds);
      faults.awaitStacks(StackFaults::inScript);
      for (Round round : stage.rounds) {
        faults.interrupt(round, round.job.process().children().toList());
      }
      faults.finish();
      for (Round round : stage.rounds) {
        assertThat(count(round, 0, StackFaults::inScript))
            .as("%s", round.logs)
            .isEqualTo(round.ranks);
      }
    }
  }

  static void hangPySpy(Stage stage) throws Exception {
    try (StackFaults faults = new StackFaults(stage)) {
      faults.spy.behave(stage.random.nextBoolean() ? WatchedSpy.HANG : "sleep 600; exit");
      stage.begin();
      faults.ask(stage.rounds);
      stage.await("py-spy to hang", () -> !faults.spy.running().isEmpty());
      ProcessHandle hung = faults.spy.running().get(0);
      faults.spy.behave(WatchedSpy.WORK);
      stage.nextPhase();
      stage.awaitLogged(stage.rounds);
      assertThat(faults.spy.running()).as("a phase is logged while py-spy hangs").contains(hung);
      faults.recover();
    }
  }

  /** In each phase it crashes or prints rubbish in another way, and the reading must blame it. */
  static void breakPySpy(Stage stage) throws Exception {
    try (StackFaults faults = new StackFaults(stage)) {
      byte[] rubbish = new byte[stage.random.nextInt(1, 200_000)];
      stage.random.nextBytes(rubbish);
      Files.write(faults.spy.folder().resolve("rubbish"), rubbish);
      List<String> breakdowns = new ArrayList<>(BREAKDOWNS);
      Collections.shuffle(breakdowns, new Random(stage.random.nextLong()));
      faults.spy.behave(breakdowns.remove(0));
      stage.begin();
      while (stage.hasPhase()) {
        faults.spy.behave(breakdowns.remove(0));
        stage.nextPhase();
        faults.awaitStacks(stacks -> stacks.missing().startsWith("py-spy "));
      }
      faults.spy.behave(WatchedSpy.WORK);
      faults.recover();
    }
  }

  @Override
  public void close() {
    spy.running().forEach(ProcessHandle::destroyForcibly);
  }

  /** Kills these processes within moments of py-spy's start on one of a round's ranks. */
  private void interrupt(Round round, List<ProcessHandle> victims) throws Exception {
    List<Long> ranks = round.processes().stream().map(ProcessHandle::pid).toList();
    int before = spy.starts().size();
    ask(List.of(round));
    stage.await(
        "py-spy to start",
        () -> spy.starts().stream().skip(before).anyMatch(start -> ranks.contains(start.target())));
    Thread.sleep(stage.random.nextInt(20));
    victims.forEach(ProcessHandle::destroyForcibly);
  }

  /** The jobs pass their last phases, and their stacks can be taken again. */
  private void recover() throws Exception {
    stage.finishPhases();
    stage.awaitLogged(stage.rounds);
    awaitStacks(StackFaults::inScript);
    finish();
  }

  private void finish() throws Exception {
    stage.finish();
    stage.await("the last py-spy to end", () -> spy.running().isEmpty());
  }

  private void ask(List<Round> rounds) throws IOException {
    for (Round round : rounds) {
      for (Path run : AtomicFiles.list(round.logs.resolve("runs"), "[!.]*")) {
        AtomicFiles.replace(RunLayout.stacksRequest(run), new byte[0]);
      }
    }
  }

  /** Asks for every rank's stacks, and waits until the answers are saved. */
  private void awaitStacks(Predicate<Stacks> expected) throws Exception {
    long asked = System.currentTimeMillis() * 1_000_000;
    ask(stage.rounds);
    for (Round round : stage.rounds) {
      stage.await(
          "the stacks in " + round.logs, () -> count(round, asked, expected) == round.ranks);
    }
  }

  private static long count(Round round, long since, Predicate<Stacks> expected)
      throws IOException {
    return round.states().stream()
        .map(RankState::readings)
        .flatMap(readings -> readings.between(Stacks.TOPIC, since, Long.MAX_VALUE).stream())
        .map(Reading::value)
        .filter(expected)
        .count();
  }

  private static boolean inScript(Stacks stacks) {
    return !stacks.main().isEmpty() && stacks.main().place().startsWith("run_script (scripted.py:");
  }
}
