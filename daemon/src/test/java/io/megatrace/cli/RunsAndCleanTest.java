package io.megatrace.cli;

import static io.megatrace.cli.Refusals.refusal;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.event.Event;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.service.DaemonClock;
import io.megatrace.service.Workload;
import io.megatrace.source.CrowdedLogs;
import io.megatrace.source.Sources;
import io.megatrace.store.logdir.TestRuns;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RunsAndCleanTest {
  private static final long SECOND = 1_000_000_000L;

  private enum Fate {
    FINISHES,
    RANK_1_DIES,
    NO_END
  }

  @TempDir Path temp;
  private Path logs;
  private int processes;

  @BeforeEach
  void nameLogs() {
    logs = temp.resolve("logs");
  }

  /** Two ranks in pods of their own, on one node, for 20 s. */
  private Path write(String name, Duration ago, Fate fate) throws IOException {
    long end = DaemonClock.SYSTEM.unixNanos() - ago.toNanos();
    long start = end - 20 * SECOND;
    Map<Integer, List<Event>> ranks = new TreeMap<>();
    for (int rank = 0; rank < 2; rank++) {
      String pod = name + "-pod" + rank;
      List<Event> events = new ArrayList<>();
      events.add(
          new RankInfo(start, ++processes, 0, rank, 2, true, 0, pod, "", 7, "", "GPU-" + rank, 0));
      events.add(Workload.ready(Workload.COMM, rank, 2));
      boolean dies = fate == Fate.RANK_1_DIES && rank == 1;
      for (int call = 0; call < (dies ? 3 : 4); call++) {
        events.add(Workload.operation(call, start + call + 1));
      }
      if (fate == Fate.FINISHES) {
        events.add(new RankEnd(end, RankEnd.How.EXITED, 0));
      } else if (fate == Fate.RANK_1_DIES) {
        events.add(new RankEnd(dies ? start + SECOND : end, RankEnd.How.KILLED, Event.UNKNOWN));
      }
      ranks.put(rank, events);
    }
    return TestRuns.write(
        Workload.settings(logs, name, 1 << 30, Map.of("MY_NODE_NAME", "gpu7.example")), ranks, end);
  }

  private String run(String... arguments) {
    StringWriter out = new StringWriter();
    String[] all =
        Stream.concat(Stream.of(arguments), Stream.of(logs.toString())).toArray(String[]::new);
    assertThat(Megatrace.commandLine().setOut(new PrintWriter(out)).execute(all)).isZero();
    return out.toString();
  }

  private JsonNode list() throws IOException {
    return new ObjectMapper().readTree(run("runs", "--json"));
  }

  private String[] folders() {
    return logs.resolve("runs").toFile().list();
  }

  @Test
  void namesTheNodeAndGpuThatTwoRunsBlameEvenAfterTheyAreDeleted() throws IOException {
    write("a", Duration.ofHours(3), Fate.RANK_1_DIES);
    assertThat(list().get("suspects")).isEmpty();
    write("b", Duration.ofHours(2), Fate.RANK_1_DIES);
    write("c", Duration.ofHours(1), Fate.FINISHES);

    JsonNode before = list();
    assertThat(before.get("runs").findValuesAsText("end"))
        .containsExactly("finished", "killed", "killed");
    assertThat(before.at("/runs/1/findings/0/kind").asText())
        .isEqualTo(FindingKind.DEAD_RANK.label());
    assertThat(before.at("/suspects/0/host").asText()).isEqualTo("gpu7.example");
    assertThat(before.at("/suspects/0/runs").asInt()).isEqualTo(2);
    assertThat(before.at("/suspect_gpus/0/gpu_uuid").asText()).isEqualTo("GPU-1");
    assertThat(run("runs")).contains("as pod b-pod1, a-pod1", "sbatch --exclude=gpu7\n");

    run("clean");
    assertThat(logs.toFile().list()).containsExactlyInAnyOrder("runs", ".verdicts");
    assertThat(folders()).isEmpty();
    assertThat(list().toString())
        .isEqualTo(before.toString().replace("\"deleted\":false", "\"deleted\":true"));
  }

  @Test
  void judgesAnEndedRunAgainOnlyIfItsFolderChanges() throws IOException {
    Path run = write("a", Duration.ofHours(1), Fate.RANK_1_DIES);
    list();
    File kept = logs.resolve(".verdicts").toFile().listFiles()[0];
    assertThat(kept.setLastModified(1000)).isTrue();
    assertThat(run("runs")).contains("dead-rank");
    assertThat(kept.lastModified()).isEqualTo(1000);
    assertThat(run.toFile().setLastModified(1000)).isTrue();
    assertThat(run("runs")).contains("dead-rank");
    assertThat(kept.lastModified()).isGreaterThan(1000);
  }

  @Test
  void saysThatTheRecordsStopShortOnlyOfRunsThatLostTheirDaemon() throws IOException {
    write("lost", Duration.ofHours(3), Fate.NO_END);
    write("ended", Duration.ofHours(2), Fate.FINISHES);
    write("live", Duration.ZERO, Fate.NO_END);

    assertThat(run("runs").lines().filter(line -> line.contains("records stop short")))
        .singleElement()
        .asString()
        .startsWith("lost");
  }

  @Test
  void deletesOnlyWhatHasEndedAndIsAskedFor() throws IOException {
    write("lost", Duration.ofDays(9), Fate.NO_END);
    write("old", Duration.ofDays(5), Fate.FINISHES);
    write("recent", Duration.ofHours(2), Fate.FINISHES);
    write("newest", Duration.ofHours(1), Fate.FINISHES);
    write("suspended", Duration.ofHours(3), Fate.NO_END);
    write("live", Duration.ZERO, Fate.NO_END);

    assertThat(run("clean", "--dry-run").lines()).hasSize(4);
    assertThat(folders()).hasSize(6);
    assertThat(logs.resolve(".verdicts")).doesNotExist();
    run("clean", "--older-than", "1d", "--keep", "3");
    assertThat(folders()).hasSize(5).doesNotContain("lost");
    run("clean", "--older-than", "1d");
    assertThat(folders()).hasSize(4).doesNotContain("old");
    run("clean");
    assertThat(folders()).containsExactlyInAnyOrder("suspended", "live");
    assertThat(logs.resolve("rank_0.log")).exists();
  }

  @Test
  void tellsRunsOfOneNameApartByTheirLogDirectories() throws IOException {
    for (String job : List.of("1", "2")) {
      logs = temp.resolve("all").resolve(job);
      write("run", Duration.ofHours(1), Fate.FINISHES);
    }
    logs = logs.getParent();
    assertThat(run("clean")).contains("Deleted 1/runs/run,", "Deleted 2/runs/run,");
    assertThat(run("runs")).contains("\n1/runs/run ", "\n2/runs/run ");
  }

  @Test
  void deletesNothingBehindLinks() throws IOException {
    Path moved = Files.createDirectories(temp.resolve("elsewhere/runs")).resolve("a");
    Path linked = write("a", Duration.ofHours(2), Fate.FINISHES);
    Files.createSymbolicLink(linked, Files.move(linked, moved));
    Files.createSymbolicLink(write("b", Duration.ofHours(1), Fate.FINISHES).resolve("mine"), moved);

    run("clean");

    assertThat(folders()).containsExactly("a");
    assertThat(moved.resolve("rank_0.log")).isNotEmptyFile();
  }

  @Test
  void anAgeWithoutAUnitOrAnEmptyPathDeletesNothing() throws IOException {
    write("a", Duration.ofHours(1), Fate.FINISHES);

    assertThat(refusal("clean", "--older-than", "14", logs.toString())).contains("14d");
    assertThat(refusal("clean", "--dry-run", "")).contains("DIR is empty");
    assertThat(folders()).containsExactly("a");
    run("clean", "--older-than", "0");
    assertThat(refusal("diagnose", logs.toString())).contains("holds no run");
  }

  @Test
  void aLinkToARunOrToItsLogDirectoryIsNoSecondRun() throws IOException {
    logs = temp.resolve("all/4711");
    write("a", Duration.ofHours(2), Fate.FINISHES);
    Path newest = write("b", Duration.ofHours(1), Fate.RANK_1_DIES);
    Files.createSymbolicLink(newest.resolveSibling("latest"), newest);
    Files.createSymbolicLink(logs.resolveSibling("0"), logs);
    logs = logs.getParent();

    assertThat(list().get("suspects")).isEmpty();
    assertThat(run("clean", "--keep", "1").lines()).singleElement().asString().contains("runs/a,");
    assertThat(list().get("runs").findValuesAsText("name")).containsExactly("b", "a");
    assertThat(newest).isDirectory();
  }

  @Test
  void aCopyOfARunNeitherHidesTheOthersNorBlamesItsHostAgain() throws IOException {
    Path run = write("a", Duration.ofHours(2), Fate.RANK_1_DIES);
    write("b", Duration.ofHours(1), Fate.FINISHES);
    FileUtils.copyDirectory(run.toFile(), temp.resolve("incident").toFile());
    logs = temp;

    assertThat(list().get("runs").findValuesAsText("name")).containsExactly("b", "incident", "a");
    assertThat(list().get("suspects")).isEmpty();
  }

  @Test
  void oneFolderOfARunStandsForAllOfThem() throws IOException {
    CrowdedLogs.restartCountsDiffer(logs);
    String whole = list().get("runs").toString();
    FileUtils.deleteDirectory(logs.resolve(".verdicts").toFile());
    assertThat(folders()).hasSize(2);
    Path first = logs.resolve("runs").resolve(folders()[0]);

    logs = Files.createSymbolicLink(temp.resolve("latest"), first);

    assertThat(list().get("runs")).hasToString(whole);
    assertThat(Sources.recording(logs).streams()).hasSize(4);
  }

  @Test
  void anArchiveIsListed() throws Exception {
    write("a", Duration.ofHours(1), Fate.RANK_1_DIES);
    Path archive = temp.resolve("logs.tgz");
    Process tar = new ProcessBuilder("tar", "czPf", archive.toString(), logs.toString()).start();
    assertThat(tar.waitFor()).isZero();
    logs = archive;

    assertThat(run("runs")).contains("dead-rank");
  }
}
