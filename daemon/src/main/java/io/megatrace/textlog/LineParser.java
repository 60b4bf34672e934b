package io.megatrace.textlog;

import io.megatrace.event.OpKind;
import io.megatrace.textlog.Bytes.Word;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Parses a line of any layout, without allocating. All have {@code [time] [Rank r]} and then {@code
 * name value} pairs, bare or in brackets.
 */
final class LineParser extends LogLine {
  /** The pairs that are understood, in the order that they are written. */
  enum Field {
    FUNCTION,
    DATA,
    STREAM,
    OP_COUNT,
    HASH,
    PEER,
    OTHER;

    int bit() {
      return 1 << ordinal();
    }
  }

  /** The original formats a line into 128 bytes, and then puts its save_count in front. */
  private static final int CUT_LENGTH = 127;

  private static final long MAX_SECONDS = 9_000_000_000L;
  private static final int MAX_RANK = (1 << 24) - 1;
  private static final int MAX_HASH_LENGTH = 20;
  private static final Word RANK = Word.of("[Rank ");
  private static final Word SAVE_COUNT = Word.of("[save_count ");
  private static final Word FUN = Word.of("Fun");
  private static final Word FUNC = Word.of("Func");
  private static final Word DATA = Word.of("Data");
  private static final Word STREAM = Word.of("stream");
  private static final Word OP_COUNT = Word.of("opCount");
  private static final Word GROUP_HASH = Word.of("groupHash");
  private static final Word PEER = Word.of("peer");
  private static final Word NCCL = Word.of("nccl");
  private static final Word NIL = Word.of("(nil)");
  private static final Word PCI = Word.of("[PCI ");
  private static final Word BCAST = Word.of("Bcast");
  private static final OpKind[] KINDS = OpKind.values();
  private static final Word[] LABELS =
      Arrays.stream(KINDS).map(kind -> Word.of(kind.label())).toArray(Word[]::new);

  private static final int[] HEX_DIGITS =
      IntStream.range(0, 256).map(character -> Character.digit(character, 16)).toArray();

  int rank;
  long stream;
  long hashDigest;

  /** The {@link Field#bit}s of the pairs that the line has. */
  int fields;

  /** The pair whose value runs to the end of the line, so that a cut would not show. */
  Field open;

  /** Whether the line has the length at which the original cuts. */
  boolean atCutLength;

  /** Whether the line has a time, a rank and a function, even if it could not be read. */
  boolean resemblesCall;

  private byte[] text;
  private int start;
  private int end;
  private int prefixesEnd;
  private int hashStart;
  private int hashEnd;

  /** Whether the bytes are a call; if so, the fields describe it. */
  boolean parse(byte[] bytes, int from, int to) {
    text = bytes;
    start = from;
    end = to;
    resemblesCall = false;
    // A torn line may have a whole one glued to it, so a failure moves on to the next "[Rank".
    for (int at = from; (at = Bytes.indexOf(bytes, at, to, '[')) < to; at++) {
      if (has(at, RANK) && parseTime(at) && parsePairs(wordStart(at + RANK.length()))) {
        return true;
      }
    }
    return false;
  }

  String hash() {
    return string(hashStart, hashEnd);
  }

  /** The GPU's address, or empty. */
  String pci() {
    for (int at = prefixesEnd; at < end; at++) {
      if (has(at, PCI)) {
        return string(at + PCI.length(), wordEnd(at + PCI.length()));
      }
    }
    return "";
  }

  /** What the brackets before the save_count and the time hold. */
  List<String> prefixes() {
    List<String> prefixes = new ArrayList<>();
    int opened = -1;
    for (int at = start; at < prefixesEnd; at++) {
      if (text[at] == '[' && opened < 0) {
        opened = at;
      } else if (text[at] == ']' && opened >= 0 && text[at + 1] == ' ') {
        prefixes.add(string(opened + 1, at));
        opened = -1;
      }
    }
    return prefixes;
  }

  private boolean parseTime(int rankAt) {
    int close = closeBefore(rankAt);
    int opened = openBefore(close);
    if (opened < 0) {
      return false;
    }
    int point = Bytes.indexOf(text, opened, close, '.');
    long seconds = decimal(opened + 1, point);
    int digits = Math.max(0, Math.min(9, close - point - 1));
    long nanos = digits == 0 ? 0 : decimal(point + 1, point + 1 + digits);
    if (seconds < 0 || seconds > MAX_SECONDS || nanos < 0) {
      return false;
    }
    for (int missing = digits; missing < 9; missing++) {
      nanos *= 10;
    }
    time = seconds * 1_000_000_000L + nanos;
    atCutLength = end - opened == CUT_LENGTH || end - start == CUT_LENGTH;
    parseFlush(opened);
    return true;
  }

  private void parseFlush(int timeAt) {
    int close = closeBefore(timeAt);
    int opened = openBefore(close);
    boolean present = opened >= 0 && has(opened, SAVE_COUNT);
    flush = present ? decimal(wordStart(opened + SAVE_COUNT.length()), close) : ABSENT;
    prefixesEnd = present ? opened : timeAt;
  }

  private int closeBefore(int at) {
    int close = at - 1;
    while (close >= start && blank(text[close])) {
      close--;
    }
    return close >= start && text[close] == ']' ? close : -1;
  }

