package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.it.TracedJob;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** Rounds that run at once and share a queue directory, a daemon, and whatever befalls those. */
final class Stage implements AutoCloseable {
  static final String JAVA_OPTIONS = "-XX:TieredStopAtLevel=1";
  private static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("patience", 120));

  final SplittableRandom random;
  final Path directory;
  final List<Round> rounds = new ArrayList<>();
  final TracedJob job;

  /** The seconds by which the time of day has been off, the present last. */
  final List<Long> clockOffsets = new ArrayList<>(List.of(0L));

  TracedJob.Started daemon;

  /** Whether a daemon that gives up with status 2 is replaced, as a job or systemd would do. */
  boolean supervised;

  private Optional<Disk> disk = Optional.empty();
  private String shim = "";
  private int phase = -1;

  Stage(Path directory, long seed, int size) throws IOException {
    this.directory = directory;
    random = new SplittableRandom(seed);
    job = new TracedJob(directory).env("MEGATRACE_JAVA_OPTS", JAVA_OPTIONS);
    for (int i = 0; i < size; i++) {
      rounds.add(new Round(directory.resolve("round-" + i), random.split()));
    }
  }

  /** All that starts from now on sees this disk. */
  Disk mount(Disk mounted) {
    disk = Optional.of(mounted);
    return mounted;
  }

  /** All that starts from now on, daemons too, has this preload. */
  void preload(Path library) {
    shim = library.toString();
  }

  Path reach(Path path) {
    return disk.map(mounted -> mounted.reach(path)).orElse(path);
  }

  void excuse(Round.Excuse... excuses) {
    rounds.forEach(round -> round.excuses.addAll(List.of(excuses)));
  }

  TracedJob.Started startDaemon() throws IOException {
    String launcher = TracedJob.HOME.resolve("bin/megatrace").toString();
    // The launcher unsets LD_PRELOAD, so for a shim it is run with an unset that does nothing.
    String keepingPreload = "unset() { :; }; export LD_PRELOAD=" + shim + "; . \"$0\"";
    daemon =
        start(
            shim.isEmpty()
                ? List.of(launcher + "-daemon")
                : List.of("bash", "-c", keepingPreload, launcher, "daemon"));
    return daemon;
  }

  void startJobs() throws IOException {
    for (Round round : rounds) {
      List<String> command = round.command(shim);
      Files.write(round.directory.resolve("command"), command);
      round.job = start(command);
    }
  }

  /** Starts a daemon and the jobs, and returns once the first phase is in the logs. */
  void begin() throws Exception {
    startDaemon();
    startJobs();
    nextPhase();
    awaitLogged(rounds);
  }

  /** Whether a phase is left besides the last, which is kept to show that tracing has recovered. */
  boolean hasPhase() {
    return phase < Round.PHASES - 2;
  }

  void nextPhase() throws Exception {
    awaitPhase();
    phase++;
    for (Round round : rounds) {
      round.open(phase);
    }
  }

  void awaitPhase() throws Exception {
    await(
        "the jobs to pass phase " + phase,
        () -> phase < 0 || rounds.stream().allMatch(round -> round.passed(phase)));
  }

  /** Waits until these rounds' logs are up to date, while their jobs still live. */
  void awaitLogged(List<Round> some) throws Exception {
    for (Round round : some) {
      await("phase " + phase + " in " + round.logs, () -> round.logged(phase, reach(round.logs)));
    }
  }

  /** Lets a random part of a phase go by. */
  void moment() throws InterruptedException {
    Thread.sleep(random.nextInt(250), random.nextInt(1_000_000));
  }

  /** Runs the phases that are left, but not the endings. */
  void finishPhases() throws Exception {
    while (phase < Round.PHASES - 1) {
      nextPhase();
    }
    awaitPhase();
  }

  void finishJobs() throws Exception {
    finishPhases();
    for (Round round : rounds) {
      round.open(Round.PHASES);
    }
    for (Round round : rounds) {
      await(round.directory + " to end", () -> !round.job.process().isAlive());
    }
  }

  /** Checks that the daemon has caught up by itself before the jobs end, and then finishes. */
  void recover() throws Exception {
    finishPhases();
    awaitLogged(rounds);
    finish();
  }

  /** Ends the jobs. The daemon that is running must clear every queue away, and stop cleanly. */
  void finish() throws Exception {
    finishJobs();
    awaitDrained();
    if (!supervised) {
      assertThat(daemon.process().isAlive()).as(daemon::err).isTrue();
      daemon.process().destroy();
      daemon.succeed();
    }
  }

  void awaitDrained() throws Exception {
    await("the queues to be drained", () -> queues().isEmpty());
  }

  List<Path> queues() throws IOException {
    Path queues = reach(job.queueDirectory());
    try (Stream<Path> all = Files.exists(queues) ? Files.list(queues) : Stream.empty()) {
      return all.filter(path -> path.getFileName().toString().startsWith("q-")).toList();
    }
  }

  /** Runs a tool on those of the processes that are still there. */
  void signal(String name, List<ProcessHandle> processes) throws Exception {
    StringBuilder command = new StringBuilder("kill -" + name);
    processes.forEach(process -> command.append(' ').append(process.pid()));
    run("sh", "-c", command.toString());
  }

  void run(String... command) throws Exception {
    start(List.of(command)).succeed();
  }

  void await(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.call()) {
      assertThat(System.nanoTime() - deadline).as("waiting for " + what).isNegative();
      if (supervised && !daemon.process().isAlive()) {
        assertThat(daemon.status()).as(daemon::err).isEqualTo(2);
        assertThat(daemon.err()).contains("has stopped");
        startDaemon();
      }
      Thread.sleep(15);
    }
  }

  /** The disk goes first, since a process that waits for a frozen one cannot be killed. */
  @Override
  public void close() throws IOException {
    try {
      if (disk.isPresent()) {
        disk.get().close();
      }
    } finally {
      job.close();
    }
  }

  /** Starts a program that sees the stage's disk. */
  TracedJob.Started start(List<String> command) throws IOException {
    Stream<String> entry = disk.stream().flatMap(mounted -> mounted.entry().stream());
    return job.untraced(Stream.concat(entry, command.stream()).toArray(String[]::new));
  }
}
