package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.job.StepParts;
import io.megatrace.diagnose.job.Steps;
import io.megatrace.text.Text;
import java.util.Arrays;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Steps in words, the same in every view. */
public final class StepText {
  /** Why a step has no parts. */
  public static final String NO_PARTS =
      "the GPU's progress was not recorded, so the time cannot be split into host, GPU and"
          + " communication";

  private StepText() {}

  /** For example {@code 60 steps, median 58 ms}. */
  public static String of(Steps steps) {
    return Text.count(steps.count(), steps.annotated() ? "annotated step" : "step")
        + ", median "
        + Text.duration(steps.medianNanos());
  }

  /** For example {@code the host 2 ms, the GPU's own work 40 ms, communication 16 ms}. */
  public static String of(StepParts parts) {
    return each(part -> Text.duration(parts.of(part)));
  }

  /** For example {@code the GPU's own work}. */
  public static String of(StepParts.Part part) {
    return switch (part) {
      case HOST -> "the host";
      case GPU -> "the GPU's own work";
      case COMMUNICATION -> "communication";
    };
  }

  /** For example {@code the host from 2 ms to 9 ms}, and so on. */
  static String change(StepParts before, StepParts after) {
    return each(
        part -> "from " + Text.duration(before.of(part)) + " to " + Text.duration(after.of(part)));
  }

  private static String each(Function<StepParts.Part, String> words) {
    return Arrays.stream(StepParts.Part.values())
        .map(part -> of(part) + " " + words.apply(part))
        .collect(Collectors.joining(", "));
  }
}
