package io.megatrace.state;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** Values by a long key, in the order of their arrival. A look-up makes no garbage. */
final class LongTable<V> {
  /** Up to this size a scan is as fast as an index, and a decoded state need not build one. */
  private static final int SCANNED = 8;

  private final List<V> values = new ArrayList<>(4);
  private long[] keys = new long[4];

  /** Open addressing; holds a value's place plus one, or 0. Null while a scan will do. */
  private int[] index;

  V get(long key) {
    if (index == null) {
      for (int place = 0; place < values.size(); place++) {
        if (keys[place] == key) {
          return values.get(place);
        }
      }
      return null;
    }
    int place = index[slot(key)];
    return place == 0 ? null : values.get(place - 1);
  }

  /** Adds a value under a key that has none. */
  void add(long key, V value) {
    if (values.size() == keys.length) {
      keys = Arrays.copyOf(keys, 2 * keys.length);
    }
    keys[values.size()] = key;
    values.add(value);
    if (index != null && 2 * values.size() <= index.length) {
      index[slot(key)] = values.size();
    } else {
      reindex();
    }
  }

  void remove(V value) {
    int place = values.indexOf(value);
    values.remove(place);
    System.arraycopy(keys, place + 1, keys, place, values.size() - place);
    reindex();
  }

  int size() {
    return values.size();
  }

  List<V> values() {
    return Collections.unmodifiableList(values);
  }

  private void reindex() {
    index = values.size() <= SCANNED ? null : new int[4 * keys.length];
    for (int place = 0; index != null && place < values.size(); place++) {
      index[slot(keys[place])] = place + 1;
    }
  }

  private int slot(long key) {
    int slot = (int) (key * 0x9e3779b97f4a7c15L >>> 40) & index.length - 1;
    while (index[slot] != 0 && keys[index[slot] - 1] != key) {
      slot = slot + 1 & index.length - 1;
    }
    return slot;
  }
}
