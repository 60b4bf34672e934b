package io.megatrace.state;

import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkMeta;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The application's records and intervals that are open, and the step that it has reached. */
public final class Annotations {
  private static final int MAX_OPEN = 16;
  private static final int MAX_TEXT = 64;
  private static final String STEP = "step";

  /** A record or an interval that has not ended. */
  public record Open(long id, String name, long since) {
    /** Whether it is the record of a training step. */
    public boolean step() {
      return name.equals(STEP);
    }
  }

  private final List<Open> open = new ArrayList<>(0);
  private long stepId;
  private String step = "";

  Annotations() {}

  static String shorten(String text) {
    if (text.length() <= MAX_TEXT) {
      return text;
    }
    int end = Character.isLowSurrogate(text.charAt(MAX_TEXT)) ? MAX_TEXT - 1 : MAX_TEXT;
    return text.substring(0, end) + "...";
  }

  /** The open ones, oldest first. */
  public List<Open> open() {
    return Collections.unmodifiableList(open);
  }

  /** The number of the newest record named {@code step}, open or not. */
  public Optional<String> step() {
    return step.isEmpty() ? Optional.empty() : Optional.of(step);
  }

  void begin(MarkBegin mark) {
    if (mark.kind() != MarkBegin.Kind.RECORD && mark.kind() != MarkBegin.Kind.INTERVAL) {
      return;
    }
    if (open.size() == MAX_OPEN) {
      open.remove(0);
    }
    open.add(new Open(mark.id(), shorten(mark.name()), mark.time()));
    if (mark.name().equals(STEP)) {
      stepId = mark.id();
    }
  }

  void meta(MarkMeta meta) {
    if (meta.id() == stepId && (meta.key().equals("n") || meta.key().equals(STEP))) {
      step = shorten(meta.value());
    }
  }

  void end(long id) {
    for (int i = open.size() - 1; i >= 0; i--) {
      if (open.get(i).id() == id) {
        open.remove(i);
        return;
      }
    }
  }

  /** After a loss, a missing end proves nothing. */
  void forget() {
    open.clear();
  }

  void write(StateOutput out, long origin) {
    out.number(stepId);
    out.text(step);
    out.number(open.size());
    for (Open mark : open) {
      out.number(mark.id());
      out.text(mark.name());
      out.number(mark.since() - origin);
    }
  }

  void read(StateInput in, long origin) throws IOException {
    stepId = in.number();
    step = in.text();
    for (int left = in.size(MAX_OPEN); left > 0; left--) {
      open.add(new Open(in.number(), in.text(), origin + in.number()));
    }
  }
}
