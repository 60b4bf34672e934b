package io.megatrace.cli;

import io.megatrace.source.JudgedRun;
import io.megatrace.source.RunPart;
import io.megatrace.source.Sources;
import io.megatrace.source.StoredRun;
import io.megatrace.text.Text;
import io.megatrace.view.html.Report;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code megatrace report}. */
@Command(
    name = "report",
    description = "Write the verdict and its evidence as one HTML file that works offline.",
    footer = {"", "Example:", "  megatrace report -o incident.html logs"})
final class ReportCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(
      names = {"-o", "--output"},
      required = true,
      paramLabel = "FILE",
      description = "The file to write.")
  private Path output;

  @Mixin private PartOptions part;

  @Mixin private ThresholdOptions thresholds;

  @Mixin private LogsParameter logs;

  @Override
  public Integer call() throws IOException, InterruptedException {
    PrintWriter err = spec.commandLine().getErr();
    String page;
    try (ProgressLine progress = ProgressLine.on(err, "Reading")) {
      RunPart chosen = part.get();
      Unwritten unwritten = new Unwritten(logs.get());
      StoredRun stored =
          unwritten.open(
              () ->
                  Sources.open(logs.get(), thresholds.get(), share -> progress.accept(share / 2)));
      JudgedRun judged = JudgedRun.of(stored, chosen, thresholds.get());
      JudgedRun run = judged.with(unwritten.qualify(stored, judged.verdict()));
      page = Report.render(run, share -> progress.accept((1 + share) / 2));
    }
    Path file = Files.isDirectory(output) ? output.resolve("report.html") : output.toAbsolutePath();
    if (Files.notExists(file.getParent())) {
      Files.createDirectories(file.getParent());
    }
    Files.writeString(file, page);
    err.println("megatrace: wrote " + Text.printable(file.toString()));
    return 0;
  }
}
