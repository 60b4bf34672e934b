package io.megatrace.cli;

import java.util.List;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The option by which every verb chooses ranks. */
final class RankOptions implements IntPredicate {
  @Option(
      names = {"--ranks", "--rank"},
      split = ",",
      paramLabel = "RANGE",
      converter = RangeConverter.class,
      description = "Only these ranks, for example 0-3,7.")
  private List<Range> ranges;

  record Range(int first, int last) {}

  boolean given() {
    return ranges != null;
  }

  /** The ranks that were named singly, and not as part of a range. */
  List<Integer> single() {
    return given()
        ? ranges.stream().filter(r -> r.first == r.last).map(Range::first).toList()
        : List.of();
  }

  @Override
  public boolean test(int rank) {
    return !given() || ranges.stream().anyMatch(r -> r.first <= rank && rank <= r.last);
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
