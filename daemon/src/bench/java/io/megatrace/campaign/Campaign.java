package io.megatrace.campaign;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The long fault campaign. */
@Command(
    name = "scripts/campaign",
    mixinStandardHelpOptions = true,
    showDefaultValues = true,
    description = "Runs jobs under faults and checks their logs against the calls they made.")
public final class Campaign implements Callable<Integer> {
  private static final int STAGES_A_TABLE = 10;

  @Option(names = "--rounds", description = "How many jobs to run.")
  private int rounds = 1000;

  @Option(names = "--seed", description = "The first stage's seed; each next stage adds 1.")
  private long seed = 1;

  @Option(names = "--together", description = "Rounds in a stage, which share a daemon.")
  private int together = 5;

  @Option(names = "--parallel", description = "Stages at a time.")
  private int parallel = 2;

  @Option(names = "--kinds", split = ",", description = "Only these: ${COMPLETION-CANDIDATES}.")
  private List<RoundKind> kinds = new ArrayList<>();

  private final Map<RoundKind, Score> scores = new EnumMap<>(RoundKind.class);
  private int stages;

  /** Exits with 1 if a round failed. */
  public static void main(String[] arguments) {
    System.exit(new CommandLine(new Campaign()).execute(arguments));
  }

  @Override
  public Integer call() throws Exception {
    if (rounds < 1 || together < 1 || parallel < 1) {
      System.err.println("--rounds, --together and --parallel must be at least 1");
      return 2;
    }
    List<RoundKind> deck = deck();
    ExecutorService pool = Executors.newFixedThreadPool(parallel);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> cut(pool)));
    List<Future<?>> played = new ArrayList<>();
    for (int left = rounds; left > 0; left -= together) {
      long own = seed + played.size();
      int size = Math.min(left, together);
      played.add(pool.submit(() -> play(deck.get(Math.floorMod(own, deck.size())), own, size)));
    }
    for (Future<?> stage : played) {
      stage.get();
    }
    return printTable().failures() == 0 ? 0 : 1;
  }

  @Command(name = "ranks", description = "Runs one job of 64 ranks instead.")
  void ranks() throws Exception {
    Path directory = Files.createTempDirectory("megatrace-campaign-");
    Endurance.manyRanks(directory);
    delete(directory);
  }

  @Command(name = "calls", description = "Runs one job of 100 million calls instead.")
  void calls() throws Exception {
    Path directory = Files.createTempDirectory("megatrace-campaign-");
    Endurance.manyCalls(directory, 100_000_000);
    delete(directory);
  }

  /** An interrupted stage ends its processes. */
  private static void cut(ExecutorService pool) {
    pool.shutdownNow();
    try {
      pool.awaitTermination(1, TimeUnit.MINUTES);
    } catch (InterruptedException again) {
      Thread.currentThread().interrupt();
    }
  }

  private static void delete(Path directory) throws IOException, InterruptedException {
    new ProcessBuilder("rm", "-rf", directory.toString()).inheritIO().start().waitFor();
  }

  private List<RoundKind> deck() {
    List<RoundKind> deck = new ArrayList<>(kinds);
    int heaviest = Arrays.stream(RoundKind.values()).mapToInt(kind -> kind.weight).max().orElse(0);
    for (int pass = 0; kinds.isEmpty() && pass < heaviest; pass++) {
      for (RoundKind kind : RoundKind.values()) {
        if (kind.weight > pass) {
          deck.add(kind);
        }
      }
    }
    return deck;
  }

  private Void play(RoundKind kind, long own, int size) throws IOException, InterruptedException {
    Path directory = Files.createTempDirectory("megatrace-campaign-" + own + "-");
    long started = System.nanoTime();
    Outcome outcome = Outcome.of(kind, own, size, directory);
    if (outcome.failures().isEmpty()) {
      delete(directory);
    }
    synchronized (this) {
      scores.merge(kind, outcome.score(), Score::plus);
      System.err.printf(
          "seed %d, %s: %s in %.1f s%n",
          own,
          kind,
          outcome.failures().isEmpty() ? "passed" : "FAILED, kept in " + directory,
          (System.nanoTime() - started) / 1e9);
      outcome.failures().forEach(failure -> System.err.println("  " + failure));
      if (++stages % STAGES_A_TABLE == 0 && (long) stages * together < rounds) {
        printTable();
      }
    }
    return null;
  }

  private synchronized Score printTable() {
    Score total = scores.values().stream().reduce(Score.NONE, Score::plus);
    System.out.println(Score.HEADER);
    scores.forEach((kind, score) -> System.out.println(score.row("`" + kind + "`")));
    System.out.println(total.row("**All**") + "\n");
    return total;
  }
}
