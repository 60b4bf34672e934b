package io.megatrace.source;

import static io.megatrace.source.CrowdedLogs.job;
import static io.megatrace.source.CrowdedLogs.scene;
import static io.megatrace.source.CrowdedLogs.write;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Scene;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.FindingJson;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.source.CrowdedLogs.Folder;
import io.megatrace.store.logdir.RunDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What is judged together, and which run a log directory means. */
class WorkloadsTest {
  @TempDir private Path logs;

  @Test
  void nodesWhoseRestartCountsDifferAreOneRun() throws IOException {
    CrowdedLogs.restartCountsDiffer(logs);

    for (Path path : List.of(logs, run("job"), run("job+1"))) {
      assertThat(said(path)).isEqualTo("job+1: missing-call [1] pids [4001]");
      assertThat(verdict(path).notes()).noneMatch(note -> note.contains("partial"));
      assertThat(recorded(path)).containsExactly("0=4000", "1=4001", "2=4002", "3=4003");
    }
    assertThat(FindingText.of(verdict(logs))).startsWith("missing-call").contains("\nrun: job+1\n");
    assertThat(FindingJson.of(verdict(logs))).contains("\"run\":\"job+1\"");
  }

  @Test
  void aTrainerAndItsEngineAreOneRunWithDistinctNumbers() throws IOException {
    CrowdedLogs.weightSync(logs);

    for (Path path : List.of(logs, run("run"), run("run~2"))) {
      assertThat(said(path)).isEqualTo("run~2: missing-call [4, 5] pids [4004, 4005]");
      assertThat(verdict(path).notes().get(0))
          .endsWith("ranks 4, 5 are ranks 0, 1 of " + run("run") + ".");
      assertThat(recorded(path))
          .containsExactly("0=4000", "1=4001", "2=4002", "3=4003", "4=4004", "5=4005");
    }
  }

  @Test
  void workersWithNoRankAndNoCommunicatorOfThemAllAreOneRun() throws IOException {
    Scene scene = scene(4);
    Scene.Comm first = scene.comm(0, 1);
    Scene.Comm second = scene.pass(1).comm(2, 3);
    Scene.Comm left = scene.comm(0, 2);
    Scene.Comm right = scene.comm(1, 3);
    scene.steps(first, 2).steps(second, 2).steps(left, 2).steps(right, 2);
    scene.rank(0).allReduce(first, 8);
    scene.rank(2).allReduce(left, 8);
    scene.rank(3).allReduce(right, 8);
    write(logs, scene.pass(30), false, job(0, 1), job(2, 3));

    assertThat(said(logs)).matches("run: missing-call \\[.] pids \\[4001]");
    assertThat(recorded(logs))
        .extracting(rank -> rank.charAt(0))
        .containsExactly('0', '1', '2', '3');
  }

  @Test
  void stepsThatWereMixedInTheirFoldersStayApart() throws IOException {
    CrowdedLogs.mixedSteps(logs);

    assertThat(said(run("4711"))).isEqualTo("4711: missing-call [2] pids [4002]");
    assertThat(said(run("4711~2"))).isEqualTo("4711~2:");
    assertThat(said(logs)).isEqualTo(said(run("4711")));
    assertThat(recorded(run("4711~2"))).containsExactly("0=4004", "1=4005", "2=4006", "3=4007");
    assertThat(StoredRuns.of(RunDirectory.under(logs)))
        .extracting(StoredRun::name)
        .containsExactly("4711", "4711~2");
  }

  @Test
  void aRunThatHasNoFolderOfItsOwnCanBeNamed() throws IOException {
    Scene scene = scene(8);
    scene.steps(scene.comm(0, 1, 2, 3), 2).steps(scene.comm(4, 5, 6, 7), 2);
    write(logs, scene, true, new Folder("7", 0, 4, Map.of(0, 0, 1, 1, 6, 2, 7, 3)));

    assertThat(recorded(run("7"))).containsExactly("0=4000", "1=4001");
    assertThat(recorded(run("7#2"))).containsExactly("2=4006", "3=4007");
  }

  @Test
  void aQuickRetryDoesNotFillTheGapOfTheAttemptBeforeIt() throws IOException {
    Scene scene = scene(6);
    Scene.Comm never = scene.plan(0, 1, 2);
    scene.each(rank -> rank.join(never), 0, 1).pass(20).each(Scene.Rank::kill, 0, 1);
    scene.steps(scene.pass(2).comm(3, 4, 5), 3).pass(5).each(rank -> rank.exit(0), 3, 4, 5);
    write(
        logs,
        scene,
        true,
        new Folder("7", 0, 3, Map.of(0, 0, 1, 1, 5, 2)),
        new Folder("7", 0, 3, Map.of(3, 0, 4, 1)));

    assertThat(said(run("7"))).isEqualTo("7: init-stall [2] pids []");
    assertThat(said(logs)).isEqualTo("7~2:");
  }

