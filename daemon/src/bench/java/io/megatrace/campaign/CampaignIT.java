package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.megatrace.view.Programs;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The short campaign: one stage of each kind. */
class CampaignIT {
  private static final int ROUNDS = 2;

  @TempDir Path directory;

  @ParameterizedTest
  @EnumSource(RoundKind.class)
  void everyCallIsAccountedFor(RoundKind kind) throws Exception {
    assumeTrue(!kind.needsRoot() || "true".equals(System.getenv("CI")) || mayMount());
    if (kind.needsPySpy()) {
      Programs.require("py-spy");
      Programs.require("python3");
    }
    Outcome outcome = Outcome.of(kind, kind.ordinal(), ROUNDS, directory);
    assertThat(outcome.failures()).isEmpty();
    assertThat(outcome.score().calls()).isPositive();
  }

  private static boolean mayMount() throws Exception {
    return new ProcessBuilder("sh", "-c", "unshare -m true").start().waitFor() == 0;
  }
}
