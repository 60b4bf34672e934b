package io.megatrace.dump;

import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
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

    /** Every time in a dump is such a number, for which the library would make a BigInteger. */
    long readLong(int length) {
      long value = 0;
      for (int i = 0; i < length; i++) {
        long next = i == length - 1 ? (byte) read() : read();
        value |= i < Long.BYTES ? next << Byte.SIZE * i : 0;
      }
      return value;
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
  private final PickleStack open = new PickleStack();

  private DataUnpickler(byte[] file, DumpLimits limits) {
    bytes = new Input(file);
    this.limits = limits;
  }

  static DataTree read(byte[] file, DumpLimits limits) throws IOException {
    DataUnpickler reader = new DataUnpickler(file, limits);
    try {
      return new DataTree(Dict.of(reader.load(reader.bytes)), null);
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
      case Opcodes.LONG_BINGET,
          Opcodes.BINPUT,
          Opcodes.LONG_BINPUT,
          Opcodes.MEMOIZE,
          Opcodes.BININT,
          Opcodes.BININT1,
          Opcodes.BININT2,
          Opcodes.BINFLOAT,
          Opcodes.NONE,
          Opcodes.NEWTRUE,
          Opcodes.NEWFALSE,
          Opcodes.SHORT_BINUNICODE,
          Opcodes.EMPTY_LIST,
          Opcodes.EMPTY_TUPLE,
          Opcodes.TUPLE,
          Opcodes.TUPLE1,
          Opcodes.TUPLE2,
          Opcodes.TUPLE3,
          Opcodes.FRAME,
          Opcodes.STOP -> {}
      case Opcodes.BINGET -> {
        return push(memo.get(bytes.read()));
      }
      case Opcodes.LONG1 -> {
        return push(bytes.readLong(bytes.read()));
      }
      case Opcodes.EMPTY_DICT -> {
        return push(new Dict());
      }
      case Opcodes.BINUNICODE -> {
        bytes.checkTextLength();
        super.dispatch(opcode);
        return push(Dict.likelyKey((String) open.pop()));
      }
      case Opcodes.PROTO -> stack = open;
      case Opcodes.MARK -> DumpLimits.checkDepth(open.depth() + 1);
      case Opcodes.APPENDS, Opcodes.SETITEMS -> {
        return fill(open.popToMark());
      }
      case Opcodes.APPEND -> {
        return fill(new Object[] {open.pop()});
      }
      case Opcodes.SETITEM -> {
        Object value = open.pop();
        return fill(new Object[] {open.pop(), value});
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

  private Object push(Object value) {
    open.add(value);
    return NO_RETURN_VALUE;
  }

  /**
   * Adds to the container on top of the stack. The library's way would hash any key, even a list
   * that contains itself, and copy a whole list for each addition.
   */
  @SuppressWarnings("unchecked")
  private Object fill(Object[] items) {
    Object container = open.peek();
    if (container instanceof ArrayList<?> list) {
      ((List<Object>) list).addAll(Arrays.asList(items));
    } else if (container instanceof Dict dict) {
      dict.putAll(items);
    }
    return NO_RETURN_VALUE;
  }

  /** Closes the containers that were open at the tear, from the innermost out. */
  private DataTree salvage() {
    String key = "";
    try {
      while (open.depth() > 0) {
        Object[] items = open.popToMark();
        key = items.length == 0 ? "" : DataTree.text(items[(items.length - 1) / 2 * 2]);
        fill(items);
      }
      return new DataTree(Dict.of(open.peek()), key);
    } catch (PickleException | IndexOutOfBoundsException nothingLeft) {
      return new DataTree(Dict.EMPTY, "");
    }
  }
}
