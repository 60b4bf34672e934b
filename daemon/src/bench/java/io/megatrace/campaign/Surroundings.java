package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.campaign.Round.Excuse;
import io.megatrace.it.TracedJob;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Directories, descriptors and clocks that change under a job and its daemon. */
final class Surroundings {
  private static final long DAY = 86_400;
  private static final long[] CLOCK_OFFSETS = {600, 3600, DAY, 3650 * DAY};

  private Surroundings() {}

  static void deleteLogs(Stage stage) throws Exception {
    stage.excuse(Excuse.REMOVAL);
    stage.begin();
    while (stage.hasPhase()) {
      stage.nextPhase();
      stage.moment();
      for (Round round : stage.rounds) {
        String run = round.pick("runs/*", "runs/*/rank_0.log*", "runs/*/rank_0.history");
        delete(stage, round.logs + "/" + round.pick("", "runs", ".resume", run));
      }
    }
    stage.awaitPhase();
    stage.recover();
  }

  /** With no daemon alive, nothing remembers the checkpoints. */
  static void deleteCheckpoints(Stage stage) throws Exception {
    stage.excuse(Excuse.REMOVAL, Excuse.LOSS);
    stage.begin();
    stage.nextPhase();
    stage.awaitLogged(stage.rounds);
    stage.nextPhase();
    stage.moment();
    stage.daemon.kill();
    Map<Round, String> written = new HashMap<>();
    for (Round round : stage.rounds) {
      delete(stage, round.logs + "/" + round.pick("", ".resume", ".resume"));
      Path log = round.logs.resolve("rank_0.log");
      if (Files.exists(log)) {
        written.put(round, Files.readString(log));
      }
    }
    stage.startDaemon();
    stage.recover();
    written.forEach(
        (round, lines) ->
            assertThat(round.logs.resolve("displaced/run-rank_0/rank_0.log")).hasContent(lines));
  }

  static void deleteQueues(Stage stage) throws Exception {
    stage.excuse(Excuse.LOSS, Excuse.NEWEST);
    stage.begin();
    stage.nextPhase();
    stage.moment();
    String[] parts = {"", "", "q-*", "q-*/lane-0"};
    deleteAndAwaitQueues(stage, parts[stage.random.nextInt(parts.length)]);
    stage.recover();
  }

  /** The daemon's lock goes too, so a job would start a second daemon before the first wakes. */
  static void deleteQueuesOfStoppedDaemon(Stage stage) throws Exception {
    stage.excuse(Excuse.LOSS, Excuse.NEWEST);
    stage.begin();
    TracedJob.Started sleeper = stage.daemon;
    stage.nextPhase();
    stage.moment();
    sleeper.signal("STOP");
    stage.moment();
    deleteAndAwaitQueues(stage, "");
    TracedJob.Started rival = stage.startDaemon();
    stage.nextPhase();
    Round first = stage.rounds.get(0);
    stage.await(
        "the second daemon to work or leave",
        () -> !rival.process().isAlive() || first.logged(Round.PHASES - 2, first.logs));
    boolean jobsEndFirst = stage.random.nextInt(3) == 0;
    if (jobsEndFirst) {
      stage.finishJobs();
    }
    sleeper.signal("CONT");
    stage.await(
        "a daemon to give way", () -> !rival.process().isAlive() || !sleeper.process().isAlive());
    stage.daemon = rival.process().isAlive() ? rival : sleeper;
    stage.recover();
  }

  static void deleteQueuesOfDeadDaemon(Stage stage) throws Exception {
    stage.excuse(Excuse.LOSS, Excuse.NEWEST);
    stage.begin();
    stage.nextPhase();
    stage.moment();
    stage.daemon.kill();
    stage.moment();
    deleteAndAwaitQueues(stage, "");
    if (stage.random.nextBoolean()) {
      stage.finishJobs();
    }
    stage.startDaemon();
    stage.recover();
  }

  private static void deleteAndAwaitQueues(Stage stage, String part) throws Exception {
    delete(stage, stage.job.queueDirectory() + "/" + part);
    int processes = stage.rounds.stream().mapToInt(round -> round.ranks).sum();
    stage.nextPhase();
    stage.await("the queues to be made anew", () -> stage.queues().size() == processes);
    Thread.sleep(600);
  }

  static void jobLacksDescriptors(Stage stage) throws Exception {
    stage.excuse(Excuse.LOSS);
    stage.begin();
    stage.nextPhase();
    stage.moment();
    for (Round round : stage.rounds) {
      limitDescriptors(stage, round.processes(), round.random.nextInt(3, 5));
    }
    stage.nextPhase();
    stage.nextPhase();
    for (Round round : stage.rounds) {
      if (round.random.nextBoolean()) {
        limitDescriptors(stage, round.processes(), 1024);
      }
    }
    stage.recover();
  }

  /** The limit moves about what the daemon has open, so that a different open fails each time. */
  static void daemonLacksDescriptors(Stage stage) throws Exception {
    stage.supervised = true;
    stage.begin();
    List<ProcessHandle> daemon = List.of(stage.daemon.process().toHandle());
    int open = descriptors(daemon.get(0));
    while (stage.hasPhase()) {
      stage.nextPhase();
      stage.moment();
      limitDescriptors(stage, daemon, Math.max(3, open - stage.random.nextInt(open / 2)));
      stage.moment();
    }
    if (stage.random.nextBoolean()) {
      stage.finishJobs();
      stage.moment();
    }
    limitDescriptors(stage, daemon, 4096);
    stage.finish();
  }

