package io.megatrace.evidence;

import java.lang.reflect.Constructor;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.bytes.BytesStore;
import net.openhft.chronicle.bytes.OnHeapBytes;
import net.openhft.chronicle.core.pool.ClassLookup;
import net.openhft.chronicle.wire.BinaryWire;
import net.openhft.chronicle.wire.ValueIn;
import net.openhft.chronicle.wire.ValueOut;
import net.openhft.chronicle.wire.Wire;
import net.openhft.chronicle.wire.WireIn;
import net.openhft.chronicle.wire.WireOut;

/**
 * Hands a record's components to Chronicle Wire by name, since Wire's own marshalling cannot build
 * records. A component is a {@code long}, {@code int}, {@code double}, {@code boolean}, {@code
 * String}, enum, record, or a {@code List} of those, and never null.
 *
 * <p>A field that the record lacks is skipped, and one that the document lacks is zero, empty or an
 * enum's first constant. So components may be added and removed, but keep their names and types. No
 * class is ever chosen by what a document says.
 */
final class WireRecords {
  private static final Map<Type, Object> ZEROS =
      Map.of(long.class, 0L, int.class, 0, double.class, 0.0, boolean.class, false);

  private record Shape(List<RecordComponent> components, Constructor<?> constructor) {}

  private static final ClassValue<Shape> SHAPES =
      new ClassValue<>() {
        @Override
        protected Shape computeValue(Class<?> type) {
          List<RecordComponent> components = List.of(type.getRecordComponents());
          Class<?>[] types =
              components.stream().map(RecordComponent::getType).toArray(Class<?>[]::new);
          return new Shape(components, reflect(() -> type.getConstructor(types)));
        }
      };

  private WireRecords() {}

  static byte[] write(Record value) {
    Wire wire = new BinaryWire(new PrivateBytes());
    writeFields(wire, value);
    return wire.bytes().toByteArray();
  }

  /** It throws some {@link RuntimeException} if the bytes are no such document. */
  static <T extends Record> T read(byte[] bytes, Class<T> type) {
    Wire wire = new BinaryWire(Bytes.wrapForRead(bytes));
    wire.classLookup(new NoClasses());
    return type.cast(readFields(wire, type));
  }

  private static void writeFields(WireOut wire, Record value) {
    for (RecordComponent field : SHAPES.get(value.getClass()).components()) {
      write(wire.write(field.getName()), reflect(() -> field.getAccessor().invoke(value)));
    }
  }

  private static void write(ValueOut out, Object value) {
    if (value instanceof Record nested) {
      out.marshallable(wire -> writeFields(wire, nested));
    } else if (value instanceof List<?> list) {
      out.sequence(list, (all, items) -> all.forEach(item -> write(items, item)));
    } else if (value instanceof Double number) {
      out.float64(number.doubleValue());
    } else if (value instanceof Number number) {
      out.int64(number.longValue());
    } else if (value instanceof Boolean flag) {
      out.bool(flag);
    } else {
      out.text(value instanceof Enum<?> constant ? constant.name() : (String) value);
    }
  }

  private static Object readFields(WireIn wire, Class<?> type) {
    Shape shape = SHAPES.get(type);
    Object[] values = new Object[shape.components().size()];
    for (int i = 0; i < values.length; i++) {
      RecordComponent field = shape.components().get(i);
      ValueIn in = wire.read(field.getName());
      values[i] = in.isPresent() ? read(in, field.getGenericType()) : absent(field.getType());
    }
    return reflect(() -> shape.constructor().newInstance(values));
  }

  private static Object read(ValueIn in, Type type) {
    if (type instanceof ParameterizedType list) {
      List<Object> all = new ArrayList<>();
      in.sequence(
          all,
          (target, items) -> {
            while (items.hasNextSequenceItem() && target.size() < Document.MAX_BYTES) {
              target.add(read(items, list.getActualTypeArguments()[0]));
            }
          });
      return List.copyOf(all);
    }
    Class<?> plain = (Class<?>) type;
    if (plain.isRecord()) {
      return in.applyToMarshallable(wire -> readFields(wire, plain));
    } else if (plain.isEnum()) {
      String name = in.text();
      return Arrays.stream(plain.getEnumConstants())
          .filter(constant -> ((Enum<?>) constant).name().equals(name))
          .findFirst()
          .map(Object.class::cast)
          .orElseGet(() -> absent(plain));
    } else if (plain == String.class) {
      return in.text().intern();
    } else if (plain == boolean.class) {
      return in.bool();
    } else if (plain == double.class || plain == Double.class) {
      return in.float64();
    } else if (plain == int.class || plain == Integer.class) {
      return in.int32();
    }
    return in.int64();
  }

  private static Object absent(Class<?> type) {
    if (type.isRecord()) {
      return read(new byte[0], type.asSubclass(Record.class));
    } else if (type.isEnum()) {
      return type.getEnumConstants()[0];
    }
    return type == List.class ? List.of() : ZEROS.getOrDefault(type, "");
  }

  private static <T> T reflect(Reflection<T> action) {
    try {
      return action.get();
    } catch (ReflectiveOperationException failure) {
      throw new IllegalArgumentException(failure);
    }
  }

  private interface Reflection<T> {
    T get() throws ReflectiveOperationException;
  }

  /**
   * Wire publishes each length with an atomic write, wherever it falls. Across two cache lines that
   * locks the memory bus, which Linux punishes with a sleep, and these bytes are not shared anyway.
   */
  private static final class PrivateBytes extends OnHeapBytes {
    PrivateBytes() {
      super(BytesStore.wrap(new byte[256]), true);
    }

    @Override
    public Bytes<byte[]> writeOrderedInt(long offset, int value) {
      return writeInt(offset, value);
    }
  }

  /** A document may come from anybody's log directory or topic. */
  private static final class NoClasses implements ClassLookup {
    @Override
    public Class<?> forName(CharSequence name) {
      throw new IllegalArgumentException("a document names the class " + name);
    }

    @Override
    public String nameFor(Class<?> type) {
      return type.getName();
    }

    @Override
    public void addAlias(Class<?>... types) {}

    @Override
    public void addAlias(Class<?> type, String names) {}
  }
}
