package io.megatrace.cli;

import io.megatrace.export.timeline.Timeline;
import io.megatrace.source.JudgedRun;
import io.megatrace.source.RunPart;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import picocli.CommandLine.Mixin;

/** The options of {@code export} that only a timeline has. */
final class TimelineOptions {
  @Mixin private ThresholdOptions thresholds;

  /** Writes the chosen part of a run, and returns the command's status. */
  int export(Path directory, RunPart part, Path output, PrintWriter err) throws IOException {
    Consumer<String> say = message -> err.println("megatrace: " + Text.printable(message));
    JudgedRun run;
    try (ProgressLine progress = ProgressLine.on(err, "Reading")) {
      run = JudgedRun.read(directory, thresholds.get(), progress);
    }
    Timeline timeline = new Timeline(run, part);
    Path folder = output.toAbsolutePath().getParent();
    if (Files.notExists(folder)) {
      Files.createDirectories(folder);
    }
    List<String> problems = new ArrayList<>();
    Timeline.Written written;
    try (OutputStream out = Files.newOutputStream(output);
        ProgressLine progress = ProgressLine.on(err, "Writing")) {
      // Beside the output there is room for a large sort, which a /tmp in memory may lack.
      boolean beside =
          Files.isRegularFile(output, LinkOption.NOFOLLOW_LINKS) && Files.isWritable(folder);
      Path scratch = beside ? folder : Path.of(System.getProperty("java.io.tmpdir"));
      written = timeline.write(out, scratch, problems::add, progress);
    }
    problems.forEach(say);
    say.accept("wrote " + output + ", " + Text.bytes(written.bytes()) + "; open it in Perfetto");
    written.warning().ifPresent(warning -> say.accept("warning: " + warning));
    return 0;
  }
}
