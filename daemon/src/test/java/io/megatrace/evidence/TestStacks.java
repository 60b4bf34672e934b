package io.megatrace.evidence;

import java.util.Arrays;

/** Stacks written by hand. */
public final class TestStacks {
  /** Where the tests' PyTorch is installed. */
  public static final String TORCH = "/env/lib/python3.12/site-packages/torch/";

  private TestStacks() {}

  /** Each frame is {@code function file:line}, the innermost first. */
  public static CallStack stack(String... frames) {
    return new CallStack(Arrays.stream(frames).map(TestStacks::frame).toList());
  }

  /** A process of one thread, as it was sampled. */
  public static Stacks sample(String... frames) {
    return Stacks.of(Stacks.Origin.SAMPLE, stack(frames));
  }

  private static CodeLine frame(String text) {
    int blank = text.indexOf(' ');
    int colon = text.lastIndexOf(':');
    return new CodeLine(
        text.substring(0, blank),
        text.substring(blank + 1, colon),
        Integer.parseInt(text.substring(colon + 1)));
  }
}
