package io.megatrace.bench;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.simulate.Accuracy;
import io.megatrace.simulate.JobSpec;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * Precision and recall of the diagnosis on simulated jobs.
 *
 * <p>Arguments, all optional: jobs for each kind, healthy jobs, the first seed, {@code live} or
 * {@code replayed}, the detail, and the kinds to plant, with {@code two} for two hangs at once.
 * Each mistake is printed with the seed that repeats it.
 */
public final class AccuracyBench {
  private AccuracyBench() {}

  /** Runs it. */
  public static void main(String[] args) {
    int faulty = args.length > 0 ? Integer.parseInt(args[0]) : 200;
    int healthy = args.length > 1 ? Integer.parseInt(args[1]) : 1000;
    long first = args.length > 2 ? Long.parseLong(args[2]) : 3_000_000;
    JobSpec.Detail detail =
        JobSpec.Detail.valueOf(args.length > 4 ? args[4].toUpperCase(Locale.ROOT) : "PROGRESS");
    Accuracy accuracy = new Accuracy(detail, args.length > 3 && args[3].equals("replayed"));
    List<String> chosen = Arrays.stream(args).skip(5).toList();
    for (FindingKind kind : JobSpec.FAULTS) {
      for (int i = 0; i < faulty && (chosen.isEmpty() || chosen.contains(kind.label())); i++) {
        accuracy.trial(kind, first + healthy + (long) faulty * kind.ordinal() + i);
      }
    }
    for (int i = 0; i < faulty && (chosen.isEmpty() || chosen.contains("two")); i++) {
      accuracy.trialOfTwo(first + healthy + (long) faulty * JobSpec.FAULTS.size() + i);
    }
    for (int i = 0; i < healthy; i++) {
      accuracy.trial(null, first + i);
    }
    accuracy.mistakes().forEach(System.out::println);
    System.out.print("\n" + accuracy.table());
  }
}
