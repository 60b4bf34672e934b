package io.megatrace.cli;

import io.megatrace.report.JudgedRun;
import io.megatrace.report.timeline.Moment;
import io.megatrace.report.timeline.Timeline;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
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

  record Range(int first, int last) {}

  /** Whether the user gave any of them. */
  boolean given() {
    return ranks != null || from != null || to != null;
  }

  /** Writes the chosen part of a run, and tells {@code warnings} what the user should know. */
  void write(JudgedRun run, Path output, Consumer<String> problems, Consumer<String> warnings, DoubleConsumer progress)
      throws IOException {
    Timeline timeline = new Timeline(run, this::chosen, from, to);
    // Beside the output there is room for it, which a /tmp in memory may lack.
    boolean device = Files.exists(output) && !Files.isRegularFile(output) || output.startsWith("/dev");
    Path scratch =
        device ? Path.of(System.getProperty("java.io.tmpdir")) : output.toAbsolutePath().getParent();
    try (OutputStream out = Files.newOutputStream(output)) {
      timeline.write(out, scratch, problems, progress).warning().ifPresent(warnings);
    }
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

  /** Reads {@code 90s}, {@code -30s} or {@code 2026-03-01T12:00:00Z}. */
  static final class MomentConverter implements ITypeConverter<Moment> {
    @Override
    public Moment convert(String text) {
      try {
        if (text.contains("T")) {
          return Moment.at(OffsetDateTime.parse(text).toInstant());
        }
        return text.startsWith("-")
            ? Moment.beforeEnd(new DurationConverter().convert(text.substring(1)))
            : Moment.afterStart(new DurationConverter().convert(text));
      } catch (DateTimeParseException | ArithmeticException | TypeConversionException e) {
        throw new TypeConversionException(
            "'" + text + "' is not a time such as 90s, -30s or 2026-03-01T12:00:00Z");
      }
    }
  }
}
