package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import io.megatrace.event.Event;
import io.megatrace.event.Recording;
import io.megatrace.source.Sources;
import io.megatrace.source.States;
import io.megatrace.state.NodeState;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Runs the built library, simulator and daemon as a user would, in a directory of its own. No
 * daemon starts by itself unless MEGATRACE_AUTOSTART is set. Closing it kills all that it started.
 */
public final class TracedJob implements AutoCloseable {
  public static final Path ROOT =
      Path.of(System.getProperty("megatrace.root", "..")).toAbsolutePath().normalize();
  public static final Path HOME = ROOT.resolve("target/megatrace");
  public static final Path LIBRARY = HOME.resolve("lib/libmegatrace.so");
  public static final Path SIM = ROOT.resolve("intercept/target/sim");
  public static final Path TAPES = ROOT.resolve("intercept/sim/tapes");
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  /** The ways into the library. */
  public enum Door {
    PRELOAD,
    PLUGIN,
    BOTH
  }

  /** A program that was started, with its output in files. */
  public record Started(Process process, Path outFile, Path errFile) {
    public String out() {
      return read(outFile);
    }

    public String err() {
      return read(errFile);
    }

    /** Waits for it and returns its exit status. */
    public int status() throws InterruptedException {
      assertThat(process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS)).as("it ends").isTrue();
      return process.exitValue();
    }

    /** Waits for it to exit with 0. */
    public Started succeed() throws InterruptedException {
      assertThat(status()).as(() -> out() + err()).isZero();
      return this;
    }

    /** Waits until a text has appeared so many times on its standard output. */
    public Started awaitOutput(String text, int times) throws Exception {
      // Not by lines: ranks that write a text and its newline apart can share one.
      Pattern wanted = Pattern.compile(text, Pattern.LITERAL);
      await(text, () -> wanted.matcher(out()).results().count() >= times);
      return this;
    }

    /** Sends a signal, such as STOP, to it alone. */
    public void signal(String name) throws IOException, InterruptedException {
      new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start().waitFor();
    }

