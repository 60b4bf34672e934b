package io.megatrace.watch;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The installed watcher on a real job's log directory. */
class WatchIT {
  private static final String HANG = "appeared missing-call [2]";
  private static final Map<String, String> QUICK = Map.of("NCCL_MEGATRACE_SENSTIME", "500");

  @TempDir private Path directory;

  private static WatchProcess watch(String... arguments) throws Exception {
    return new WatchProcess(List.of(arguments), Map.of());
  }

  @Test
  void reportsAHangAndItsEndWhileAFailingCommandStopsNothing() throws Exception {
    try (LiveJob job = new LiveJob(directory, 1, QUICK);
        WatchProcess watch =
            watch(
                "--stall-after",
                "4s",
                "--act-after",
                "1s",
                "--exec",
                "echo noise; exit 3",
                job.node(0).logs().toString())) {
      job.node(0).daemon();
      job.start(LiveJob.ENDLESS);
      Loopback.await("the job's first steps", () -> job.logged(2) > 2);
      job.signal(2, "STOP");
      Loopback.await(
          "the command",
          () -> watch.errors().contains("megatrace: the --exec command failed with status 3"));
      job.signal(2, "CONT");
      Loopback.await("the hang's end", () -> watch.notices().contains("cleared missing-call [2]"));

      assertThat(watch.notices())
          .filteredOn(line -> !line.contains("pause"))
          .containsExactly(HANG, "cleared missing-call [2]");
      assertThat(watch.errors()).containsOnlyOnce("noise");
      JsonNode finding = watch.lines().get(0).json();
      assertThat(finding.get("waiting")).hasToString("[0,1,3]");
      assertThat(finding.get("summary").asText()).contains("2");
    }
  }

  @Test
  void actsOnlyOnceTheHangHasLastedAndExitsAfterTheCommand() throws Exception {
    Path input = directory.resolve("input.json");
    try (LiveJob job = new LiveJob(directory, 1, QUICK);
        WatchProcess watch =
            watch(
                "--stall-after",
                "2s",
                "--act-after",
                "5s",
                "--exit",
                "--exec",
                "sleep 1; cat > " + input,
                job.node(0).logs().toString())) {
      job.node(0).daemon();
      job.start("hang");

      assertThat(watch.exitStatus()).isEqualTo(1);
      assertThat(watch.notices()).containsExactly(HANG);
      JsonNode given = new WatchProcess.Line(0, Files.readString(input)).json();
      assertThat(given.get("event").asText()).isEqualTo("action");
      assertThat(given.get("culprits")).hasToString("[2]");
      assertThat(given.get("duration_seconds").asDouble()).isGreaterThanOrEqualTo(5);
    }
  }

  @Test
  void aWatcherThatIsStartedAgainDoesNotRunItsCommandTwice() throws Exception {
    Path fired = directory.resolve("fired");
    try (LiveJob job = new LiveJob(directory, 1, QUICK)) {
      job.node(0).daemon();
      job.start("hang");
      for (String word : List.of("first", "first", "other")) {
        String command = "--exec=echo " + word + " >>" + fired;
        String logs = job.node(0).logs().toString();
        try (WatchProcess watch =
            watch("--stall-after=2s", "--act-after=2s", "--exit", command, logs)) {
          assertThat(watch.exitStatus()).isEqualTo(1);
        }
      }
    }
    assertThat(Files.readAllLines(fired)).containsExactly("first", "other");
  }

  @Test
  void refusesNoSourceAndTwo() throws Exception {
    try (WatchProcess none = watch();
        WatchProcess both =
            watch("--kafka", "127.0.0.1:" + Loopback.freePort(), directory.toString())) {
      for (WatchProcess refused : List.of(none, both)) {
        assertThat(refused.exitStatus()).isEqualTo(2);
        assertThat(refused.errors())
            .containsExactly("megatrace: watch needs either a directory or --kafka SERVERS");
      }
    }
  }

  @Test
  void neitherClientIsLoadedUnlessAskedForAndABadVariableCostsNoLogs() throws Exception {
    Path classes = directory.resolve("classes.txt");
    Map<String, String> variables =
        Map.of(
            "NCCL_MEGATRACE_SENSTIME",
            "200",
            "MEGATRACE_KAFKA",
            "no port",
            "MEGATRACE_JAVA_OPTS",
            "-Xlog:class+load:file=" + classes);
    try (LiveJob job = new LiveJob(directory, 1, variables)) {
      var daemon = job.node(0).daemon();
      job.start(LiveJob.ENDLESS);
      Loopback.await("the logs", () -> job.logged(0) > 2);
      assertThat(daemon.err())
          .contains("MEGATRACE_KAFKA is ignored: 'no port' is not a Kafka server");
      assertThat(Files.readAllLines(classes))
          .anyMatch(line -> line.contains("io.megatrace.state.StateCodec"))
          .filteredOn(
              line -> line.contains(" org.apache.kafka.") || line.contains(" io.prometheus."))
          .isEmpty();
    }
  }
}
