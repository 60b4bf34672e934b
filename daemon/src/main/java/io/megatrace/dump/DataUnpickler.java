package io.megatrace.dump;

import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import net.razorvine.pickle.Opcodes;
import net.razorvine.pickle.PickleException;
import net.razorvine.pickle.Unpickler;

/**
 * Reads a pickle that holds only data. Every opcode that could name, build or call an object stops
 * it, so a file from anywhere is safe to open. A torn file gives what precedes the tear.
 */
final class DataUnpickler extends Unpickler {
  /** The file asks for an object. */
  private static final class NotData extends IOException {
    private static final long serialVersionUID = 1;

    NotData() {
      super("it is a pickle of Python objects, where a dump holds only data");
    }
  }

  /** The library reads a byte at a time, and the JDK's stream would take a lock for each. */
  private static final class Input extends ByteArrayInputStream {
    Input(byte[] bytes) {
      super(bytes);
    }

    @Override
    public int read() {
      return pos < count ? buf[pos++] & 0xff : -1;
    }

    /** The library allocates whatever length a text claims. */
    void checkTextLength() throws EOFException {
      int length = ByteBuffer.wrap(buf).order(ByteOrder.LITTLE_ENDIAN).getInt(pos);
      if (length < 0 || length > count - pos) {
        throw new EOFException();
      }
    }
  }

  private final Input bytes;
  private final DumpLimits limits;
  private int marks;

  private DataUnpickler(byte[] file, DumpLimits limits) {
    bytes = new Input(file);
    this.limits = limits;
  }

  static DataTree read(byte[] file, DumpLimits limits) throws IOException {
    DataUnpickler reader = new DataUnpickler(file, limits);
    try {
      return new DataTree(DataTree.map(reader.load(reader.bytes)), null);
    } catch (NotData | DumpLimits.Exceeded refused) {
      throw refused;
    } catch (IOException | PickleException | IndexOutOfBoundsException damaged) {
      return reader.salvage();
    }
  }

  @Override
  protected Object dispatch(short opcode) throws IOException {
    limits.spend(1);
    switch (opcode) {
      case Opcodes.BINGET,
          Opcodes.LONG_BINGET,
          Opcodes.BINPUT,
          Opcodes.LONG_BINPUT,
          Opcodes.MEMOIZE,
          Opcodes.BININT,
          Opcodes.BININT1,
          Opcodes.BININT2,
          Opcodes.LONG1,
          Opcodes.BINFLOAT,
          Opcodes.NONE,
          Opcodes.NEWTRUE,
          Opcodes.NEWFALSE,
          Opcodes.SHORT_BINUNICODE,
          Opcodes.EMPTY_LIST,
          Opcodes.EMPTY_DICT,
          Opcodes.EMPTY_TUPLE,
          Opcodes.TUPLE1,
          Opcodes.TUPLE2,
          Opcodes.TUPLE3,
          Opcodes.PROTO,
          Opcodes.FRAME,
          Opcodes.STOP -> {}
      case Opcodes.BINUNICODE -> bytes.checkTextLength();
      case Opcodes.MARK -> DumpLimits.checkDepth(++marks);
      case Opcodes.TUPLE -> marks--;
      case Opcodes.APPENDS, Opcodes.SETITEMS -> {
        marks--;
        return fill(stack.pop_all_since_marker());
      }
      case Opcodes.APPEND -> {
        return fill(Collections.singletonList(stack.pop()));
      }
      case Opcodes.SETITEM -> {
        Object value = stack.pop();
        return fill(Arrays.asList(stack.pop(), value));
      }
      case Opcodes.GLOBAL,
          Opcodes.STACK_GLOBAL,
          Opcodes.INST,
          Opcodes.OBJ,
          Opcodes.NEWOBJ,
          Opcodes.NEWOBJ_EX,
          Opcodes.REDUCE,
          Opcodes.BUILD,
          Opcodes.PERSID,
          Opcodes.BINPERSID ->
          throw new NotData();
      default -> throw new PickleException("opcode " + opcode + " is in no dump");
    }
    return super.dispatch(opcode);
  }

  /**
   * Adds to the container on top of the stack. The library's way would hash any key, even a list
   * that contains itself, and copy a whole list for each addition.
   */
  @SuppressWarnings("unchecked")
  private Object fill(List<Object> items) {
    Object container = stack.peek();
    if (container instanceof ArrayList<?> list) {
      ((List<Object>) list).addAll(items);
    } else if (container instanceof HashMap<?, ?> map) {
      for (int i = 0; i + 1 < items.size(); i += 2) {
        if (items.get(i) instanceof String key) {
          ((Map<String, Object>) map).put(key, items.get(i + 1));
        }
      }
    }
    return NO_RETURN_VALUE;
  }

  /** Closes the containers that were open at the tear, from the innermost out. */
  private DataTree salvage() {
    String key = "";
    try {
      for (; marks > 0; marks--) {
        List<Object> items = stack.pop_all_since_marker();
        key = items.isEmpty() ? "" : DataTree.text(items.get((items.size() - 1) / 2 * 2));
        fill(items);
      }
      return new DataTree(DataTree.map(stack.peek()), key);
    } catch (IndexOutOfBoundsException nothingLeft) {
      return new DataTree(Map.of(), "");
    }
  }
}
