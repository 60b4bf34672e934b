package io.megatrace.dump;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/**
 * What a pickle or a JSON file holds, as {@link Dict}s, lists, strings and numbers. A pickle's
 * containers may contain themselves, so none is ever hashed, compared or printed.
 *
 * @param tornIn null if the file is whole; else the last top-level key before its damage, or empty
 */
record DataTree(Dict root, String tornIn) {
  /** Larger numbers are nonsense, and sums of these cannot overflow. */
  private static final long MAX_NUMBER = Long.MAX_VALUE / 2;

  private static final Pattern DIGITS = Pattern.compile("\\d{1,19}");

  /** A list or a tuple; an empty list if it is something else. */
  static List<?> list(Object value) {
    if (value instanceof ArrayList<?> list) {
      return list;
    }
    return value instanceof Object[] tuple ? Arrays.asList(tuple) : List.of();
  }

  /** The value as text; empty if it is something else. */
  static String text(Object value) {
    return value instanceof String text ? text : "";
  }

  /** A number, which JSON dumps write as text in places; 0 if it is negative or something else. */
  static long number(Object value) {
    if (value instanceof Number number) {
      return bounded(number.longValue());
    }
    return value instanceof String text && DIGITS.matcher(text).matches()
        ? bounded(Long.parseUnsignedLong(text))
        : 0;
  }

  private static long bounded(long number) {
    return Math.max(0, Math.min(MAX_NUMBER, number));
  }
}