  private int openBefore(int close) {
    for (int at = close - 1; at >= start && text[at] != ']'; at--) {
      if (text[at] == '[') {
        return at;
      }
    }
    return -1;
  }

  private boolean parsePairs(int rankAt) {
    int at = wordEnd(rankAt);
    long number = decimal(rankAt, at);
    if (number < 0 || number > MAX_RANK) {
      return false;
    }
    rank = (int) number;
    clearPairs();
    while ((at = wordStart(at)) < end) {
      int nameEnd = wordEnd(at);
      int value = wordStart(nameEnd);
      int valueEnd = wordEnd(value);
      Field field = field(at, nameEnd);
      resemblesCall |= field == Field.FUNCTION;
      if (value == end) {
        break;
      }
      boolean glued =
          valueEnd < end && text[valueEnd] == '[' || field == Field.OTHER && has(at - 1, RANK);
      if (glued || !parseValue(field, value, valueEnd)) {
        return false;
      }
      fields |= field == Field.OTHER ? 0 : field.bit();
      open = valueEnd == end ? field : Field.OTHER;
      at = valueEnd;
    }
    return (fields & Field.FUNCTION.bit()) != 0 && (fields & Field.DATA.bit()) != 0;
  }

  private void clearPairs() {
    fields = 0;
    open = Field.OTHER;
    stream = 0;
    opCount = ABSENT;
    peer = ABSENT;
    hashDigest = 0;
    hashStart = 0;
    hashEnd = 0;
  }

  private Field field(int from, int to) {
    return switch (text[from]) {
      case 'F' -> is(from, to, FUN) || is(from, to, FUNC) ? Field.FUNCTION : Field.OTHER;
      case 'D' -> is(from, to, DATA) ? Field.DATA : Field.OTHER;
      case 's' -> is(from, to, STREAM) ? Field.STREAM : Field.OTHER;
      case 'o' -> is(from, to, OP_COUNT) ? Field.OP_COUNT : Field.OTHER;
      case 'g' -> is(from, to, GROUP_HASH) ? Field.HASH : Field.OTHER;
      case 'p' -> is(from, to, PEER) ? Field.PEER : Field.OTHER;
      default -> Field.OTHER;
    };
  }

  private boolean parseValue(Field field, int from, int to) {
    return switch (field) {
      case FUNCTION -> parseKind(has(from, NCCL) ? from + NCCL.length() : from, to);
      case DATA -> parseCount(from, to);
      case STREAM -> is(from, to, NIL) || parseStream(from, to);
      case OP_COUNT -> parseOpCount(from, to);
      case HASH -> parseHash(from, to);
      case PEER -> parsePeer(from, to);
      case OTHER -> true;
    };
  }

  private boolean parseCount(int from, int to) {
    count = decimal(from, to);
    return count >= 0;
  }

  private boolean parseOpCount(int from, int to) {
    opCount = decimal(from, to);
    return opCount >= 0;
  }

  private boolean parsePeer(int from, int to) {
    long number = decimal(from, to);
    peer = number > MAX_RANK ? ABSENT : (int) number;
    return true;
  }

  private boolean parseKind(int from, int to) {
    for (int i = 0; i < LABELS.length; i++) {
      if (isInAnyCase(from, to, LABELS[i])) {
        kind = KINDS[i];
        return true;
      }
    }
    kind = OpKind.BROADCAST;
    return isInAnyCase(from, to, BCAST);
  }

  private boolean parseStream(int from, int to) {
    int first = to - from > 2 && (text[from + 1] | ' ') == 'x' ? from + 2 : from;
    long value = 0;
    for (int at = first; at < to; at++) {
      int digit = HEX_DIGITS[text[at] & 0xff];
      if (digit < 0) {
        return false;
      }
      value = value << 4 | digit;
    }
    stream = value;
    return to - first <= 16;
  }

  private boolean parseHash(int from, int to) {
    hashDigest = Bytes.digest(text, from, to);
    hashStart = from;
    hashEnd = to;
    return to - from <= MAX_HASH_LENGTH;
  }

  /** The number, or {@link #ABSENT} if it is not 1 to 18 digits. */
  private long decimal(int from, int to) {
    if (to <= from || to - from > 18) {
      return ABSENT;
    }
    long value = 0;
    for (int at = from; at < to; at++) {
      int digit = text[at] - '0';
      if (digit < 0 || digit > 9) {
        return ABSENT;
      }
      value = value * 10 + digit;
    }
    return value;
  }

  private int wordStart(int from) {
    int at = from;
    while (at < end && separator(text[at])) {
      at++;
    }
    return at;
  }

  private int wordEnd(int from) {
    return Bytes.wordEnd(text, from, end);
  }

  private static boolean separator(byte character) {
    return blank(character) || character == ']' || character == '[';
  }

  private static boolean blank(byte character) {
    return (character & 0xff) <= ' ';
  }

  private boolean has(int at, Word word) {
    return end - at >= word.length() && word.startsAt(text, at);
  }

  private boolean is(int from, int to, Word word) {
    return to - from == word.length() && has(from, word);
  }

  private boolean isInAnyCase(int from, int to, Word word) {
    return to - from == word.length() && word.startsInAnyCaseAt(text, from);
  }

  private String string(int from, int to) {
    return new String(text, from, to - from, StandardCharsets.UTF_8);
  }
}
