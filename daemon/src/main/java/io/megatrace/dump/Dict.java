package io.megatrace.dump;

import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;

/**
 * A dictionary of a dump, as its keys and values in turn. A large job has millions, each of which
 * is asked a dozen questions, so building hash tables would take most of the time. Whatever is
 * absent or of another type reads as empty.
 */
final class Dict {
  private static final long MAX_COUNT = 1L << 40;

  /** An entry has about 20. Looking no further bounds the cost of a question. */
  private static final int MOST_FIELDS = 64;

  private static final int LONGEST_KEY = 32;
  private static final Object[] NONE = {};

  static final Dict EMPTY = new Dict();

  private Object[] items = NONE;
  private int size;

  /** The value as a dictionary. */
  static Dict of(Object value) {
    return value instanceof Dict dict ? dict : EMPTY;
  }

  /** The text in the form in which it is found fastest, should it be a key. */
  static String likelyKey(String text) {
    return text.length() <= LONGEST_KEY ? text.intern() : text;
  }

  /** Adds keys and values in turn, and may keep the array. A key without a value is dropped. */
  void putAll(Object[] pairs) {
    if (size == 0) {
      items = pairs;
      size = pairs.length / 2 * 2;
      return;
    }
    for (int i = 0; i + 1 < pairs.length; i += 2) {
      put(pairs[i], pairs[i + 1]);
    }
  }

  void put(Object key, Object value) {
    if (size + 2 > items.length) {
      items = Arrays.copyOf(items, 2 * size + 6);
    }
    items[size++] = key;
    items[size++] = value;
  }

  Object get(String key) {
    int end = Math.min(size, 2 * MOST_FIELDS);
    for (int i = 0; i < end; i += 2) {
      if (items[i] == key) {
        return items[i + 1];
      }
    }
    for (int i = 0; i < end; i += 2) {
      if (key.equals(items[i])) {
        return items[i + 1];
      }
    }
    return null;
  }

  String text(String key) {
    return DataTree.text(get(key));
  }

  long number(String key) {
    return DataTree.number(get(key));
  }

  /** A number of calls or entries, small enough to be added to others. */
  long count(String key) {
    return Math.min(MAX_COUNT, number(key));
  }

  List<?> list(String key) {
    return DataTree.list(get(key));
  }

  /** Shows each key, and its value as a dictionary. */
  void forEachDict(BiConsumer<String, Dict> visitor) {
    for (int i = 0; i < size; i += 2) {
      visitor.accept(DataTree.text(items[i]), of(items[i + 1]));
    }
  }
}