  @Test
  void ranksThatShareNoCommunicatorBecauseOfAWrongIdAreStillOneRun() throws IOException {
    Scene scene = scene(3);
    Scene.Comm wrong = scene.plan(0, 1, 2);
    scene.each(rank -> rank.join(scene.world), 0, 1).rank(2).join(wrong);
    write(
        logs,
        scene.pass(90),
        true,
        new Folder("7", 0, 3, Map.of(0, 0, 1, 1)),
        new Folder("7", 1, 3, Map.of(2, 2)));

    assertThat(recorded(logs)).containsExactly("0=4000", "1=4001", "2=4002");
  }

  @Test
  void attemptsWithTheSameCommunicatorIdStayApart() throws IOException {
    Scene scene = scene(4);
    Scene.Comm first = scene.comm(0, 1);
    scene.steps(first, 2).each(rank -> rank.exit(0), 0, 1).pass(2);
    scene.steps(scene.create(new Scene.Comm(first.id(), List.of(2, 3))), 5);
    write(logs, scene, true, job(0, 1), job(2, 3));

    assertThat(recorded(logs)).containsExactly("0=4002", "1=4003");
  }

  @Test
  void aNewerRunDoesNotHideOneThatIsAliveAndHung() throws IOException {
    Scene scene = scene(4);
    Scene.Comm old = scene.comm(0, 1, 2);
    scene.steps(old, 3).each(rank -> rank.allReduce(old, 8), 0, 1).pass(600);
    scene.steps(scene.comm(3), 1).rank(3).exit(0);
    write(logs, scene.pass(5), true, job(0, 1, 2), job(3));

    assertThat(said(logs)).isEqualTo("run: missing-call [2] pids [4002]");
    assertThat(verdict(logs).notes())
        .contains("A newer run, " + run("run~2") + ", ended with no hang.");
    assertThat(said(run("run~2"))).isEqualTo("run~2:");
  }

  @Test
  void aRestartDoesNotHideTheDeathBeforeIt() throws IOException {
    Scene scene = scene(6);
    Scene.Comm first = scene.comm(0, 1, 2);
    scene.steps(first, 3).rank(2).kill();
    scene.each(rank -> rank.allReduce(first, 8), 0, 1).pass(20).each(Scene.Rank::kill, 0, 1);
    write(logs, scene, true, job("job", 0, 0, 1, 2));
    scene.steps(scene.pass(7200).comm(3, 4, 5), 3);
    write(logs, scene, true, job("job", 1, 3, 4, 5));

    assertThat(said(logs)).isEqualTo("job+1:");
    assertThat(verdict(logs).notes().get(0))
        .startsWith("An earlier attempt, " + run("job") + ", ended with dead-rank: Rank 2");
  }

  @Test
  void oldRunsAreNotRead() throws IOException {
    Scene scene = scene(4);
    scene.steps(scene.comm(0, 1), 2);
    write(logs, scene, true, job("old", 0, 0, 1));
    Files.writeString(RunDirectory.find(logs).orElseThrow().stateFiles().get(0), "MTSTATEx");
    write(logs, scene.steps(scene.pass(7200).comm(2, 3), 2), true, job("new", 0, 2, 3));

    assertThat(said(logs)).isEqualTo("new:");
    assertThat(verdict(logs).notes()).noneMatch(note -> note.contains("old"));
  }

  private Path run(String name) {
    return logs.resolve("runs").resolve(name);
  }

  private static Verdict verdict(Path path) throws IOException {
    return Sources.open(path).verdict(Thresholds.DEFAULT);
  }

  static String said(Path path) throws IOException {
    Verdict verdict = verdict(path);
    StringBuilder said = new StringBuilder(verdict.run() + ":");
    verdict
        .findings()
        .forEach(
            finding ->
                said.append(
                    " %s %s pids %s"
                        .formatted(
                            finding.kind().label(),
                            finding.culprits(),
                            finding.where().stream().map(RankInfo::pid).toList())));
    return said.toString();
  }

  /** Each stream's number and pid, as its events give them. */
  private static List<String> recorded(Path path) throws IOException {
    List<String> ranks = new ArrayList<>();
    for (Recording.Stream stream : Sources.recording(path).streams()) {
      stream.replay(
          event -> {
            if (event instanceof RankInfo info) {
              assertThat(info).isEqualTo(stream.info());
              ranks.add(info.rank() + "=" + info.pid());
            }
          },
          ranks::add);
    }
    return ranks;
  }
}
