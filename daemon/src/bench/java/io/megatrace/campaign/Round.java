package io.megatrace.campaign;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.megatrace.it.TracedJob;
import io.megatrace.source.Sources;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * One job with settings drawn from its seed. It runs in phases, each of which waits for a gate and
 * ends in a checked all-reduce. Every call of a process has an element count of its own.
 */
final class Round {
  static final int PHASES = 5;

  /** Calls of this element count and above are behind work that the GPU never ends. */
  static final int NEVER_RUN = 900_000_000;

  private static final int STEPS = 25;
  private static final int MARKER = 1000;

  /** What a round's settings and faults excuse. */
  enum Excuse {
    /** Calls may be counted as lost. */
    LOSS,
    /** Old lines and history may be gone. */
    REMOVAL,
    /** The newest call need not be logged, since the queue was deleted or threads race for it. */
    NEWEST,
    /** The job is killed. */
    DEATH,
    /** Some process runs no exit handler, although the job succeeds. */
    EXEC,
    /** The daemon must read nothing of its queue. */
    REFUSED,
    /** It has no queue, and must say how many calls it did not record. */
    UNTRACED
  }

  final SplittableRandom random;
  final Path directory;
  final Ledger ledger;
  final Map<String, String> variables = new TreeMap<>();
  final Set<Excuse> excuses = EnumSet.noneOf(Excuse.class);
  TracedJob.Door door;
  Path logs;
  int ranks;

  /** The most calls in one of a phase's bursts. */
  int burst;

  /** Statements that run in the middle phase, and after the last. */
  String middle = "";

  String ending = "";
  int status;

  /** What starts the ranks, and takes the scripted job's options. */
  String launcher = TracedJob.SIM.resolve("megatrace-sim-job").toString();

  TracedJob.Started job;

  Round(Path directory, SplittableRandom random) throws IOException {
    this.directory = Files.createDirectories(directory);
    this.random = random;
    ledger = new Ledger(directory.resolve("ledger"));
    logs = directory.resolve("logs");
    ranks = pick(1, 1, 2);
    burst = pick(5, 20, 60);
    variables.put("NCCL_SIM_BANDWIDTH", "0");
    variables.put("NCCL_MEGATRACE_SENSTIME", pick("10", "40", "200", "1000"));
    variables.put("MEGATRACE_LOG_LAYOUT", pick("plain", "prefixed"));
    variables.put("MEGATRACE_DETAIL", pick("calls", "progress", "progress", "gpu"));
    door =
        pick(
            TracedJob.Door.PRELOAD,
            TracedJob.Door.PLUGIN,
            TracedJob.Door.BOTH,
            TracedJob.Door.BOTH);
    if (door == TracedJob.Door.PLUGIN) {
      usePluginAlone();
    }
    if (random.nextBoolean()) {
      variables.put("MEGATRACE_RING_SIZE", pick("256K", "1M", "4M"));
      excuses.add(Excuse.LOSS);
    }
    if (random.nextInt(3) == 0) {
      // The smallest limit with the plugin's events costs a checkpoint every few calls.
      variables.put(
          "MEGATRACE_LOG_LIMIT",
          door == TracedJob.Door.PRELOAD ? pick("64K", "256K") : pick("256K", "1M"));
      excuses.add(Excuse.REMOVAL);
    }
  }

  /** NCCL tells its plugin nothing of a collective of one rank, so this takes two. */
  void usePluginAlone() {
    door = TracedJob.Door.PLUGIN;
    ranks = 2;
    variables.put("NCCL_SIM_PROFILER_VERSION", Integer.toString(random.nextInt(2, 7)));
  }

  /** The plugin alone makes marks from interface 5, which tells it the stream. */
  void useMarks() {
    variables.put("MEGATRACE_DETAIL", "progress");
    variables.put("NCCL_SIM_PROFILER_VERSION", pick("5", "6"));
  }

