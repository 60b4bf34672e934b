package io.megatrace.watch;

import static io.megatrace.watch.TestFindings.SECOND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.event.Event;
import io.megatrace.event.RankEnd;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.store.logdir.TestRuns;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A watcher over real files, in simulated time. */
@Tag("slow")
class DirectorySourceTest {
  private static final String HANG = "a appeared missing-call [5]";

  private final FakeClock clock = new FakeClock();
  private final Journal journal = new Journal(clock);
  private Path logs;
  private Watcher watcher;

  @BeforeEach
  void watchADirectoryThatIsNotThereYet(@TempDir Path directory) {
    logs = directory.resolve("logs");
    watcher =
        journal.watch(new DirectorySource(logs, clock, journal.warnings()::add), Journal.POLICY);
    watcher.step();
  }

  private static JobSpec hung(int rank) {
    return JobSpec.of(4, 2, 1)
        .ranksPerHost(2)
        .steps(20)
        .layers(2, 150_000_000)
        .plant(FindingKind.MISSING_CALL, rank);
  }

  private void save(NodeState state) {
    try {
      Path run = Files.createDirectories(logs.resolve("runs").resolve(state.run()));
      Files.writeString(
          run.resolve("run.info"), "format=1\nstarted=" + (int) state.run().charAt(0));
      Files.write(RunLayout.state(run, state.node()), StateCodec.encode(state));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void play(JobSpec job, String run, int tailSeconds, BiPredicate<Long, Integer> written) {
    long base = clock.nanos();
    Beats.Sink sink =
        (elapsed, host, state) -> {
          clock.reach(base + elapsed);
          if (written.test(elapsed / SECOND, host)) {
            save(state);
          }
          watcher.step();
        };
    new Beats(job, run, 3000, sink).play(Duration.ofSeconds(tailSeconds));
  }

  @Test
  void aHangAppearsAndClearsWhenTheJobIsKilled() {
    play(hung(5), "a", 30, (seconds, host) -> true);
    assertThat(journal.notices()).containsExactly(HANG);
    Simulation.of(hung(5))
        .killAll()
        .nodes()
        .forEach(
            node ->
                save(
                    new NodeState(
                        "a",
                        node.node(),
                        node.host(),
                        node.heartbeat(),
                        3000,
                        true,
                        node.ranks())));
    watcher.step();
    assertThat(journal.notices()).containsExactly(HANG, "a cleared missing-call [5] the job ended");
    assertThat(journal.warnings()).isEmpty();
  }

  @Test
  void theStateThatANodeLeftUnderAnOldNameDoesNotCount() {
    Beats.Sink sink =
        (elapsed, host, state) -> {
          clock.reach(elapsed);
          String name = host == 1 && elapsed < 4 * SECOND ? "old" : state.node();
          save(
              new NodeState(
                  "a", name, state.host(), state.heartbeat(), 3000, false, state.ranks()));
          watcher.step();
        };
    new Beats(hung(5), "a", 3000, sink).play(Duration.ofSeconds(30));
    assertThat(watcher.status().runs().get(0).totals().ranks()).isEqualTo(8);
    assertThat(journal.notices()).containsExactly(HANG);
  }

  @Test
  void aRunThatIsNotTheNewestIsFollowedWhileItIsWritten() throws IOException {
    Files.writeString(
        Files.createDirectories(logs.resolve("runs/z")).resolve("run.info"),
        "format=1\nstarted=999");
    play(hung(5), "a", 30, (seconds, host) -> true);
    assertThat(journal.notices()).containsExactly(HANG);
  }

  @Test
  void aJobWhoseNodesAllFallSilentGetsAWarning() {
    play(hung(5), "a", 30, (seconds, host) -> seconds < 8);
    assertThat(journal.warnings())
        .singleElement()
        .asString()
        .contains("no node of a is heard from");
  }

  @Test
  void newRunsAreFollowedAsTheyCome() {
    play(hung(5), "a", 30, (seconds, host) -> true);
    play(hung(2), "b", 30, (seconds, host) -> true);
    clock.reach(clock.nanos() + StateSource.FORGET_AFTER.toNanos() - 10 * SECOND);
    watcher.step();
    assertThat(journal.notices())
        .containsExactly(
            HANG,
            "b appeared missing-call [2]",
            "a cleared missing-call [5] the job is no longer heard from");
  }

  @Test
  void aDeletedRunIsForgottenAndItsNameMayComeAgain() throws IOException {
    play(hung(5), "a", 30, (seconds, host) -> true);
    Files.move(logs, logs.resolveSibling("old"));
    watcher.step();
    play(hung(5), "a", 30, (seconds, host) -> true);
    assertThat(journal.notices())
        .containsExactly(HANG, "a cleared missing-call [5] the job is no longer heard from", HANG);
  }

  @Test
  void aFileServerThatComesBackNodeByNodeKillsNoNode() {
    play(hung(5), "a", 55, (seconds, host) -> seconds < 7 || seconds > 25 + 6 * host);
    assertThat(journal.notices()).containsExactly(HANG);
  }

  @Test
  void aDamagedFileIsNamedOnceAndChangesNothing() throws IOException {
    play(hung(5), "a", 30, (seconds, host) -> true);
    Path file =
        RunLayout.state(logs.resolve("runs/a"), Simulation.of(hung(5)).nodes().get(2).node());
    Files.writeString(file, "rubbish");
    for (int i = 0; i < 10; i++) {
      clock.reach(clock.nanos() + SECOND);
      watcher.step();
    }
    assertThat(journal.notices()).containsExactly(HANG);
    assertThat(journal.warnings()).containsExactly(file + " is ignored: not a Megatrace state");
  }

  @Test
  void aJobThatJustEndedIsReportedButNotActedOn() throws IOException {
    writeKilledAfterTenMinutes();
    clock.reach(610 * SECOND);
    watcher.step();
    assertThat(journal.notices())
        .containsExactly(
            "run appeared missing-call [5]", "run cleared missing-call [5] the job ended");
  }

  @Test
  void anOldRunIsNoNews() throws IOException {
    writeKilledAfterTenMinutes();
    clock.reach(86_400 * SECOND);
    watcher.step();
    assertThat(journal.notices()).isEmpty();
    assertThat(journal.warnings()).singleElement().asString().contains("megatrace diagnose");
  }

  @Test
  void aFileIsNoDirectory() throws IOException {
    Files.writeString(logs, "");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new DirectorySource(logs, clock, warning -> {}))
        .withMessage(logs + " is not a directory");
  }

  private void writeKilledAfterTenMinutes() throws IOException {
    Map<Integer, List<Event>> ranks = JobSimulator.events(hung(5));
    long killed = JobSimulator.START + 600 * SECOND;
    ranks.values().forEach(events -> events.add(new RankEnd(killed, RankEnd.How.KILLED, -1)));
    TestRuns.write(logs, ranks, killed);
  }
}
