package io.megatrace.source;

import static io.megatrace.source.WorkloadsTest.said;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.megatrace.diagnose.Scene;
import io.megatrace.source.CrowdedLogs.Folder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A hung job's logs, however they were gathered and named. */
class GatheredLogsTest {
  private static final String HANG = "77: missing-call [2] pids [4002]";

  @TempDir private Path directory;
  private final Scene scene = CrowdedLogs.scene(5);

  @BeforeEach
  void writeLogs() throws IOException {
    Scene.Comm world = scene.comm(0, 1, 2, 3);
    scene.steps(world, 3).each(rank -> rank.allReduce(world, 8), 0, 1, 3).pass(30);
    scene.each(Scene.Rank::kill, 0, 1, 2, 3);
    write("job/logs", CrowdedLogs.job("77", 0, 0, 1, 2, 3));
    write("slurm/logs/77", CrowdedLogs.job("77", 0, 0, 1, 2, 3));
    write("gathered/node0/logs", new Folder("77", 0, 4, Map.of(0, 0, 1, 1)));
    write("gathered/node1/logs", new Folder("77", 0, 4, Map.of(2, 2, 3, 3)));
  }

  private void write(String logs, Folder folder) throws IOException {
    CrowdedLogs.write(directory.resolve(logs), scene, true, folder);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "job",
        "job/logs",
        "job/logs/runs",
        "job/logs/runs/77/.",
        "slurm",
        "slurm/logs",
        "gathered"
      })
  void everyWayToNameThemGivesTheVerdict(String path) throws IOException {
    assertThat(said(directory.resolve(path))).isEqualTo(HANG);
    assertThat(Sources.open(directory.resolve(path)).states().notes()).isEmpty();
    assertThat(Sources.recording(directory.resolve(path)).streams()).hasSize(4);
  }

  @Test
  void anArchiveIsReadAsIfItWereUnpacked() throws Exception {
    Path archive = tar("czf", "logs.tar.gz", "job");

    assertThat(said(archive)).isEqualTo(HANG);
    assertThat(said(archive.resolve("job/logs/runs/77"))).isEqualTo(HANG);
    assertThat(Sources.recording(archive).streams()).hasSize(4);
    assertThat(said(tar("cf", "nodes.tar", "gathered"))).isEqualTo(HANG);
    assertThatIOException()
        .isThrownBy(() -> Sources.open(archive.resolve("absent")))
        .withMessage(archive + "/absent: no such file or directory");
  }

  @Test
  void anArchiveThatIsCutShortOrLeadsOutOfItsFolderIsRefused() throws Exception {
    Path cut = tar("czf", "cut.tgz", "job");
    Files.write(cut, Arrays.copyOf(Files.readAllBytes(cut), (int) Files.size(cut) / 2));
    Path outside = tar("czPf", "outside.tgz", "job/../../" + directory.getFileName() + "/job");

    for (Path archive : List.of(cut, outside)) {
      assertThatIOException()
          .isThrownBy(() -> Sources.open(archive))
          .withMessageStartingWith(archive + " cannot be unpacked: ");
    }
  }

  @Test
  void anArchiveInAFolderIsNamedAndNotTakenForATextLog() throws Exception {
    Path downloads = Files.createDirectory(directory.resolve("downloads"));
    Path archive = tar("czf", "downloads/logs.tar.gz", "job");

    assertThatIOException()
        .isThrownBy(() -> Sources.open(downloads))
        .withMessageContainingAll(archive.toString(), "packed with tar");
  }

  private Path tar(String options, String name, String folder) throws Exception {
    Process tar =
        new ProcessBuilder("tar", options, name, folder).directory(directory.toFile()).start();
    assertThat(tar.waitFor()).isZero();
    return directory.resolve(name);
  }

  @Test
  void copiesOfOneRunAreOneRun() throws IOException {
    assertThat(said(directory)).isEqualTo(HANG);
    assertThat(Sources.recording(directory).streams()).hasSize(4);
  }

  @Test
  void ofSeveralLogDirectoriesTheChoiceIsSaid() throws IOException {
    scene.steps(scene.pass(7200).comm(4), 1);
    write("slurm/logs/78", CrowdedLogs.job("78", 0, 4));
    Path logs = directory.resolve("slurm/logs");

    assertThat(said(logs)).isEqualTo("78:");
    assertThat(Sources.states(logs).notes())
        .singleElement()
        .asString()
        .contains("several log directories", logs.resolve("78/runs/78").toString());
  }

  @Test
  void textLogsAtThePathComeBeforeRunsBelowIt() throws IOException {
    Path job = directory.resolve("job");
    Files.copy(job.resolve("logs/rank_0.log"), job.resolve("rank_0.log"));

    assertThat(Sources.open(job).folders()).isEmpty();
  }
}
