package io.megatrace.store.history;

import io.megatrace.codec.ByteSink;
import java.nio.charset.StandardCharsets;

/** Writes rows of {@link Fields} into a buffer. */
final class FieldWriter extends Fields {
  /** Longer text is cut, so that any event fits a block. */
  static final int MAX_TEXT = 1 << 16;

  final ByteSink sink = new ByteSink();
  private int lastHeader;

  /** The microseconds in the event's one byte, for as long as that is all of it; else -1. */
  private int shortStep;

  void begin(int shape, long eventTime) {
    lastHeader = sink.size();
    if (exact(shape)) {
      longForm(shape, eventTime - time);
      moveTo(eventTime);
    } else {
      long step = microsUntil(eventTime);
      advanceMicros(step);
      if (step >= 0 && step < SHORT && shape == expectedShape()) {
        shortStep = (int) step;
        sink.write(SHORT | shortStep);
      } else {
        longForm(shape, step);
      }
    }
    enter(shape);
  }

  private void longForm(int shape, long step) {
    shortStep = -1;
    sink.write(shape);
    sink.number(step);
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
    if (shortStep >= 0) {
      sink.resize(lastHeader);
      longForm(lastShape(), shortStep);
    }
    sink.bytes()[lastHeader] |= MORE;
    lastHeader = sink.size();
    sink.write(mode | (cursor - row));
  }
}