    /** SIGKILL for it and all below it. */
    public void kill() throws InterruptedException {
      List<ProcessHandle> below = process.descendants().toList();
      process.destroyForcibly();
      below.forEach(ProcessHandle::destroyForcibly);
      process.waitFor();
    }
  }

  private final Path directory;
  private final Map<String, String> environment = new HashMap<>();
  private final List<Started> started = new ArrayList<>();
  private Door door = Door.BOTH;

  /** Works in this directory, which is usually a {@code @TempDir}. */
  public TracedJob(Path directory) throws IOException {
    this.directory = Files.createDirectories(directory);
    env("MEGATRACE_QUEUE_DIR", directory.resolve("queues").toString());
    env("MEGATRACE_AUTOSTART", "0");
  }

  /** Sets a variable for all that starts from now on; null unsets it. */
  public TracedJob env(String name, String value) {
    environment.put(name, value);
    return this;
  }

  public TracedJob door(Door chosen) {
    door = chosen;
    return this;
  }

  public Path directory() {
    return directory;
  }

  public Path logs() {
    return directory.resolve(environment.getOrDefault("NCCL_MEGATRACE_LOG_PATH", "logs"));
  }

  public Path queueDirectory() {
    return Path.of(environment.get("MEGATRACE_QUEUE_DIR"));
  }

  public Path queue(int rank) throws IOException {
    return queues().stream()
        .filter(queue -> queue.getFileName().toString().contains("-r" + rank + "-"))
        .findFirst()
        .orElseThrow();
  }

  /** The queues that exist now. */
  public List<Path> queues() throws IOException {
    if (!Files.isDirectory(queueDirectory())) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(queueDirectory())) {
      return entries
          .filter(path -> path.getFileName().toString().startsWith("q-"))
          .sorted()
          .toList();
    }
  }

  /** Starts the scripted job on this many ranks. */
  public Started sim(int ranks, String script) throws IOException {
    return traced(
        SIM.resolve("megatrace-sim-job").toString(), "-n", Integer.toString(ranks), script);
  }

  /** Starts every rank of a tape. Each prints "end of tape". */
  public Started tape(String name, String... options) throws IOException {
    List<String> command =
        new ArrayList<>(List.of(SIM.resolve("megatrace-tape-player").toString(), "--all"));
    command.addAll(List.of(options));
    command.add(TAPES.resolve(name).toString());
    return traced(command.toArray(String[]::new));
  }

  /** Starts a program with the library, through the chosen door. */
  public Started traced(String... command) throws IOException {
    Map<String, String> doors =
        switch (door) {
          case PRELOAD -> Map.of("LD_PRELOAD", LIBRARY.toString(), "NCCL_PROFILER_PLUGIN", "none");
          case PLUGIN -> Map.of("NCCL_PROFILER_PLUGIN", LIBRARY.toString());
          case BOTH -> Map.of("LD_PRELOAD", LIBRARY.toString());
        };
    return start(doors, List.of(command));
  }

  /** Starts a program without the library. */
  public Started untraced(String... command) throws IOException {
    return start(Map.of(), List.of(command));
  }

  /** Starts a verb of the megatrace command. */
  public Started megatrace(String... arguments) throws IOException {
    return installed("megatrace", arguments);
  }

  /** Starts a daemon. */
  public Started daemon(String... options) throws IOException {
    return installed("megatrace-daemon", options);
  }

  /** Runs a daemon until it has written all that is queued. */
  public Started drain() throws IOException, InterruptedException {
    return daemon("--once").succeed();
  }

  /** The newest run's log of a rank; empty if there is none yet. */
  public List<String> lines(int rank) {
    Path log = logs().resolve("rank_" + rank + ".log");
    return Files.exists(log) ? read(log).lines().toList() : List.of();
  }

  /** The newest run's history of a rank. */
  public List<Event> events(int rank) throws IOException {
    List<Event> events = new ArrayList<>();
    for (Recording.Stream stream : Sources.recording(logs()).streams()) {
      if (stream.info().rank() == rank) {
        stream.replay(events::add, problem -> fail(problem));
      }
    }
    return events;
  }

  /** Those of a rank's events that are of one type. */
  public <T extends Event> List<T> events(int rank, Class<T> type) throws IOException {
    return events(rank).stream().filter(type::isInstance).map(type::cast).toList();
  }

  /** The value after a name in a line of the plain layout, such as {@code opCount}. */
  public static String field(String line, String name) {
    List<String> words = List.of(line.split(" "));
    return words.contains(name) ? words.get(words.indexOf(name) + 1) : "";
  }

  /** Waits for a condition, for longer than a loaded machine needs. */
  public static void await(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.call()) {
      assertThat(System.nanoTime() - deadline).as("waiting for " + what).isNegative();
      Thread.sleep(25);
    }
  }

  /** The ranks, once the daemon has saved a state with all that have a history. */
  static List<NodeState.Rank> savedRanks(Path logs) {
    try {
      States states = Sources.states(logs);
      return states.notes().isEmpty()
          ? states.nodes().stream().flatMap(node -> node.ranks().stream()).toList()
          : List.of();
    } catch (IOException notYet) {
      return List.of();
    }
  }

  /** The daemons that serve this job's queue directory by name, as autostarted ones do. */
  public List<ProcessHandle> autostartedDaemons() {
    String mark = "\0--queue-dir\0" + queueDirectory() + "\0";
    return ProcessHandle.allProcesses()
        .filter(process -> commandLine(process).contains(mark))
        .toList();
  }

  @Override
  public void close() {
    for (Started program : started) {
      List<ProcessHandle> below = program.process().descendants().toList();
      program.process().destroyForcibly().onExit().join();
      below.forEach(ProcessHandle::destroyForcibly);
    }
    for (List<ProcessHandle> left = autostartedDaemons();
        !left.isEmpty();
        left = autostartedDaemons()) {
      left.forEach(ProcessHandle::destroyForcibly);
    }
  }

  private Started installed(String program, String... arguments) throws IOException {
    List<String> command =
        new ArrayList<>(List.of(HOME.resolve("bin").resolve(program).toString()));
    command.addAll(List.of(arguments));
    return start(Map.of(), command);
  }

  private Started start(Map<String, String> doors, List<String> command) throws IOException {
    Path out = Files.createTempFile(directory, "out", ".txt");
    Path err = Files.createTempFile(directory, "err", ".txt");
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(directory.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile());
    Map<String, String> variables = builder.environment();
    variables
        .keySet()
        .removeIf(name -> name.matches("(NCCL|MEGATRACE|SLURM|TORCHELASTIC)_.*|RANK|WORLD_SIZE"));
    variables.putAll(doors);
    environment.forEach((name, value) -> variables.compute(name, (key, old) -> value));
    Started program = new Started(builder.start(), out, err);
    started.add(program);
    return program;
  }

  private static String commandLine(ProcessHandle process) {
    try {
      return Files.readString(
          Path.of("/proc/" + process.pid() + "/cmdline"), StandardCharsets.ISO_8859_1);
    } catch (IOException gone) {
      return "";
    }
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
