package io.megatrace.text;

import java.util.Collection;
import java.util.Locale;
import java.util.StringJoiner;

/** Words and numbers as people read them. */
public final class Text {
  /** Where a note or a line of its own cuts a list of ranks. */
  public static final int MOST_RANGES = 16;

  private static final String[] BYTE_UNITS = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  private static final long SECOND = 1_000_000_000L;

  private Text() {}

  /**
   * The text, safe on one line of a terminal. Whatever could move the cursor, break the line,
   * reorder it or hide in it is shown as an escape such as {@code \n} or {@code \x1b}.
   */
  public static String printable(String text) {
    int safe = 0;
    while (safe < text.length() && text.charAt(safe) >= ' ' && text.charAt(safe) <= '~') {
      safe++;
    }
    if (safe == text.length()) {
      return text;
    }
    StringBuilder out = new StringBuilder(text.length() + 8);
    text.codePoints().forEach(c -> appendPrintable(out, c));
    return out.toString();
  }

  private static void appendPrintable(StringBuilder out, int c) {
    switch (Character.getType(c)) {
      case Character.CONTROL,
          Character.FORMAT,
          Character.SURROGATE,
          Character.LINE_SEPARATOR,
          Character.PARAGRAPH_SEPARATOR ->
          out.append(escape(c));
      default -> out.appendCodePoint(c);
    }
  }

  private static String escape(int c) {
    return switch (c) {
      case '\n' -> "\\n";
      case '\r' -> "\\r";
      case '\t' -> "\\t";
      default -> String.format(c < 0x100 ? "\\x%02x" : c < 0x10000 ? "\\u%04x" : "\\U%08x", c);
    };
  }

  /** The numbers in order, with runs of three or more folded: {@code 0-3, 7, 8}. */
  public static String ranges(Collection<Integer> numbers) {
    return ranges(numbers, Integer.MAX_VALUE);
  }

  /** As {@link #ranges(Collection)}, cut after {@code limit} items: {@code 0-3, 7 and 90 more}. */
  public static String ranges(Collection<Integer> numbers, int limit) {
    int[] sorted = numbers.stream().mapToInt(Integer::intValue).sorted().distinct().toArray();
    StringJoiner out = new StringJoiner(", ");
    int at = 0;
    for (int items = 0; at < sorted.length && items < limit; items++) {
      int last = at;
      while (last + 1 < sorted.length && sorted[last + 1] == sorted[last] + 1) {
        last++;
      }
      boolean run = last - at >= 2;
      out.add(run ? sorted[at] + "-" + sorted[last] : Integer.toString(sorted[at]));
      at = run ? last + 1 : at + 1;
    }
    return at == sorted.length ? out.toString() : out + " and " + (sorted.length - at) + " more";
  }

  /** For example {@code rank 2} or {@code ranks 0-3, 7}, cut as {@link #ranges} cuts. */
  public static String ranks(Collection<Integer> ranks, int limit) {
    return (ranks.size() == 1 ? "rank " : "ranks ") + ranges(ranks, limit);
  }

  /** About three digits and a unit: {@code 850 ns}, {@code 35.1 ms}, {@code 2 min 5 s}. */
  public static String duration(long nanos) {
    if (nanos < 0) {
      return "-" + duration(-Math.max(nanos, -Long.MAX_VALUE));
    }
    if (nanos < 1000) {
      return nanos + " ns";
    }
    if (nanos < 999_500) {
      return figure(nanos / 1e3) + " us";
    }
    if (nanos < 999_500_000) {
      return figure(nanos / 1e6) + " ms";
    }
    if (nanos < 60 * SECOND) {
      return figure(nanos / 1e9) + " s";
    }
    long seconds = nanos / SECOND;
    if (seconds < 3600) {
      return twoUnits(seconds / 60, " min", seconds % 60, " s");
    }
    if (seconds < 86_400) {
      return twoUnits(seconds / 3600, " h", seconds / 60 % 60, " min");
    }
    return twoUnits(seconds / 86_400, " d", seconds / 3600 % 24, " h");
  }

  /** About three digits and a binary unit: {@code 4 B}, {@code 16 KiB}, {@code 1.5 GiB}. */
  public static String bytes(long count) {
    double value = count;
    int unit = 0;
    while (Math.abs(value) >= 1023.5 && unit < BYTE_UNITS.length - 1) {
      value /= 1024;
      unit++;
    }
    return figure(value) + " " + BYTE_UNITS[unit];
  }

  /** The count and its noun, which takes an s unless there is one: {@code 1,200 records}. */
  public static String count(long count, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  /** Three significant digits at most two of which are decimals, less trailing zeros. */
  public static String figure(double value) {
    double size = Math.abs(value);
    String text =
        String.format(Locale.ROOT, size >= 100 ? "%.0f" : size >= 10 ? "%.1f" : "%.2f", value);
    return text.indexOf('.') < 0 ? text : text.replaceFirst("\\.?0*$", "");
  }

  /** A communicator's id as {@code 0x} and sixteen hex digits. */
  public static String hash(long id) {
    String digits = Long.toHexString(id);
    return "0x" + "0".repeat(16 - digits.length()) + digits;
  }

  private static String twoUnits(long large, String largeUnit, long small, String smallUnit) {
    return large + largeUnit + (small == 0 ? "" : " " + small + smallUnit);
  }
}
