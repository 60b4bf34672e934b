package io.megatrace.operation;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * Values by a long key, in the order of their arrival. Unlike a {@code LinkedHashMap}, it makes no
 * garbage while entries come and go. No value may be null.
 */
public final class LongMap<V> {
  private static final int LEAST_PLACES = 4;
  private static final int NONE = -1;

  // Entries take one place after another. A removed one leaves a null until the places run out.
  private long[] keys = new long[LEAST_PLACES];
  private Object[] values = new Object[LEAST_PLACES];
  private int end;
  private int size;

  /** For each hash the place of an entry, and for each entry that of the next with its hash. */
  private int[] firsts = {NONE, NONE, NONE, NONE};

  private int[] nexts = new int[LEAST_PLACES];

  public int size() {
    return size;
  }

  public boolean isEmpty() {
    return size == 0;
  }

  public boolean containsKey(long key) {
    return find(key) != NONE;
  }

  /** The key's value, or null. */
  public V get(long key) {
    int place = find(key);
    return place == NONE ? null : value(place);
  }

  /** Sets a key's value. A key that has one keeps its place in the order. */
  public void put(long key, V value) {
    int place = find(key);
    if (place != NONE) {
      values[place] = value;
      return;
    }
    if (end == keys.length) {
      rebuild();
    }
    append(key, value);
    size++;
  }

  /** Removes a key, and returns its value or null. */
  public V remove(long key) {
    int hash = hash(key);
    int before = NONE;
    for (int place = firsts[hash]; place != NONE; before = place, place = nexts[place]) {
      if (keys[place] == key) {
        if (before == NONE) {
          firsts[hash] = nexts[place];
        } else {
          nexts[before] = nexts[place];
        }
        V value = value(place);
        values[place] = null;
        end = --size == 0 ? 0 : end;
        return value;
      }
    }
    return null;
  }

  public void removeIf(Predicate<V> unwanted) {
    for (int place = 0; place < end; place++) {
      if (values[place] != null && unwanted.test(value(place))) {
        remove(keys[place]);
      }
    }
  }

  /** A copy of the keys, in order. */
  public long[] keys() {
    long[] copy = new long[size];
    for (int place = 0, taken = 0; taken < size; place++) {
      if (values[place] != null) {
        copy[taken++] = keys[place];
      }
    }
    return copy;
  }

  /** A copy of the values, in order. */
  public List<V> values() {
    List<V> copy = new ArrayList<>(size);
    for (int place = 0; copy.size() < size; place++) {
      if (values[place] != null) {
        copy.add(value(place));
      }
    }
    return copy;
  }

  /** A copy in the order of the keys. */
  SortedMap<Long, V> sorted() {
    SortedMap<Long, V> copy = new TreeMap<>();
    for (long key : keys()) {
      copy.put(key, get(key));
    }
    return copy;
  }

  private int find(long key) {
    int place = firsts[hash(key)];
    while (place != NONE && keys[place] != key) {
      place = nexts[place];
    }
    return place;
  }

  private void append(long key, Object value) {
    int hash = hash(key);
    keys[end] = key;
    values[end] = value;
    nexts[end] = firsts[hash];
    firsts[hash] = end++;
  }

  /** Closes the gaps, and leaves at least half of the places free. */
  private void rebuild() {
    long[] oldKeys = keys;
    Object[] oldValues = values;
    if (2 * size > keys.length) {
      keys = new long[2 * oldKeys.length];
      values = new Object[keys.length];
      firsts = new int[keys.length];
      nexts = new int[keys.length];
    }
    Arrays.fill(firsts, NONE);
    end = 0;
    for (int place = 0; place < oldKeys.length; place++) {
      if (oldValues[place] != null) {
        append(oldKeys[place], oldValues[place]);
      }
    }
    Arrays.fill(values, end, values.length, null);
  }

  private int hash(long key) {
    return (int) (key * 0x9e3779b97f4a7c15L >>> 40) & firsts.length - 1;
  }

  @SuppressWarnings("unchecked") // only put stores values
  private V value(int place) {
    return (V) values[place];
  }
}
