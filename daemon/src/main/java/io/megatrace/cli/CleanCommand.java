package io.megatrace.cli;

import io.megatrace.service.DaemonClock;
import io.megatrace.text.Text;
import io.megatrace.view.runs.Cleaner;
import io.megatrace.view.runs.RunList;
import io.megatrace.view.runs.RunSummary;
import io.megatrace.view.runs.RunsText;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

/** {@code megatrace clean}. */
@Command(
    name = "clean",
    description = "Delete ended runs, and keep their verdicts for megatrace runs.",
    footer = {
      "",
      "With no option, every ended run is deleted. With both limits, a run goes only",
      "if both allow it. A live run is never deleted.",
      "",
      "Examples:",
      "  megatrace clean --dry-run logs",
      "  megatrace clean --older-than 14d --keep 20 logs"
    })
final class CleanCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(
      names = "--older-than",
      paramLabel = "TIME",
      converter = Age.class,
      description = "Only runs that ended at least this long ago, such as 14d.")
  private Duration olderThan = Duration.ZERO;

  @Option(names = "--keep", paramLabel = "N", description = "Keep the newest N ended runs.")
  private int keep;

  @Option(names = "--dry-run", description = "Say what would be deleted, and change nothing.")
  private boolean dryRun;

  @Parameters(paramLabel = "DIR", description = "A log directory, or a folder of several.")
  private Path directory;

  @Override
  public Integer call() throws IOException {
    if (keep < 0) {
      throw new IllegalArgumentException("--keep cannot be negative");
    }
    if (directory.toString().isEmpty()) {
      throw new IllegalArgumentException("DIR is empty. For the current directory, give a dot");
    }
    RunList list;
    try (ProgressLine progress = ProgressLine.on(spec.commandLine().getErr(), "Reading")) {
      list = RunList.of(directory, DaemonClock.SYSTEM.unixNanos(), !dryRun, progress);
    }
    list.notes().forEach(this::note);
    Cleaner cleaner = new Cleaner(list, this::note);
    List<RunSummary> chosen = cleaner.choose(olderThan, keep);
    PrintWriter out = spec.commandLine().getOut();
    boolean complete = true;
    if (chosen.isEmpty()) {
      out.println("Nothing to delete.");
    } else if (dryRun) {
      chosen.forEach(run -> out.println("Would delete " + RunsText.describe(list, run)));
    } else {
      complete =
          cleaner.delete(chosen, run -> out.println("Deleted " + RunsText.describe(list, run)));
    }
    out.flush();
    return complete ? 0 : Errors.STATUS;
  }

  private void note(String text) {
    spec.commandLine().getErr().println("megatrace: " + Text.printable(text));
  }

  /** Elsewhere a bare number is seconds. Here it is as likely to mean days, as it does to find. */
  static final class Age implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      Duration age = new DurationConverter().convert(text);
      if (!age.isZero() && Character.isDigit(text.charAt(text.length() - 1))) {
        throw new TypeConversionException("'" + text + "' needs a unit, as in " + text + "d");
      }
      return age;
    }
  }
}
