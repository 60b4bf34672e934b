package io.megatrace.cli;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.job.Job;
import io.megatrace.service.DaemonClock;
import io.megatrace.source.Sources;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.text.Text;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code megatrace tail}. */
@Command(
    name = "tail",
    description = "Print the ranks' logs, merged by time.",
    footer = {
      "",
      "Lost and trimmed lines are reported on standard error.",
      "",
      "Examples:",
      "  megatrace tail -f -n 20 logs",
      "  megatrace tail --ranks 0-3,7 logs/runs/4711"
    })
final class TailCommand implements Callable<Integer> {
  private static final long POLL_MILLIS = 100;
  private static final int POLLS_PER_SURVEY = 5;

  @Spec private CommandSpec spec;

  @Option(
      names = {"-f", "--follow"},
      description = "Go on with new lines, new ranks and a log directory's next run.")
  private boolean follow;

  @Mixin private PartOptions part;

  @Option(
      names = {"-n", "--lines"},
      paramLabel = "N",
      description = "Begin with only the last N lines. Default: all.")
  private Integer lines;

  @Parameters(
      paramLabel = "DIR",
      description = "A log directory, meaning its newest run, or one run's folder.")
  private Path directory;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (lines != null && (lines < 0 || lines > Tail.MAX_LAST)) {
      throw new IllegalArgumentException("--lines must be from 0 to " + Tail.MAX_LAST);
    }
    if (follow && part.get().timed()) {
      throw new IllegalArgumentException("--from and --to cannot go with --follow");
    }
    OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16);
    try {
      if (follow) {
        follow(out);
      } else {
        print(out);
      }
    } catch (IOException failure) {
      // A pager or head that has had enough is no failure.
      if (!"Broken pipe".equals(failure.getMessage())) {
        throw failure;
      }
    }
    return 0;
  }

  private void print(OutputStream out) throws IOException {
    if (!Files.exists(directory)) {
      throw new NoSuchFileException(directory.toString());
    }
    Path run = newestRun().orElseThrow(() -> new IOException(directory + " holds no rank logs"));
    Set<Integer> present = RunLayout.ranksWithLines(run);
    List<Integer> absent =
        part.ranks().single().stream().filter(rank -> !present.contains(rank)).toList();
    if (!absent.isEmpty()) {
      throw new IOException(
          run
              + " has no log of rank "
              + Text.ranges(absent)
              + "; it has ranks "
              + Text.ranges(present));
    }
    Tail tail = new Tail(run, part.ranks(), out, this::note);
    if (part.get().timed()) {
      tail.keepTo(part.get().in(Job.of(Sources.states(run).nodes(), Thresholds.DEFAULT)));
    }
    tail.begin(Optional.ofNullable(lines));
    tail.finish();
  }

  private void follow(OutputStream out) throws IOException, InterruptedException {
    Optional<Path> run = newestRun();
    Optional<Integer> last = Optional.ofNullable(lines);
    if (run.isEmpty()) {
      note("waiting for logs in " + directory);
      last = Optional.empty();
    }
    while (true) {
      if (run.isPresent()) {
        run = followRun(run.get(), last, out);
        last = Optional.empty();
        run.ifPresent(next -> note("going on with " + next));
      } else {
        Thread.sleep(POLL_MILLIS);
        run = newestRun();
      }
    }
  }

  /** Follows a run until it is no longer the newest, and returns the one that is. */
  private Optional<Path> followRun(Path run, Optional<Integer> last, OutputStream out)
      throws IOException, InterruptedException {
    Tail tail = new Tail(run, part.ranks(), out, this::note);
    tail.begin(last);
    Optional<Path> newest = Optional.of(run);
    while (newest.equals(Optional.of(run))) {
      for (int i = 0; i < POLLS_PER_SURVEY; i++) {
        tail.poll(DaemonClock.SYSTEM.unixNanos());
        Thread.sleep(POLL_MILLIS);
      }
      tail.survey();
      newest = newestRun();
    }
    tail.finish();
    return newest;
  }

  /** A folder of rank logs that is no run, such as the original tool's, stands for one. */
  private Optional<Path> newestRun() throws IOException {
    if (Files.exists(directory) && !Files.isDirectory(directory)) {
      throw new NotDirectoryException(directory.toString());
    }
    Optional<Path> run = RunDirectory.find(directory).map(RunDirectory::path);
    return run.isPresent() || RunLayout.ranksWithLog(directory).isEmpty()
        ? run
        : Optional.of(directory);
  }

  private void note(String text) {
    spec.commandLine().getErr().println("megatrace: " + Text.printable(text));
    spec.commandLine().getErr().flush();
  }
}
