package io.megatrace.view.html;

import io.megatrace.text.Text;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Collection;
import java.util.Locale;

/** The phrases that the report's sections share. */
final class ReportWords {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss 'UTC'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  private ReportWords() {}

  /**
   * For example "rank 2" or "ranks 0-3, 7"; past about {@code width}, a count and the first few.
   */
  static String ranks(Collection<Integer> ranks, int width) {
    String ranges = Text.ranges(ranks);
    if (ranks.size() == 1 || ranges.length() <= width) {
      return Text.ranks(ranks, ranks.size());
    }
    int cut = ranges.lastIndexOf(',', width);
    return Text.count(ranks.size(), "rank")
        + (cut < 0 ? "" : ": " + ranges.substring(0, cut) + ", …");
  }

  static String time(long unixNanos) {
    return TIME.format(Instant.EPOCH.plusNanos(unixNanos));
  }

  static String comm(long id) {
    return id == 0 ? "" : Text.hash(id);
  }

  static String capitalised(String text) {
    return text.isEmpty() ? text : Character.toUpperCase(text.charAt(0)) + text.substring(1);
  }
}
