package io.megatrace.source;

import java.util.List;
import java.util.SplittableRandom;

/** A text log with bytes changed, and pieces cut, repeated or replaced by ones that mislead. */
public final class MangledText {
  private static final List<String> PIECES =
      List.of(
          "[",
          "]",
          " ",
          "\n",
          "\0",
          "-",
          ".",
          "[Rank ",
          "[Rank 16777215] ",
          "999999999999999999",
          "99999999999999999999999",
          " peer 9999999 ",
          " opCount 0 ",
          " groupHash 0x",
          "\u001f\u008b",
          "\u00ff\u00fe",
          "(\u00b5/\u00fd");

  private MangledText() {}

  /** Each character stands for one byte. */
  public static String of(List<String> lines, SplittableRandom random) {
    return mangle(String.join("\n", lines), PIECES, random.nextInt(25), random);
  }

  /** Any other text with a few changes. These pieces mislead its reader too. */
  public static String of(String text, List<String> pieces, SplittableRandom random) {
    return mangle(text, random.nextBoolean() ? pieces : PIECES, random.nextInt(1, 5), random);
  }

  private static String mangle(
      String original, List<String> pieces, int changes, SplittableRandom random) {
    StringBuilder text = new StringBuilder(original);
    for (int left = changes; left > 0 && text.length() > 0; left--) {
      mutate(text, pieces, random);
    }
    return text.toString();
  }

  private static void mutate(StringBuilder text, List<String> pieces, SplittableRandom random) {
    int at = random.nextInt(50) == 0 ? 0 : random.nextInt(text.length());
    int end = Math.min(text.length(), at + 1 + random.nextInt(400));
    String piece = pieces.get(random.nextInt(pieces.size()));
    switch (random.nextInt(8)) {
      case 0 -> text.setCharAt(at, (char) random.nextInt(256));
      case 1 -> text.delete(at, end);
      case 2 -> text.insert(random.nextInt(text.length()), text.substring(at, end));
      case 3 -> text.insert(at, piece);
      case 4 -> text.setLength(random.nextInt(10) == 0 ? at : text.length() - 1);
      case 5 -> {
        int word = text.indexOf(" ", at) + 1;
        text.replace(word, Math.max(word, text.indexOf(" ", word)), piece);
      }
      default -> text.setCharAt(at, (char) ('0' + random.nextInt(10)));
    }
  }
}
