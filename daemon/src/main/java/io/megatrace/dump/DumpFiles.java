package io.megatrace.dump;

import io.megatrace.store.file.Failures;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.DoubleConsumer;

/** Reads a job's files side by side. */
final class DumpFiles {
  /**
   * Each thread holds a whole file's values, so more would cost more memory than they save time.
   */
  private static final int MOST_THREADS = 4;

  private record Outcome(Dump dump, IOException failure) {}

  private DumpFiles() {}

  /** The dumps that can be used, in the order of the files. */
  static List<Dump> read(List<Path> files, LeftOut leftOut, DoubleConsumer progress)
      throws IOException {
    int threads = Math.min(MOST_THREADS, Runtime.getRuntime().availableProcessors());
    ExecutorService readers = Executors.newFixedThreadPool(threads);
    Map<String, String> texts = new ConcurrentHashMap<>();
    try {
      List<CompletableFuture<Outcome>> outcomes =
          files.stream()
              .map(file -> CompletableFuture.supplyAsync(() -> read(file, texts), readers))
              .toList();
      List<Dump> dumps = new ArrayList<>();
      for (int i = 0; i < files.size(); i++) {
        Outcome outcome = outcomes.get(i).join();
        if (outcome.failure() instanceof DumpLimits.Exceeded refusal) {
          throw new IOException(files.get(i) + ": " + refusal.getMessage(), refusal);
        } else if (outcome.failure() != null) {
          leftOut.add(files.get(i), Failures.describe(outcome.failure()));
        } else {
          dumps.add(outcome.dump());
        }
        progress.accept((i + 1.0) / files.size());
      }
      return dumps;
    } finally {
      readers.shutdownNow();
    }
  }

  private static Outcome read(Path file, Map<String, String> texts) {
    try {
      return new Outcome(DumpReader.read(file, texts), null);
    } catch (IOException failure) {
      return new Outcome(null, failure);
    }
  }
}
