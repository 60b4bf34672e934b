package io.megatrace.store.history;

import io.megatrace.event.AsyncError;
import io.megatrace.event.CommBegin;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Loss;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.util.List;

/**
 * A rare event that is stored as it is declared: its time, and then a field for each component in
 * order. So components may only be appended; an earlier history gives 0, false or "" for them.
 */
final class RecordShape {
  private static final List<RecordShape> ALL =
      List.of(
          new RecordShape(0, RankInfo.class),
          new RecordShape(1, RankEnd.class),
          new RecordShape(2, CommBegin.class),
          new RecordShape(3, CommReady.class),
          new RecordShape(4, CommEnd.class),
          new RecordShape(5, Loss.class),
          new RecordShape(47, GpuStatus.class),
          new RecordShape(57, AsyncError.class));

  private final int shape;
  private final Class<? extends Event> type;

  /** The first is the time; the others are each a long, an int, a boolean, an enum or a String. */
  private final RecordComponent[] components;

  private RecordShape(int shape, Class<? extends Event> type) {
    this.shape = shape;
    this.type = type;
    components = type.getRecordComponents();
  }

  static void write(Event event, FieldWriter out) {
    ALL.stream()
        .filter(known -> known.type.isInstance(event))
        .findFirst()
        .orElseThrow()
        .writeFields(event, out);
  }

  /** Reads the event whose shape has just been taken. */
  static Event read(int shape, FieldReader in) throws IOException {
    for (RecordShape known : ALL) {
      if (known.shape == shape) {
        return known.readFields(in);
      }
    }
    throw new IOException("unknown kind of event " + shape);
  }

  private void writeFields(Event event, FieldWriter out) {
    out.begin(shape, event.time());
    for (int i = 1; i < components.length; i++) {
      Object value = valueOf(components[i], event);
      if (value instanceof String text) {
        out.text(text);
      } else if (value instanceof Boolean flag) {
        out.number(flag ? 1 : 0);
      } else if (value instanceof Enum<?> constant) {
        out.number(constant.ordinal());
      } else {
        out.number(((Number) value).longValue());
      }
    }
  }

  private Event readFields(FieldReader in) throws IOException {
    Class<?>[] types = new Class<?>[components.length];
    Object[] values = new Object[components.length];
    for (int i = 0; i < components.length; i++) {
      types[i] = components[i].getType();
      values[i] = i == 0 ? (Object) in.time : field(types[i], in);
    }
    try {
      return type.getConstructor(types).newInstance(values);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(type + " cannot be made from its fields", e);
    }
  }

  private static Object field(Class<?> type, FieldReader in) throws IOException {
    if (type == String.class) {
      return in.text();
    } else if (type == boolean.class) {
      return in.number() != 0;
    } else if (type == int.class) {
      return in.integer();
    }
    return type.isEnum() ? in.oneOf(type.getEnumConstants()) : (Object) in.number();
  }

  private static Object valueOf(RecordComponent component, Event event) {
    try {
      return component.getAccessor().invoke(event);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(component + " cannot be read", e);
    }
  }
}
