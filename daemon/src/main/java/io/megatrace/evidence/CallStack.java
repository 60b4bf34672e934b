package io.megatrace.evidence;

import java.util.ArrayList;
import java.util.List;

/**
 * Where one thread is.
 *
 * @param frames the innermost first
 */
public record CallStack(List<CodeLine> frames) {
  /** The most frames that are kept. */
  public static final int MAX_DEPTH = 128;

  /** That of a thread of which nothing is known. */
  public static final CallStack EMPTY = new CallStack(List.of());

  /** One that is too deep loses its middle, since both of its ends tell where the thread is. */
  public CallStack {
    if (frames.size() > MAX_DEPTH) {
      List<CodeLine> ends = new ArrayList<>(frames.subList(0, MAX_DEPTH / 2));
      ends.addAll(frames.subList(frames.size() - MAX_DEPTH / 2, frames.size()));
      frames = ends;
    }
    frames = List.copyOf(frames);
  }

  /** Whether it has no frame. */
  public boolean isEmpty() {
    return frames.isEmpty();
  }
}
