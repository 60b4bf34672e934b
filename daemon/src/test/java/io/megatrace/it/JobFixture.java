package io.megatrace.it;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a {@link TracedJob} in a directory of its own. */
abstract class JobFixture {
  static final String SIM_JOB = TracedJob.SIM.resolve("megatrace-sim-job").toString();

  TracedJob job;

  @BeforeEach
  void open(@TempDir Path directory) throws IOException {
    job = new TracedJob(directory);
  }

  @AfterEach
  void close() {
    job.close();
  }

  /** Runs a script to its end and drains its queues. */
  TracedJob.Started complete(int ranks, String script) throws Exception {
    TracedJob.Started started = job.sim(ranks, script).succeed();
    job.drain();
    return started;
  }

  /** Waits for a saved state with so many ranks. A daemon writes their first lines before that. */
  void awaitState(int ranks) throws Exception {
    TracedJob.await("a saved state", () -> TracedJob.savedRanks(job.logs()).size() == ranks);
  }

  /** Some fields of each line of a rank's log, joined by blanks. */
  List<String> logged(int rank, String... names) {
    return job.lines(rank).stream()
        .map(
            line ->
                Stream.of(names)
                    .map(name -> TracedJob.field(line, name))
                    .collect(Collectors.joining(" "))
                    .strip())
        .toList();
  }

  /** The numbers from one to another as text, as a burst's counts are logged. */
  static List<String> numbers(long first, long last) {
    return LongStream.rangeClosed(first, last).mapToObj(Long::toString).toList();
  }
}