  /** One rank, or two for the plugin alone. */
  void useFewestRanks() {
    ranks = door == TracedJob.Door.PLUGIN ? 2 : 1;
  }

  /** For a script that needs just one rank, whose calls only the preload sees. */
  void useOneRank() {
    ranks = 1;
    door = door == TracedJob.Door.PLUGIN ? TracedJob.Door.BOTH : door;
  }

  <T> T pick(T first, T second) {
    return random.nextBoolean() ? first : second;
  }

  <T> T pick(T first, T second, T third) {
    return random.nextInt(3) == 0 ? first : pick(second, third);
  }

  <T> T pick(T first, T second, T third, T fourth) {
    return random.nextInt(4) == 0 ? first : pick(second, third, fourth);
  }

  boolean excused(Excuse excuse) {
    return excuses.contains(excuse);
  }

  /** The scripted job with this round's ledger, less its script. */
  String program() {
    return launcher + " --ledger " + ledger.file();
  }

  /** The round's own job, with a further preload unless that is empty. */
  List<String> command(String shim) {
    return command(shim, script());
  }

  /** Another job with the same settings, log directory and ledger. */
  List<String> command(String shim, String script) {
    String preload =
        door == TracedJob.Door.PLUGIN ? shim : (shim + " " + TracedJob.LIBRARY).strip();
    List<String> command = new ArrayList<>(List.of("env", "LD_PRELOAD=" + preload));
    if (door != TracedJob.Door.BOTH) {
      command.add(
          "NCCL_PROFILER_PLUGIN=" + (door == TracedJob.Door.PLUGIN ? TracedJob.LIBRARY : "none"));
    }
    variables.forEach((name, value) -> command.add(name + "=" + value));
    command.addAll(List.of("NCCL_MEGATRACE_LOG_PATH=" + logs, "TMPDIR=" + directory));
    command.addAll(List.of(program().split(" ")));
    command.addAll(List.of("-n", Integer.toString(ranks), script));
    return command;
  }

  /** Lets a phase begin; the one after the last is the ending. */
  void open(int phase) throws IOException {
    Files.writeString(gate(phase), "");
  }

  /** Whether every rank is past a phase, or will never be. */
  boolean passed(int phase) {
    return !job.process().isAlive() || said("count=" + (MARKER + phase) + " is ") >= ranks;
  }

  long said(String text) {
    return job.out().lines().filter(line -> line.contains(text)).count();
  }

  /** Whether rank 0's log, as seen at this path, has the last call of a phase. */
  boolean logged(int phase, Path seenLogs) throws IOException {
    try {
      String log = Files.readString(seenLogs.resolve("rank_0.log"), ISO_8859_1);
      return log.contains("Data " + (MARKER + phase) + " ")
          || log.contains("Data " + (MARKER + phase) + "]");
    } catch (NoSuchFileException notYet) {
      return false;
    }
  }

  /** The ranks' states as they are saved now, by rank. */
  List<RankState> states() throws IOException {
    return Sources.states(logs).nodes().stream()
        .flatMap(node -> node.ranks().stream())
        .map(NodeState.Rank::state)
        .toList();
  }

  /** The launcher and its ranks. */
  List<ProcessHandle> processes() {
    return Stream.concat(Stream.of(job.process().toHandle()), job.process().descendants()).toList();
  }

  private Path gate(int phase) {
    return directory.resolve("gate-" + phase);
  }

  private String script() {
    StringBuilder script = new StringBuilder();
    for (int phase = 0; phase < PHASES; phase++) {
      script.append(
          "await %s; loop %d { burst %d first=%d+i*100; sleep 10ms }; %s\n"
              .formatted(
                  gate(phase),
                  STEPS,
                  random.nextInt(burst / 2, burst) + 1,
                  (phase + 1) * 10_000,
                  phase == PHASES / 2 ? middle : ""));
      script.append("allreduce %d check=1; sync\n".formatted(MARKER + phase));
    }
    return script + "await " + gate(PHASES) + "; " + ending;
  }
}
