package io.megatrace.store.history;

import io.megatrace.event.Event;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/**
 * Events of every type with arbitrary fields. By reflection, so a new field cannot be forgotten.
 */
public final class RandomEvents {
  private static final long[] NUMBERS = {
    0, 1, -1, 2, 22, 63, 64, 4096, Long.MIN_VALUE, Long.MAX_VALUE, 0x7f12_3456_7800L
  };
  private static final String[] TEXTS = {"", "RING", "LL128", "ncclGroupEnd", "naïve \u0000\n😀"};

  private final Random random;
  private long time = 1_755_877_674_000_000_000L;

  public RandomEvents(long seed) {
    random = new Random(seed);
  }

  public Event next() {
    time += random.nextInt(4) == 0 ? random.nextInt() : random.nextInt(3000);
    return (Event) value(Event.class);
  }

  /** The event with one field made arbitrary. */
  public Event changed(Event event) {
    RecordComponent[] fields = event.getClass().getRecordComponents();
    RecordComponent chosen = pick(fields);
    List<Object> values = new ArrayList<>();
    try {
      for (RecordComponent field : fields) {
        values.add(field == chosen ? value(field.getType()) : field.getAccessor().invoke(event));
      }
    } catch (ReflectiveOperationException failure) {
      throw new AssertionError(failure);
    }
    return (Event) create(event.getClass(), values);
  }

  private Object value(Class<?> type) {
    if (type.isRecord()) {
      return record(type);
    } else if (type.isEnum()) {
      return pick(type.getEnumConstants());
    } else if (type.isSealed()) {
      return value(pick(type.getPermittedSubclasses()));
    } else if (type == boolean.class) {
      return random.nextBoolean();
    } else if (type == String.class) {
      return random.nextInt(5) == 0 ? "text " + random.nextInt(1000) : pick(TEXTS);
    } else if (type == List.class) {
      return random.longs(random.nextInt(40)).boxed().toList();
    }
    long number =
        random.nextInt(4) == 0 ? random.nextLong() : NUMBERS[random.nextInt(NUMBERS.length)];
    return type == int.class ? (Object) (int) number : (Object) number;
  }

  private Object record(Class<?> type) {
    List<Object> values = new ArrayList<>();
    for (RecordComponent field : type.getRecordComponents()) {
      values.add(field.getName().equals("time") ? (Object) time : value(field.getType()));
    }
    return create(type, values);
  }

  private static Object create(Class<?> type, List<Object> values) {
    Class<?>[] types =
        Arrays.stream(type.getRecordComponents())
            .map(RecordComponent::getType)
            .toArray(Class<?>[]::new);
    try {
      return type.getDeclaredConstructor(types).newInstance(values.toArray());
    } catch (ReflectiveOperationException failure) {
      throw new AssertionError(failure);
    }
  }

  private <T> T pick(T[] values) {
    return values[random.nextInt(values.length)];
  }
}
