package io.megatrace.watch;

import io.megatrace.source.workload.Workloads;
import io.megatrace.store.file.Failures;
import io.megatrace.store.logdir.RunDirectory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/**
 * Follows the runs at or below a directory, which need not exist yet. Each run that is the newest
 * or is being written is followed until it goes quiet, so jobs may share the directory.
 */
public final class DirectorySource implements StateSource {
  private static final Duration SEARCH_EVERY = Duration.ofSeconds(1);

  /** A search of a large tree comes again only after this many times its own length. */
  private static final int SEARCH_REST = 10;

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
  public Collection<? extends FollowedJob> poll() {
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
    boolean search = now - nextSearch >= 0 || jobs.isEmpty();
    jobs.values().stream()
        .filter(job -> search || !job.bystander())
        .forEach(job -> refresh(job, now));
    jobs.values().removeIf(job -> job.replaced() || (quiet(job) && !job.path().equals(newest)));
    if (search) {
      long start = clock.nanos();
      try {
        discover(now);
      } catch (IOException e) {
        trouble = "cannot read " + directory + ": " + Failures.describe(e);
      }
      nextSearch = now + Math.max(SEARCH_EVERY.toNanos(), SEARCH_REST * (clock.nanos() - start));
    }
  }

  private void refresh(DirectoryJob job, long now) {
    try {
      job.refresh(now);
    } catch (UncheckedIOException e) {
      trouble = "cannot read " + job.path() + ": " + Failures.describe(e);
    }
  }

  private void discover(long now) throws IOException {
    List<RunDirectory> runs = RunDirectory.under(directory);
    newest = runs.isEmpty() ? null : runs.get(runs.size() - 1).path();
    long recently = Duration.ofMillis(clock.unixMillis()).minus(JobWatch.RECENT).toNanos();
    for (RunDirectory run : runs) {
      if (run.path().equals(newest) || run.lastWritten() >= recently) {
        follow(run, now).setBystander(false);
      }
    }
    boolean oneRun = directory.equals(newest);
    if (oneRun || !runs.stream().map(RunDirectory::path).allMatch(jobs::containsKey)) {
      OptionalLong lackingSince =
          jobs.values().stream()
              .filter(job -> !job.bystander() && !quiet(job) && !Workloads.closed(job))
              .mapToLong(job -> job.run().started() - Workloads.CLOCK_SKEW)
              .min();
      if (lackingSince.isPresent()) {
        seekRanks(oneRun ? runs.get(0).neighbours() : runs, lackingSince.getAsLong(), now);
      }
    }
  }

  /** Ranks that a run lacks may be in any folder that was written since it began. */
  private void seekRanks(List<RunDirectory> runs, long since, long now) throws IOException {
    for (RunDirectory run : runs) {
      if (!jobs.containsKey(run.path()) && run.lastWritten() >= since) {
        follow(run, now).setBystander(true);
      }
    }
  }

  private DirectoryJob follow(RunDirectory run, long now) throws IOException {
    run.requireReadable();
    if (!jobs.containsKey(run.path())) {
      jobs.put(run.path(), new DirectoryJob(run, now, this::reject));
      refresh(jobs.get(run.path()), now);
    }
    return jobs.get(run.path());
  }

  private boolean quiet(DirectoryJob job) {
    return clock.nanos() - job.changedAt() > FORGET_AFTER.toNanos();
  }

  private void reject(String warning) {
    rejected++;
    warnings.accept(warning);
  }
}
