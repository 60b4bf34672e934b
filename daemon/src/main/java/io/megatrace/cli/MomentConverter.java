package io.megatrace.cli;

import io.megatrace.source.Moment;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads the times of {@code --from} and {@code --to}. */
final class MomentConverter implements ITypeConverter<Moment> {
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
