package io.megatrace.store.history;

import io.megatrace.codec.ByteSink;
import java.nio.charset.StandardCharsets;

/** Writes rows of {@link Fields} into a buffer. */
final class FieldWriter extends Fields {
  /** Longer text is cut, so that any event fits a block. */
  static final int MAX_TEXT = 1 << 16;

  final ByteSink sink = new ByteSink();
  private int eventStart;
  private int lastHeader;
  private int shortForm;

  void begin(int shape, long eventTime) {
    long step;
    if (exact(shape)) {
      step = eventTime - time;
      moveTo(eventTime);
      shortForm = 0;
    } else {
      step = microsUntil(eventTime);
      advanceMicros(step);
      shortForm = fitsOneByte(shape, step) ? SHORT | (int) step : 0;
    }
    enter(shape);
    eventStart = sink.size();
    lastHeader = sink.size();
    sink.write(shape);
    sink.number(step);
  }

  void end() {
    if (shortForm != 0 && lastHeader == eventStart) {
      sink.bytes()[eventStart] = (byte) shortForm;
      sink.resize(eventStart + 1);
    }
  }

  private boolean fitsOneByte(int shape, long micros) {
    return micros >= 0 && micros < SHORT && shape == expectedShape();
  }

  void number(long value) {
    if (numbers[cursor] != value) {
      changeNumber(value);
    }
    cursor++;
  }

  void text(String value) {
    if (!texts[cursor].equals(value)) {
      changeText(value.length() > MAX_TEXT ? value.substring(0, MAX_TEXT) : value);
    }
    cursor++;
  }

  /** Adds a number after the row of an exact shape. */
  void trailing(long value) {
    sink.number(value);
  }

  private void changeNumber(long value) {
    long difference = value - numbers[cursor];
    numbers[cursor] = value;
    if (worthKnowing(difference)) {
      int slot = Model.slot(value);
      if (knownNumbers[slot] == value) {
        header(KNOWN);
        sink.write(slot);
        return;
      }
      knownNumbers[slot] = value;
    }
    header(0);
    sink.number(difference);
  }

  private void changeText(String value) {
    texts[cursor] = value;
    int slot = Model.slot(value.hashCode());
    if (knownTexts[slot].equals(value)) {
      header(TEXT | KNOWN);
      sink.write(slot);
      return;
    }
    byte[] utf8 = value.getBytes(StandardCharsets.UTF_8);
    // The reader files the text as it decodes it, which differs if a surrogate stands alone.
    String decoded = new String(utf8, StandardCharsets.UTF_8);
    knownTexts[Model.slot(decoded.hashCode())] = decoded;
    header(TEXT);
    sink.number(utf8.length);
    sink.write(utf8);
  }

  private void header(int mode) {
    sink.bytes()[lastHeader] |= MORE;
    lastHeader = sink.size();
    sink.write(mode | (cursor - row));
  }
}
