package io.megatrace.dump;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import net.razorvine.pickle.Opcodes;

/** Writes a pickle as PyTorch does: protocol 2, with texts and frames shared through the memo. */
public final class PickleWriter {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final Map<Object, Integer> texts = new HashMap<>();
  private final Map<Object, Integer> frames = new IdentityHashMap<>();

  private PickleWriter() {}

  /** The bytes of a value. */
  public static byte[] of(Object value) {
    PickleWriter writer = new PickleWriter();
    writer.op(Opcodes.PROTO, 2, 1);
    writer.write(value);
    writer.op(Opcodes.STOP);
    return writer.out.toByteArray();
  }

  private void write(Object value) {
    Integer known = (value instanceof String ? texts : frames).get(value);
    if (known != null) {
      op(known < 256 ? Opcodes.BINGET : Opcodes.LONG_BINGET, known, known < 256 ? 1 : 4);
    } else if (value instanceof String text) {
      byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
      op(Opcodes.BINUNICODE, bytes.length, 4);
      out.writeBytes(bytes);
      remember(texts, text);
    } else if (value instanceof Map<?, ?> map) {
      op(Opcodes.EMPTY_DICT);
      op(Opcodes.MARK);
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        write(entry.getKey());
        write(entry.getValue());
      }
      op(Opcodes.SETITEMS);
      if (map.containsKey("filename")) {
        remember(frames, map);
      }
    } else if (value instanceof List<?> list) {
      op(Opcodes.EMPTY_LIST);
      op(Opcodes.MARK);
      list.forEach(this::write);
      op(Opcodes.APPENDS);
    } else if (value instanceof Object[] pair) {
      write(pair[0]);
      write(pair[1]);
      op(Opcodes.TUPLE2);
    } else if (value instanceof Number number) {
      write(number.longValue());
    } else {
      op(value == null ? Opcodes.NONE : (Boolean) value ? Opcodes.NEWTRUE : Opcodes.NEWFALSE);
    }
  }

  private void write(long number) {
    if (number >= 0 && number < 1 << 16) {
      op(number < 256 ? Opcodes.BININT1 : Opcodes.BININT2, number, number < 256 ? 1 : 2);
    } else if (number == (int) number) {
      op(Opcodes.BININT, number, 4);
    } else {
      op(Opcodes.LONG1);
      op(8, number, 8);
    }
  }

  private void remember(Map<Object, Integer> memo, Object value) {
    int place = texts.size() + frames.size();
    memo.put(value, place);
    op(place < 256 ? Opcodes.BINPUT : Opcodes.LONG_BINPUT, place, place < 256 ? 1 : 4);
  }

  private void op(int opcode) {
    out.write(opcode);
  }

  private void op(int opcode, long operand, int bytes) {
    out.write(opcode);
    for (int i = 0; i < bytes; i++) {
      out.write((int) (operand >> 8 * i));
    }
  }
}
