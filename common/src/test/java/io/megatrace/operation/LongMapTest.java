package io.megatrace.operation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LongMapTest {
  @ParameterizedTest
  @ValueSource(ints = {2, 9, 300})
  void itBehavesAsALinkedHashMapDoes(int keys) {
    LongMap<Integer> map = new LongMap<>();
    Map<Long, Integer> expected = new LinkedHashMap<>();
    Random random = new Random(keys);
    for (int step = 0; step < 5000; step++) {
      long key = 64L * random.nextInt(-1, keys);
      if (step % 500 == 0) {
        map.removeIf(value -> value % 3 != 0);
        expected.values().removeIf(value -> value % 3 != 0);
      } else if (random.nextBoolean()) {
        map.put(key, step);
        expected.put(key, step);
      } else {
        assertThat(map.remove(key)).isEqualTo(expected.remove(key));
      }
      assertThat(map.get(key)).isEqualTo(expected.get(key));
      assertThat(map.values()).isEqualTo(List.copyOf(expected.values()));
    }
    assertThat(map.keys()).isEqualTo(expected.keySet().stream().mapToLong(key -> key).toArray());
  }
}
