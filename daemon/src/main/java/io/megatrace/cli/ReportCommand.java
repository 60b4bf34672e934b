package io.megatrace.cli;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.report.JudgedRun;
import io.megatrace.report.html.Report;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code megatrace report}. */
@Command(
    name = "report",
    description = "Writes the verdict and its evidence as one HTML file that works offline.",
    footer = {"", "Example:", "  megatrace report -o incident.html logs"})
final class ReportCommand implements Callable<Integer> {
  @Option(
      names = {"-o", "--output"},
      required = true,
      paramLabel = "FILE",
      description = "The file to write.")
  private Path output;

  @Parameters(paramLabel = "DIR", description = "A log directory, or one run's folder.")
  private Path directory;

  @Override
  public Integer call() throws IOException {
    JudgedRun run = JudgedRun.read(directory, Thresholds.DEFAULT, share -> {});
    Files.writeString(output, Report.render(run, share -> {}));
    return 0;
  }
}
