package io.megatrace.evidence;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Where one thread is. Its text is raw.
 *
 * @param frames the innermost first
 */
public record CallStack(List<CodeLine> frames) {
  /** The most frames that are kept. */
  public static final int MAX_DEPTH = 128;

  /** That of a thread of which nothing is known. */
  public static final CallStack EMPTY = new CallStack(List.of());

  /** Functions whose names say nothing of what a line does. */
  private static final Set<String> TOP_LEVEL = Set.of("<module>", "main");

  /** Those of decorators, which stand between a call and the function that it names. */
  private static final Set<String> DECORATORS =
      Set.of("wrapper", "wrapped", "inner", "decorate_context", "wrap_func", "_fn");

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

  /** Whether any frame is in the user's own code. */
  public boolean reachesOwnCode() {
    return frames.stream().anyMatch(CodeLine::own);
  }

  /** The index of the frame that tells a user most: their own innermost, else the innermost. */
  public int lead() {
    return IntStream.range(0, frames.size()).filter(i -> frames.get(i).own()).findFirst().orElse(0);
  }

  /** The library's frames that the user's innermost line has called; all, if none is the user's. */
  public List<CodeLine> inner() {
    return reachesOwnCode() ? frames.subList(0, lead()) : frames;
  }

  /**
   * The leading frame in words, such as {@code __getitem__ (data/shards.py:59)}. A line at the top
   * level goes by what it calls: {@code backward (train.py:88)}. The stack must not be empty.
   */
  public String place() {
    int lead = lead();
    int named = lead;
    if (TOP_LEVEL.contains(frames.get(lead).function()) && lead > 0) {
      do {
        named--;
      } while (named > 0 && DECORATORS.contains(frames.get(named).function()));
    }
    return frames.get(named).function() + location(frames.get(lead), scriptFolder());
  }

  /** Each frame in words, the innermost first. */
  public List<String> lines() {
    String folder = scriptFolder();
    return frames.stream().map(frame -> frame.function() + location(frame, folder)).toList();
  }

  private static String location(CodeLine frame, String scriptFolder) {
    return " ("
        + frame.shortFile(scriptFolder)
        + (frame.line() > 0 ? ":" + frame.line() : "")
        + ")";
  }

  private String scriptFolder() {
    for (int i = frames.size() - 1; i >= 0; i--) {
      String file = frames.get(i).file();
      if (frames.get(i).own() && !file.startsWith("<")) {
        return file.substring(0, file.lastIndexOf('/') + 1);
      }
    }
    return "";
  }
}
