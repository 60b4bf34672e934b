package io.megatrace.operation;

import java.util.LinkedHashMap;
import java.util.Map;

/** Makes maps for things whose end may never be seen, so that they cannot grow without bound. */
public final class Recent {
  private Recent() {}

  /** A map that drops the entry that was used longest ago once it holds {@code capacity}. */
  public static <V> Map<Long, V> map(int capacity) {
    return new LinkedHashMap<>(16, 0.75f, true) {
      private static final long serialVersionUID = 1;

      @Override
      protected boolean removeEldestEntry(Map.Entry<Long, V> eldest) {
        return size() > capacity;
      }
    };
  }
}
