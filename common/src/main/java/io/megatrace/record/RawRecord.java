package io.megatrace.record;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/**
 * A reusable view of one queue record, as {@code intercept/src/queue/lane.h} lays it out.
 *
 * <pre>
 *  0  u32   length of the rest: Chronicle's document header
 *  4  c1 L  a field named by one letter, which gives the kind of record
 *  6  80 n  that holds n bytes:
 *  8  8a    and seven bytes of id, whose low six bits are the seat
 * 16  u64   ticks
 * 24        the body; then any number of text fields, c1 't' 81 u16 8a bytes, padded with 8f
 * </pre>
 *
 * A capital letter names a <em>brief</em> record, from {@code core/brief.h}:
 *
 * <pre>
 *  8  u32   from the lowest: 8a, then 3 bits of ids and 21 of ticks, after the last operation's
 * 12        the body
 * </pre>
 */
public final class RawRecord {
  /** The longest record, header included. */
  public static final int LARGEST = 2304;

  /** Where the bytes that Chronicle hands over begin. */
  public static final int PAYLOAD = 4;

  private static final int ID = 8;
  private static final int TICKS = 16;
  private static final int BODY = 24;
  static final int BRIEF_BODY = 12;
  private static final int BRIEF_TICKS_SHIFT = 11;

  /** What each of a lane's ids adds to the one before it. */
  static final int ID_STEP = ControlLayout.LANES;

  private static final int SEAT_BITS = 6;

  private static final int TEXT_HEADER = 6;
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

  /** The bytes that {@link #bytes} takes; beyond them lies slack for a record's optional fields. */
  public static final int WINDOW = 16 << 10;

  private final byte[] bytes = new byte[WINDOW + LARGEST];
  private int base;
  private int size;
  private int bodyEnd;
  private int nextText;
  private char letter;

  /** With the seat. */
  private long wholeId;

  private long ticks;

  /** The whole id of the last operation; -1 if there is none. */
  private long operationId = -1;

  private long operationTicks;

  /** The array to copy the next records into, before {@link #loaded}. */
  public byte[] bytes() {
    return bytes;
  }

  /** Says that the array holds a record of this size, and checks its frame. */
  public void loaded(int recordSize) throws MalformedRecordException {
    loaded(0, recordSize);
  }

  /** The same for a record at any place in the array. */
  public void loaded(int at, int recordSize) throws MalformedRecordException {
    base = at;
    size = recordSize;
    long frame = longAt(4);
    bodyEnd = ((int) frame >>> 24) + 8;
    nextText = bodyEnd;
    letter = (char) (frame >> Byte.SIZE & 0xff);
    boolean framed = (frame & 0xff_00ff00ffL) == 0x8a_008000c1L;
    if (!framed || bodyEnd < (isBrief() ? BRIEF_BODY : BODY) || bodyEnd > size || size > LARGEST) {
      throw new MalformedRecordException("a document is not a Megatrace record");
    }
    if (!isBrief()) {
      wholeId = longAt(ID) >>> Byte.SIZE;
      ticks = longAt(TICKS);
    } else if (operationId < 0) {
      throw new MalformedRecordException("a record refers to an operation that is not there");
    } else {
      int distances = (int) (frame >>> Integer.SIZE);
      wholeId = operationId + ((long) (distances >> Byte.SIZE & 7) * ID_STEP << SEAT_BITS);
      ticks = operationTicks + (distances >>> BRIEF_TICKS_SHIFT);
    }
    if (letter == 'o' || letter == 'O') {
      operationId = wholeId;
      operationTicks = ticks;
    }
  }

  /** Goes on to the second record of a document that stands for two, if that comes next. */
  public boolean loadSecond() {
    if (letter != 'A' && letter != 'F') {
      return false;
    }
    wholeId = letter == 'F' ? operationId : wholeId;
    letter = letter == 'F' ? 'R' : 'E';
    return true;
  }

  /** Forgets all records, to read from the start of a segment. */
  public void clear() {
    letter = 0;
    operationId = -1;
  }

  boolean isBrief() {
    return letter >= 'A' && letter <= 'Z';
  }

  /** The document header at a place in the array. */
  public int headerAt(int at) {
    return (int) INT.get(bytes, at);
  }

  /** Takes a record from the shelves, where it is whole with its header. */
  public void load(byte[] kept) throws MalformedRecordException {
    System.arraycopy(kept, 0, bytes, 0, kept.length);
    loaded(Math.min(headerAt(0) + PAYLOAD, kept.length));
  }

  public char letter() {
    return letter;
  }

  public int seat() {
    return (int) wholeId & ((1 << SEAT_BITS) - 1);
  }

  public long ticks() {
    return ticks;
  }

  /** The id as events have it, without the seat. */
  public long id() {
    return wholeId >>> SEAT_BITS;
  }

  long idAt(int offset) {
    return longAt(offset) >>> SEAT_BITS;
  }

  int bodyEnd() {
    return bodyEnd;
  }

  /** Checks that the body reaches this offset. A later release may make it longer. */
  void require(int end) throws MalformedRecordException {
    if (bodyEnd < end) {
      throw new MalformedRecordException("a record of kind '" + letter() + "' is too short");
    }
  }

  long longAt(int offset) {
    return (long) LONG.get(bytes, base + offset);
  }

  int intAt(int offset) {
    return (int) INT.get(bytes, base + offset);
  }

  int shortAt(int offset) {
    return bytes[base + offset + 1] << 8 | byteAt(offset);
  }

  int byteAt(int offset) {
    return bytes[base + offset] & 0xff;
  }

  /** The constant that the int at this offset numbers. */
  <T> T choiceAt(int offset, T[] choices) throws MalformedRecordException {
    return choice(intAt(offset), choices);
  }

  <T> T choice(int number, T[] choices) throws MalformedRecordException {
    if (number < 0 || number >= choices.length) {
      throw new MalformedRecordException(
          "a record of kind '" + letter() + "' has the code " + number);
    }
    return choices[number];
  }

  /** The next text field, or empty if there is none. Invalid UTF-8 becomes U+FFFD. */
  String text() throws MalformedRecordException {
    if (nextText + TEXT_HEADER > size) {
      return "";
    }
    int start = nextText + TEXT_HEADER;
    int length = shortAt(nextText + 3) - 1;
    if (length < 0 || start + length > size) {
      throw new MalformedRecordException("a text is longer than its record");
    }
    nextText = (start + length + 3) & ~3;
    return new String(bytes, base + start, length, StandardCharsets.UTF_8);
  }
}
