package io.megatrace.cli;

import io.megatrace.export.timeline.Timeline;
import io.megatrace.source.JudgedRun;
import io.megatrace.source.Moment;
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
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The options of {@code export} that cut a timeline down. */
final class TimelineOptions {
  @Option(
      names = "--ranks",
      split = ",",
      paramLabel = "RANGE",
      converter = RangeConverter.class,
      description = "chrome: only these ranks, for example 0-3,7.")
  private List<Range> ranks;

  @Option(
      names = "--from",
      paramLabel = "TIME",
      converter = MomentConverter.class,
      description =
          "chrome: begin here. 90s counts from the run's start, -30s back from its end, and"
              + " 2026-03-01T12:00:00Z is a time of day.")
  private Moment from;

  @Option(
      names = "--to",
      paramLabel = "TIME",
      converter = MomentConverter.class,
      description = "chrome: end here.")
  private Moment to;

  @Mixin private ThresholdOptions thresholds;

  record Range(int first, int last) {}

  /** Whether the user gave any of them. */
  boolean given() {
    return ranks != null || from != null || to != null;
  }

  /** Writes the chosen part of a run, and returns the command's status. */
  int export(Path directory, Path output, PrintWriter err) throws IOException {
    Consumer<String> say = message -> err.println("megatrace: " + Text.printable(message));
    JudgedRun run;
    try (ProgressLine progress = ProgressLine.on(err, "Reading")) {
      run = JudgedRun.read(directory, thresholds.get(), progress);
    }
    Timeline timeline = new Timeline(run, this::chosen, from, to);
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

  private boolean chosen(int rank) {
    return ranks == null || ranks.stream().anyMatch(r -> r.first() <= rank && rank <= r.last());
  }

  /** Reads {@code 7} or {@code 0-3}. */
  static final class RangeConverter implements ITypeConverter<Range> {
    private static final Pattern FORM = Pattern.compile("([0-9]{1,9})(?:-([0-9]{1,9}))?");

    @Override
    public Range convert(String text) {
      Matcher form = FORM.matcher(text.strip());
      if (form.matches()) {
        int first = Integer.parseInt(form.group(1));
        int last = form.group(2) == null ? first : Integer.parseInt(form.group(2));
        if (first <= last) {
          return new Range(first, last);
        }
      }
      throw new TypeConversionException("'" + text + "' is not a rank or a range such as 0-3");
    }
  }
}
