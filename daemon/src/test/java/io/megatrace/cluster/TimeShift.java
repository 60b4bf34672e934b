package io.megatrace.cluster;

import io.megatrace.event.Event;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.util.Arrays;

/** Moves events in time. Every event is a record whose first component is its time. */
final class TimeShift {
  private record Shape(Constructor<?> constructor, Method[] accessors) {}

  private static final ClassValue<Shape> SHAPES =
      new ClassValue<>() {
        @Override
        protected Shape computeValue(Class<?> type) {
          Method[] accessors =
              Arrays.stream(type.getRecordComponents())
                  .map(RecordComponent::getAccessor)
                  .toArray(Method[]::new);
          Constructor<?> widest =
              Arrays.stream(type.getConstructors())
                  .filter(c -> c.getParameterCount() == accessors.length)
                  .findFirst()
                  .orElseThrow();
          return new Shape(widest, accessors);
        }
      };

  private TimeShift() {}

  static Event by(long nanos, Event event) {
    if (nanos == 0) {
      return event;
    }
    Shape shape = SHAPES.get(event.getClass());
    Object[] values = new Object[shape.accessors().length];
    values[0] = event.time() + nanos;
    try {
      for (int i = 1; i < values.length; i++) {
        values[i] = shape.accessors()[i].invoke(event);
      }
      return (Event) shape.constructor().newInstance(values);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
