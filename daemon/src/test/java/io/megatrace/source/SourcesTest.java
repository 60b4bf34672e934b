package io.megatrace.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Scene;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.Event;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.store.logdir.TestRuns;
import io.megatrace.textlog.LineLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SourcesTest {
  private static final Map<Integer, List<Event>> HUNG =
      JobSimulator.events(JobSpec.of(4, 1, 1).ranksPerHost(2).plant(FindingKind.MISSING_CALL, 2));
  private static final long HEARTBEAT = JobSimulator.START + 400 * 1_000_000_000L;

  @TempDir Path directory;
  private Path logs;
  private Path run;
  private List<Path> stateFiles;

  @BeforeEach
  void writeRun() throws IOException {
    logs = directory.resolve("logs");
    run = TestRuns.write(logs, HUNG, HEARTBEAT);
    stateFiles = RunDirectory.find(run).orElseThrow().stateFiles();
  }

  @Test
  void aLogDirectoryAndItsRunGiveTheSavedStates() throws IOException {
    for (Path path : List.of(logs, run)) {
      States states = Sources.states(path);

      assertThat(states.now()).isEqualTo(HEARTBEAT);
      assertThat(states.nodes()).hasSize(2);
      assertThat(states.notes()).isEmpty();
      assertThat(findings(states)).containsExactly("missing-call [2]");
      assertThat(Sources.recording(path)).isInstanceOf(RunDirectory.class);
    }
  }

  @Test
  void aNodeThatChangedItsNameCountsOnce() throws IOException {
    Path earlier = TestRuns.write(directory.resolve("earlier"), HUNG, HEARTBEAT - 1);
    Files.copy(earlier.resolve(stateFiles.get(0).getFileName()), run.resolve("node_old.state"));

    assertThat(Sources.states(logs).nodes()).hasSize(2).allMatch(n -> n.heartbeat() == HEARTBEAT);
  }

  @Test
  void historyStandsInForADamagedState() throws IOException {
    Files.writeString(stateFiles.get(1), "MTSTATE");

    States states = Sources.states(logs);

    assertThat(String.join(" ", states.notes())).contains(stateFiles.get(1) + "", "ranks 2, 3");
    assertThat(findings(states)).containsExactly("missing-call [2]");
  }

  @Test
  void historyStandsInForAMissingState() throws IOException {
    Files.delete(stateFiles.get(0));

    States states = Sources.states(logs);

    assertThat(states.notes()).singleElement().asString().contains("ranks 0, 1");
    assertThat(findings(states)).containsExactly("missing-call [2]");
  }

  @Test
  void withNoStateAtAllTheNewestEventIsNow() throws IOException {
    for (Path file : stateFiles) {
      Files.delete(file);
    }

    States states = Sources.states(logs);

    long newest =
        HUNG.values().stream().flatMap(List::stream).mapToLong(Event::time).max().orElse(0);
    assertThat(states.now()).isBetween(newest - 1_000, newest + 1_000);
    assertThat(states.notes()).anyMatch(note -> note.contains("no heartbeat"));
  }

  @Test
  void aNewerStateIsRefused() throws IOException {
    byte[] bytes = Files.readAllBytes(stateFiles.get(0));
    bytes["MTSTATE".length()] = 100;
    Files.write(stateFiles.get(0), bytes);

    assertThatIOException()
        .isThrownBy(() -> Sources.states(logs))
        .withMessageContainingAll(stateFiles.get(0).toString(), "upgrade");
  }

  @Test
  void rankLogsCopiedAloneAreReadAsText() throws IOException {
    Path copy = Files.createDirectory(directory.resolve("copy"));
    Files.copy(run.resolve("run.info"), copy.resolve("run.info"));
    for (int rank : HUNG.keySet()) {
      Files.copy(LineLayout.file(logs, rank), LineLayout.file(copy, rank));
    }

    assertThat(operations(Sources.states(copy))).isEqualTo(operations(Sources.states(logs)));
    assertThat(Sources.recording(copy).streams()).hasSize(4);
  }

  @Test
  void whatCannotBeReadSaysWhy() {
    assertThatIOException()
        .isThrownBy(() -> Sources.states(directory.resolve("absent")))
        .withMessageEndingWith("absent: no such file or directory");
    assertThatIOException()
        .isThrownBy(() -> Sources.recording(Files.createDirectory(directory.resolve("empty"))))
        .withMessageContaining("the directory is empty");
  }

  private static List<String> findings(States states) {
    return TextLogVerdictTest.brief(states.diagnose(Thresholds.DEFAULT));
  }

  private static List<Long> operations(States states) {
    return states.nodes().stream()
        .flatMap(node -> node.ranks().stream())
        .map(rank -> rank.state().operations())
        .toList();
  }

  @Test
  void oneNodeAloneLooksWellOnlyWhileItMovesOrOnceItHasFinished() {
    Scene scene = Scene.started(4, Scene.PROGRESS);
    scene.each(Scene.Rank::loseLog, 0, 1, 3);
    Supplier<String> doubt =
        () ->
            new States(scene.nodes(), scene.now(), List.of(), Optional.empty())
                .diagnose(Thresholds.DEFAULT)
                .doubt();

    assertThat(doubt.get()).isEmpty();
    scene.pass(30);
    assertThat(doubt.get()).isEqualTo("there is no log of ranks 0, 1, 3");
    scene.rank(2).exit(0);
    assertThat(doubt.get()).isEmpty();
  }
}
