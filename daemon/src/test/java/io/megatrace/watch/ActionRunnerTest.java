package io.megatrace.watch;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ActionRunnerTest {
  @TempDir private Path directory;
  private final List<String> problems = new CopyOnWriteArrayList<>();

  private ActionRunner runner(String command, Duration limit) {
    return new ActionRunner("cd '" + directory + "'; " + command, limit, problems::add);
  }

  @Test
  void theFindingIsInputAndNeverCode() throws Exception {
    String json = "{\"run\":\"$(touch a) `touch b` '; touch c; ' \\\"; touch d\"}";
    ActionRunner runner = runner("cat > got", ActionRunner.TIME_LIMIT);
    runner.submit(json);
    runner.finish();
    assertThat(Files.readString(directory.resolve("got"))).isEqualTo(json + "\n");
    assertThat(directory.toFile().list()).containsExactly("got");
    assertThat(problems).isEmpty();
  }

  @Test
  void aFailureIsToldWithItsStatus() throws Exception {
    ActionRunner runner = runner("exit 7", ActionRunner.TIME_LIMIT);
    runner.submit("x".repeat(1 << 20));
    runner.finish();
    assertThat(problems).containsExactly("the --exec command failed with status 7");
  }

  @Test
  void aSlowCommandHoldsUpNeitherTheCallerNorTheNext() throws Exception {
    ActionRunner runner =
        runner(
            "read who; if [ $who = first ]; then until [ -e second ]; do sleep 0.05; done; fi;"
                + " touch $who",
            Duration.ofMinutes(1));
    runner.submit("first");
    runner.submit("second");
    runner.finish();
    assertThat(directory.toFile().list()).containsExactlyInAnyOrder("first", "second");
  }

  @Test
  void aCommandThatNeitherReadsNorEndsIsKilled() throws Exception {
    ActionRunner runner = runner("exec sleep 600", Duration.ofSeconds(1));
    runner.submit("x".repeat(1 << 20));
    runner.finish();
    assertThat(problems).containsExactly("the --exec command was killed after 1 s");
  }
}
