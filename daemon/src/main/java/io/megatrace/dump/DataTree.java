package io.megatrace.dump;

import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * What a pickle or a JSON file holds, as maps, lists, strings and numbers. A pickle's containers
 * may contain themselves, so none is ever hashed, compared or printed.
 *
 * @param tornIn null if the file is whole; else the last top-level key before its damage, or empty
 */
record DataTree(Map<?, ?> root, String tornIn) {
  /** The value as a map; an empty one if it is something else. */
  static Map<?, ?> map(Object value) {
    return value instanceof Map<?, ?> map ? map : Map.of();
  }

  /** A list or a tuple; an empty list if it is something else. */
  static List<?> list(Object value) {
    if (value instanceof List<?> list) {
      return list;
    }
    return value instanceof Object[] tuple ? Arrays.asList(tuple) : List.of();
  }

  /** The value as text; empty if it is something else. */
  static String text(Object value) {
    return value instanceof String text ? text : "";
  }

  /** A number, which JSON dumps write as text in places. */
  static long number(Object value, long otherwise) {
    if (value instanceof Number number) {
      return number.longValue();
    }
    return value instanceof String text && text.matches("-?\\d{1,18}")
        ? Long.parseLong(text)
        : otherwise;
  }
}
