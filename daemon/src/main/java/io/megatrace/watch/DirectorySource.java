package io.megatrace.watch;

import io.megatrace.store.file.Failures;
import io.megatrace.store.logdir.RunDirectory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Follows a log directory, which need not exist yet, or one run's folder. Each run that is the
 * newest or is being written is followed until it goes quiet, so jobs may share the directory.
 */
public final class DirectorySource implements StateSource {
  private static final Duration SEARCH_EVERY = Duration.ofSeconds(1);

  private final Path directory;
  private final Watcher.Clock clock;
  private final Consumer<String> warnings;
  private final Map<Path, DirectoryJob> jobs = new LinkedHashMap<>();
  private Path newest;
  private long nextRead;
  private long nextSearch;
  private String trouble;
  private long rejected;

  /** Refuses a path that is there and is no directory. */
  public DirectorySource(Path directory, Watcher.Clock clock, Consumer<String> warnings) {
    if (Files.exists(directory) && !Files.isDirectory(directory)) {
      throw new IllegalArgumentException(directory + " is not a directory");
    }
    this.directory = directory;
    this.clock = clock;
    this.warnings = warnings;
    nextRead = clock.nanos();
    nextSearch = nextRead;
  }

  @Override
  public Collection<? extends Job> poll() {
    long start = clock.nanos();
    if (start - nextRead >= 0) {
      read(start);
      // A large run on a file server is read for half of the time at most.
      nextRead = 2 * clock.nanos() - start;
    }
    return jobs.values().stream().filter(job -> job.heartbeat() > 0 && !quiet(job)).toList();
  }

  @Override
  public Optional<String> trouble() {
    return Optional.ofNullable(trouble);
  }

  @Override
  public long rejected() {
    return rejected;
  }

  @Override
  public void close() {
    jobs.clear();
  }

  private void read(long now) {
    trouble = null;
    try {
      if (now - nextSearch >= 0 || jobs.isEmpty()) {
        discover();
        nextSearch = now + SEARCH_EVERY.toNanos();
      }
    } catch (IOException e) {
      trouble = "cannot read " + directory + ": " + Failures.describe(e);
    }
    for (DirectoryJob job : jobs.values()) {
      try {
        job.refresh(now);
      } catch (UncheckedIOException e) {
        trouble = "cannot read " + job.path() + ": " + Failures.describe(e);
      }
    }
    jobs.values().removeIf(job -> job.replaced() || (quiet(job) && !job.path().equals(newest)));
  }

  private void discover() throws IOException {
    Optional<RunDirectory> run = RunDirectory.find(directory);
    newest = run.map(RunDirectory::path).orElse(null);
    run.ifPresent(this::follow);
    RunDirectory.activeSince(directory, clock.unixMillis() - JobWatch.RECENT.toMillis())
        .forEach(this::follow);
  }

  private void follow(RunDirectory run) {
    jobs.computeIfAbsent(run.path(), path -> new DirectoryJob(run, clock.nanos(), this::reject));
  }

  private boolean quiet(DirectoryJob job) {
    return clock.nanos() - job.changedAt() > FORGET_AFTER.toNanos();
  }

  private void reject(String warning) {
    rejected++;
    warnings.accept(warning);
  }
}
