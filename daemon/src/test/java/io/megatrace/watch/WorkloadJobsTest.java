package io.megatrace.watch;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.source.CrowdedLogs;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.watch.kafka.TableSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The watcher judges what {@code diagnose} would, in a directory as on a topic. */
class WorkloadJobsTest {
  @TempDir private Path directory;
  private final FakeClock clock = new FakeClock();

  @Test
  void nodesWhoseRestartCountsDifferAreOneJob() throws IOException {
    CrowdedLogs.restartCountsDiffer(directory.resolve("logs"));

    for (String path : List.of("", "logs", "logs/runs", "logs/runs/job", "logs/runs/job+1")) {
      assertThat(watched(path)).as(path).containsExactly("job+1 appeared missing-call [1]");
    }
    assertThat(published()).singleElement().asString().endsWith("appeared missing-call [1]");
  }

  @Test
  void aTrainerAndItsEngineAreOneJob() throws IOException {
    CrowdedLogs.weightSync(directory.resolve("logs"));

    assertThat(watched("logs")).containsExactly("run~2 appeared missing-call [4, 5]");
    assertThat(published()).containsExactly("run~2 appeared missing-call [4, 5]");
  }

  @Test
  void aPartnerThatWentQuietBeforeTheWatcherBeganIsFound() throws IOException {
    CrowdedLogs.weightSync(directory.resolve("logs"));
    Path engine = directory.resolve("logs/runs/run");
    engine.toFile().setLastModified(engine.toFile().lastModified() - 60_000);

    assertThat(watched("logs")).containsExactly("run~2 appeared missing-call [4, 5]");
  }

  @Test
  void stepsThatWereMixedStayApart() throws IOException {
    CrowdedLogs.mixedSteps(directory.resolve("logs"));

    assertThat(watched("logs")).containsExactly("4711 appeared missing-call [2]");
    assertThat(published()).containsExactly("4711 appeared missing-call [2]");
  }

  private List<String> watched(String path) throws IOException {
    nodes();
    return notices(new DirectorySource(directory.resolve(path), clock, warning -> {}));
  }

  private List<String> published() throws IOException {
    return notices(TableSource.of(nodes(), clock));
  }

  private List<String> notices(StateSource source) {
    Journal journal = new Journal(clock);
    Watcher watcher = journal.watch(source, Journal.POLICY);
    watcher.step();
    watcher.step();
    return journal.notices();
  }

  /** Every saved state. The clock is moved to their time. */
  private List<NodeState> nodes() throws IOException {
    List<NodeState> nodes = new ArrayList<>();
    for (RunDirectory run : RunDirectory.under(directory)) {
      for (Path file : run.stateFiles()) {
        nodes.add(StateCodec.decode(Files.readAllBytes(file)));
      }
    }
    long behind = nodes.get(0).heartbeat() - TimeUnit.MILLISECONDS.toNanos(clock.unixMillis());
    clock.reach(clock.nanos() + behind);
    return nodes;
  }
}
