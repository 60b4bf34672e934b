package io.megatrace.bench;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.source.TextLogAccuracy;
import io.megatrace.textlog.LineLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** How often the verdict on a simulated job is right when only its text logs are read. */
public final class TextAccuracyBench {
  private TextAccuracyBench() {}

  /** Arguments: the number of seeds, then the layouts if not all. Prints a Markdown table. */
  public static void main(String[] arguments) throws IOException {
    int seeds = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 100;
    List<String> asked =
        List.of(arguments).subList(Math.min(1, arguments.length), arguments.length);
    Path directory = Files.createTempDirectory("text-accuracy");
    System.out.println("Of " + seeds + " jobs: culprit named / healthy rank accused");
    System.out.println("| Layout | healthy | missing-call | mismatch | straggler |");
    for (LineLayout layout : LineLayout.values()) {
      if (asked.isEmpty() || asked.contains(layout.name())) {
        StringBuilder row = new StringBuilder("| " + layout + " |");
        for (Optional<FindingKind> fault : TextLogAccuracy.FAULTS) {
          TextLogAccuracy.Score score = TextLogAccuracy.score(layout, fault, seeds, directory);
          row.append(" %d / %d |".formatted(score.found(), score.wrong().size()));
          score.wrong().forEach(System.err::println);
        }
        System.out.println(row);
      }
    }
    Files.delete(directory);
  }
}
