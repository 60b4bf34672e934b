package io.megatrace.campaign;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** A stage that has been played and audited. */
record Outcome(Score score, List<String> failures) {
  /** If the stage itself goes wrong, all of its rounds have failed. */
  static Outcome of(RoundKind kind, long seed, int rounds, Path directory)
      throws IOException, InterruptedException {
    Instant started = Instant.now();
    Score score = Score.NONE;
    List<String> failures = new ArrayList<>();
    try (Stage stage = new Stage(directory, seed, rounds)) {
      try {
        kind.play.on(stage);
      } catch (InterruptedException cut) {
        throw cut;
      } catch (Exception | AssertionError failure) {
        return new Outcome(new Score(rounds, 0, 0, 0, 0, rounds), List.of(failure.toString()));
      }
      for (Round round : stage.rounds) {
        try {
          score = score.plus(new Audit(stage, round, started).check());
        } catch (Exception | AssertionError failure) {
          score = score.plus(Score.FAILED);
          failures.add(round.directory.getFileName() + ": " + failure);
        }
      }
    }
    return new Outcome(score, failures);
  }
}
