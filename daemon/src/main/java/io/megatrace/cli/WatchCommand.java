package io.megatrace.cli;

import io.megatrace.metrics.ListenAddress;
import io.megatrace.metrics.WatchMetrics;
import io.megatrace.store.file.Failures;
import io.megatrace.text.PathNames;
import io.megatrace.text.Text;
import io.megatrace.watch.ActedHangs;
import io.megatrace.watch.ActionRunner;
import io.megatrace.watch.DirectorySource;
import io.megatrace.watch.Notice;
import io.megatrace.watch.NoticeFormat;
import io.megatrace.watch.StateSource;
import io.megatrace.watch.Warnings;
import io.megatrace.watch.Watcher;
import io.megatrace.watch.kafka.KafkaSource;
import java.io.Closeable;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code megatrace watch}. */
@Command(
    name = "watch",
    description = "Follow running jobs, and print each finding when it appears and when it clears.",
    footer = {
      "%nExamples:",
      "  megatrace watch logs",
      "  megatrace watch --act-after 2m --exec 'scancel $$SLURM_JOB_ID' logs/$$SLURM_JOB_ID",
      "  megatrace watch --json --metrics 9465 --kafka broker1:9092,broker2:9092"
    })
final class WatchCommand implements Callable<Integer> {
  private static final Duration PAUSE = Duration.ofMillis(200);
  private static final int HUNG = 1;

  @Spec private CommandSpec spec;

  @Parameters(
      paramLabel = "DIR",
      arity = "0..1",
      description = "A log directory, which need not exist yet, or one run's folder.")
  private Path directory;

  @Option(
      names = "--kafka",
      paramLabel = "SERVERS",
      description = "Follow every job that publishes to these brokers, instead of a directory.")
  private String servers;

  @Mixin private KafkaOptions kafka;

  @Option(names = "--json", description = "Print one JSON object a line.")
  private boolean json;

  @Mixin private ThresholdOptions thresholds;

  @Option(
      names = "--act-after",
      paramLabel = "TIME",
      description = "How long a hang must have lasted for --exec and --exit. Default: 5m.")
  private Duration actAfter = Duration.ofMinutes(5);

  @Option(
      names = "--exec",
      paramLabel = "COMMAND",
      description = "Run this shell line once for each such hang, with the JSON on its input.")
  private String command;

  @Option(names = "--exit", description = "Exit with status 1 at the first such hang.")
  private boolean exit;

  @Option(
      names = "--metrics",
      paramLabel = "[HOST:]PORT",
      description = "Serve /metrics and /-/healthy, on loopback unless HOST is given.")
  private String metrics;

  private ActionRunner actions;
  private boolean exitDue;

  @Override
  public Integer call() throws IOException, InterruptedException {
    actions =
        command == null ? null : new ActionRunner(command, ActionRunner.TIME_LIMIT, this::warn);
    var policy = new Watcher.Policy(thresholds.get(), actAfter);
    try (StateSource feed = openFeed()) {
      Watcher watcher = new Watcher(feed, policy, Watcher.Clock.SYSTEM, this::tell, this::warn);
      Closeable server =
          metrics == null ? null : new WatchMetrics(ListenAddress.parse(metrics), watcher::status);
      try (server) {
        follow(watcher);
      }
    }
    if (actions != null) {
      actions.finish();
    }
    return HUNG;
  }

  private StateSource openFeed() throws IOException {
    if ((directory == null) == (servers == null)) {
      throw new IllegalArgumentException("watch needs either a directory or --kafka SERVERS");
    }
    if (servers != null) {
      return new KafkaSource(kafka.settings(servers), new Warnings(this::warn));
    }
    kafka.requireUnused();
    return new DirectorySource(directory, Watcher.Clock.SYSTEM, new Warnings(this::warn));
  }

  private void follow(Watcher watcher) throws IOException, InterruptedException {
    while (!exitDue) {
      long start = System.nanoTime();
      watcher.step();
      // With nobody reading, a watcher is of use only if it can still act or be scraped.
      if (spec.commandLine().getOut().checkError() && command == null && !exit && metrics == null) {
        throw new IOException("standard output is closed");
      }
      Thread.sleep(Math.max(0, PAUSE.minusNanos(System.nanoTime() - start).toMillis()));
    }
  }

  private void tell(Notice notice) {
    Instant now = Instant.now();
    if (notice.type() != Notice.Type.ACTION) {
      PrintWriter out = spec.commandLine().getOut();
      out.println(json ? NoticeFormat.json(notice, now) : NoticeFormat.text(notice, now));
      out.flush();
    } else if (actions != null || exit) {
      warn(NoticeFormat.text(notice, now));
      exitDue = exit;
      if (actions != null && isNew(notice)) {
        actions.submit(NoticeFormat.json(notice, now));
      }
    }
  }

  /** Whether no earlier watcher of the same source has run the same command for this hang. */
  private boolean isNew(Notice notice) {
    String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
    Path state =
        PathNames.of(System.getenv().getOrDefault("XDG_STATE_HOME", home + "/.local/state"));
    Path folder = state.resolve("megatrace/acted");
    Object source = servers == null ? directory.toAbsolutePath().normalize() : servers;
    try {
      if (new ActedHangs(folder, source + "\0" + command).add(notice)) {
        return true;
      }
      warn("the --exec command has already been run for this hang");
      return false;
    } catch (IOException e) {
      warn("cannot note this hang, so a restart would act on it again: " + Failures.describe(e));
      return true;
    }
  }

  private void warn(String warning) {
    PrintWriter err = spec.commandLine().getErr();
    err.println("megatrace: " + Text.printable(warning));
    err.flush();
  }
}
