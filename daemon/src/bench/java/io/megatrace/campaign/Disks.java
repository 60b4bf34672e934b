package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.campaign.Round.Excuse;
import io.megatrace.it.TracedJob;
import java.util.List;

/** Disks that fill up or stop answering. */
final class Disks {
  private static final long MEBIBYTE = 1 << 20;

  private Disks() {}

  /** Something else takes every byte, again after each time that the daemon frees some. */
  static void fullQueueDisk(Stage stage) throws Exception {
    Disk disk = queueDisk(stage, 256);
    stage.begin();
    while (stage.hasPhase()) {
      stage.nextPhase();
      stage.moment();
      disk.fill(Long.MAX_VALUE);
    }
    stage.awaitLogged(stage.rounds);
    if (stage.random.nextBoolean()) {
      disk.free();
    }
    stage.recover();
  }

  static void queueDiskFullAtStart(Stage stage) throws Exception {
    queueDisk(stage, 4).fill(Long.MAX_VALUE);
    stage.excuse(Excuse.UNTRACED);
    stage.startJobs();
    stage.finishJobs();
  }

  /** A container's /dev/shm, with no daemon yet: the rings would fill it several times over. */
  static void smallSharedMemory(Stage stage) throws Exception {
    Disk disk = queueDisk(stage, 64);
    disk.fill(stage.random.nextInt(16, 32) * MEBIBYTE);
    for (Round round : stage.rounds) {
      round.variables.remove("MEGATRACE_RING_SIZE");
      round.middle = "burst 20000 first=100000";
    }
    stage.startJobs();
    stage.finishPhases();
    assertThat(disk.fill(24 * MEBIBYTE)).as("room left for NCCL").isEqualTo(24 * MEBIBYTE);
    stage.startDaemon();
    stage.recover();
  }

  static void fullLogDisk(Stage stage) throws Exception {
    Disk disk = stage.mount(Disk.inMemory(stage.directory.resolve("disk"), 48));
    moveLogs(stage.rounds, disk);
    stage.begin();
    while (stage.hasPhase()) {
      stage.nextPhase();
      stage.moment();
      disk.free();
      stage.moment();
      disk.fill(Long.MAX_VALUE);
    }
    stage.finishPhases();
    stage.await("a message", () -> stage.daemon.err().contains("No space left"));
    if (stage.random.nextBoolean()) {
      stage.finishJobs();
    }
    disk.free();
    stage.finish();
  }

  /** The first round logs to a healthy disk, and must not notice. */
  static void stalledLogDisk(Stage stage) throws Exception {
    Disk disk = stage.mount(Disk.freezable(stage.directory.resolve("disk")));
    moveLogs(stage.rounds.subList(1, stage.rounds.size()), disk);
    stage.begin();
    stage.nextPhase();
    stage.moment();
    stage.run("fsfreeze", "-f", disk.path().toString());
    stage.finishPhases();
    stage.awaitLogged(stage.rounds.subList(0, 1));
    if (stage.random.nextBoolean()) {
      stage.finishJobs();
    }
    stage.run("fsfreeze", "-u", disk.path().toString());
    stage.finish();
  }

  static void fullTemporaryDisk(Stage stage) throws Exception {
    Disk disk = stage.mount(Disk.inMemory(stage.directory.resolve("disk"), 1));
    disk.fill(Long.MAX_VALUE);
    workWithTemporaryFilesOn(stage, disk);
  }

  static void noexecTemporaryDisk(Stage stage) throws Exception {
    workWithTemporaryFilesOn(
        stage, stage.mount(Disk.withoutPrograms(stage.directory.resolve("disk"))));
  }

  /** Java's libraries unpack their native code there, unless they are told where it is. */
  private static void workWithTemporaryFilesOn(Stage stage, Disk disk) throws Exception {
    stage.job.env("TMPDIR", disk.path().toString());
    stage.job.env("MEGATRACE_JAVA_OPTS", Stage.JAVA_OPTIONS + " -Djava.io.tmpdir=" + disk.path());
    Round first = stage.rounds.get(0);
    first.variables.put("NCCL_TRACER_DUMP_FILE_NAME", first.directory.resolve("trace").toString());
    stage.begin();
    stage.recover();
    // A small ring may overflow, and the audit checks that loss.
    assertThat(stage.daemon.err().lines()).allMatch(line -> line.contains("] Lost "));
    assertThat(first.directory.resolve("trace.rank_0.zst")).isNotEmptyFile();
    String page = first.directory.resolve("report.html").toString();
    stage.run(
        TracedJob.HOME.resolve("bin/megatrace").toString(), "report", "-o", page, "" + first.logs);
  }

  private static Disk queueDisk(Stage stage, int mebibytes) throws Exception {
    Disk disk = stage.mount(Disk.inMemory(stage.directory.resolve("disk"), mebibytes));
    stage.job.env("MEGATRACE_QUEUE_DIR", disk.path().resolve("queues").toString());
    stage.excuse(Excuse.LOSS);
    return disk;
  }

  private static void moveLogs(List<Round> rounds, Disk disk) {
    rounds.forEach(round -> round.logs = disk.path().resolve(round.directory.getFileName()));
  }
}