  /** The first job finds it so, when most of its classes and libraries are not loaded yet. */
  static void daemonStartsShortOfDescriptors(Stage stage) throws Exception {
    stage.supervised = true;
    stage.job.env("MEGATRACE_LOG_LEVEL", "INFO");
    stage.startDaemon();
    stage.await("the daemon", () -> stage.daemon.err().contains("Serving"));
    List<ProcessHandle> daemon = List.of(stage.daemon.process().toHandle());
    Thread.sleep(200);
    int limit = descriptors(daemon.get(0));
    stage.startJobs();
    while (stage.hasPhase()) {
      limit += stage.random.nextInt(4);
      limitDescriptors(stage, daemon, limit);
      stage.nextPhase();
      stage.awaitPhase();
    }
    limitDescriptors(stage, daemon, 4096);
    stage.recover();
  }

  /** After each step, forward or back, the daemon must still write on time. */
  static void stepClock(Stage stage) throws Exception {
    Path file = Files.write(stage.directory.resolve("clock"), new byte[Long.BYTES]);
    stage.job.env("STEPPED_CLOCK", file.toString());
    stage.preload(TracedJob.ROOT.resolve("intercept/target/test/stepped-clock.so"));
    stage.begin();
    for (int sign = stage.random.nextBoolean() ? 1 : -1; stage.hasPhase(); sign = -sign) {
      long offset = sign * CLOCK_OFFSETS[stage.random.nextInt(CLOCK_OFFSETS.length)];
      stage.clockOffsets.add(offset);
      stage.nextPhase();
      stage.moment();
      ByteBuffer word = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
      Files.write(file, word.putLong(offset).array(), StandardOpenOption.WRITE);
      stage.awaitLogged(stage.rounds);
    }
    stage.recover();
  }

  /** The queues of all rounds but the first are tampered with before a daemon sees them. */
  static void tamperWithQueues(Stage stage) throws Exception {
    stage.rounds.forEach(Round::useOneRank);
    stage.startJobs();
    stage.finishPhases();
    List<Round> victims = stage.rounds.subList(1, stage.rounds.size());
    List<Path> queues = victims.stream().map(round -> queueOf(stage, round)).toList();
    stage.finishJobs();
    for (int i = 0; i < victims.size(); i++) {
      victims.get(i).excuses.add(Excuse.REFUSED);
      tamper(victims.get(i), queues.get(i));
    }
    String messages = stage.job.daemon("--once").succeed().err();
    for (int i = 0; i < victims.size(); i++) {
      assertThat(messages).contains(queues.get(i) + " is set aside");
      assertThat(victims.get(i).directory.resolve("outside")).as("a link's target").exists();
    }
  }

  /** The library, too, must not write where another user could have led it. */
  static void tamperWithQueueDirectory(Stage stage) throws Exception {
    stage.excuse(Excuse.UNTRACED);
    for (Round round : stage.rounds) {
      Path target = Files.createDirectory(round.directory.resolve("target"));
      Path given = target;
      switch (round.random.nextInt(3)) {
        case 0 -> Files.setAttribute(target, "unix:uid", 65_534);
        case 1 -> Files.setAttribute(target, "unix:mode", 0777);
        default -> given = Files.createSymbolicLink(round.directory.resolve("link"), target);
      }
      round.variables.put("MEGATRACE_QUEUE_DIR", given.toString());
    }
    stage.startJobs();
    stage.finishJobs();
    for (Round round : stage.rounds) {
      assertThat(round.directory.resolve("target")).isEmptyDirectory();
    }
  }

  static int descriptors(ProcessHandle process) throws IOException {
    try (Stream<Path> open = Files.list(Path.of("/proc/" + process.pid() + "/fd"))) {
      return (int) open.count();
    }
  }

  private static Path queueOf(Stage stage, Round round) {
    String prefix = "q-" + round.job.process().children().findFirst().orElseThrow().pid() + "-";
    Path queues = stage.job.queueDirectory();
    return Stream.of(queues.toFile().list())
        .filter(name -> name.startsWith(prefix))
        .map(queues::resolve)
        .findFirst()
        .orElseThrow();
  }

  private static void tamper(Round round, Path queue) throws IOException {
    Path part = queue.resolve(round.pick("", "control", "lane-0", "lane-0/metadata.cq4t"));
    Path outside = round.directory.resolve("outside");
    if (round.random.nextBoolean()) {
      Files.createFile(outside);
      Files.setAttribute(part, "unix:uid", 65_534);
    } else if (Files.isRegularFile(part) && round.random.nextBoolean()) {
      Files.createLink(outside, part);
    } else {
      Files.createSymbolicLink(part, Files.move(part, outside));
    }
  }

  /** As a user would, with a second try when a writer has added a file meanwhile. */
  private static void delete(Stage stage, String glob) throws Exception {
    stage.run("sh", "-c", "until rm -rf " + glob + "; do :; done");
  }

  private static void limitDescriptors(Stage stage, List<ProcessHandle> processes, int limit)
      throws Exception {
    for (ProcessHandle process : processes) {
      String command = "prlimit --pid $0 --nofile=" + limit + ": || ! test -e /proc/$0";
      stage.run("sh", "-c", command, Long.toString(process.pid()));
    }
  }
}
