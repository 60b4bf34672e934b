package io.megatrace.metrics;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.operation.Execution;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.record.EventBatch;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import io.megatrace.state.NodeState;
import io.megatrace.watch.Loopback;
import io.megatrace.watch.RunStatus;
import io.megatrace.watch.TestFindings;
import io.megatrace.watch.Watcher;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class MetricsTest {
  private static final Path LOGS = Path.of("/logs");
  private static final String ALL_REDUCE = "{op=\"AllReduce\",run=\"simulated\"}";

  private final int port = Loopback.freePort();
  private final InetSocketAddress address = ListenAddress.parse(String.valueOf(port));
  private final AtomicLong clock = new AtomicLong();

  private Map<String, Double> scrape() throws Exception {
    return Loopback.get(port, "/metrics")
        .body()
        .lines()
        .filter(line -> !line.startsWith("#"))
        .collect(
            Collectors.toMap(
                line -> line.substring(0, line.lastIndexOf(' ')),
                line -> Double.valueOf(line.substring(line.lastIndexOf(' ') + 1))));
  }

  private DaemonMetrics daemon() throws IOException {
    return new DaemonMetrics(address, Optional.empty(), clock::get);
  }

  private static List<Execution> feed(DaemonMetrics metrics, JobSpec job) {
    List<Execution> executions = new ArrayList<>();
    for (List<Event> events : JobSimulator.events(job).values()) {
      metrics.events((RankInfo) events.get(0), EventBatch.of(events));
      events.forEach(new OperationAssembler(executions::add));
    }
    metrics.saved(Simulation.of(job).nodes().get(0), LOGS, 2_500_000_000L, 0.25);
    return executions;
  }

  @Test
  void theDaemonCountsOperationsAndTakesBandwidthFromGpuTime() throws Exception {
    JobSpec job = JobSpec.of(4, 1, 1).detail(JobSpec.Detail.GPU).running();
    long calls =
        JobSimulator.events(job).values().stream()
            .flatMap(List::stream)
            .filter(event -> event instanceof Operation op && op.kind() == OpKind.ALL_REDUCE)
            .count();
    try (DaemonMetrics metrics = daemon()) {
      List<Execution> timed =
          feed(metrics, job).stream()
              .filter(e -> e.operation().kind() == OpKind.ALL_REDUCE && e.kernel().gpuNanos() > 0)
              .toList();
      double busBytes = 1.5 * timed.stream().mapToLong(Execution::bytes).sum();
      double seconds = timed.stream().mapToLong(e -> e.kernel().gpuNanos()).sum() / 1e9;
      Map<String, Double> samples = scrape();
      assertThat(timed).isNotEmpty();
      assertThat(samples)
          .containsEntry("megatrace_operations_total" + ALL_REDUCE, (double) calls)
          .containsEntry("megatrace_gpu_duration_seconds_count" + ALL_REDUCE, (double) timed.size())
          .containsEntry("megatrace_flush_delay_seconds{run=\"simulated\"}", 2.5)
          .containsEntry("megatrace_ring_fill_ratio{run=\"simulated\"}", 0.25)
          .containsEntry("megatrace_lost_records_total{rank=\"3\",run=\"simulated\"}", 0.0);
      assertThat(samples.get("megatrace_bus_bandwidth_bytes_per_second" + ALL_REDUCE))
          .isCloseTo(busBytes / seconds, withinPercentage(0.001));
    }
  }

  @Test
  void withoutGpuTimeThereIsNoBandwidthButALocalHangIsFound() throws Exception {
    try (DaemonMetrics metrics = daemon()) {
      feed(metrics, JobSpec.of(4, 1, 1).plant(FindingKind.MISSING_CALL, 2));
      Map<String, Double> samples = scrape();
      assertThat(samples.keySet())
          .noneMatch(name -> name.contains("bus_") || name.contains("gpu_"));
      assertThat(samples.get("megatrace_step_duration_seconds{run=\"simulated\"}")).isPositive();
      assertThat(samples.get("megatrace_progress_age_seconds{rank=\"2\",run=\"simulated\"}"))
          .isBetween(60.0, 61.0);
      assertThat(samples)
          .containsEntry(
              "megatrace_findings{effect=\"hang\",kind=\"missing-call\",run=\"simulated\"}", 1.0);
    }
  }

  @Test
  void theDaemonsSeriesAreBoundedAndEndWithTheirRuns() throws Exception {
    NodeState node = Simulation.of(JobSpec.of(100, 1, 1).ranksPerHost(100).steps(2)).nodes().get(0);
    try (DaemonMetrics metrics = daemon()) {
      for (int run = 0; run < 40; run++) {
        metrics.saved(
            new NodeState("run" + run, "n", "n", node.heartbeat(), 3000, true, node.ranks()),
            LOGS,
            0,
            0);
      }
      assertThat(scrape())
          .containsEntry("megatrace_omitted_runs", 40.0 - DaemonMetrics.MAX_RUNS)
          .hasSize(1 + DaemonMetrics.MAX_RUNS * (LocalRun.MAX_RANKS + 1));
      clock.addAndGet(TimeUnit.MINUTES.toNanos(6));
      assertThat(scrape()).containsOnlyKeys("megatrace_omitted_runs");
    }
  }

  @Test
  void aDaemonThatStopsFlushingIsUnhealthy() throws Exception {
    try (DaemonMetrics metrics = daemon()) {
      feed(metrics, JobSpec.of(4, 1, 1).running());
      assertThat(Loopback.get(port, "/-/healthy").statusCode()).isEqualTo(200);
      clock.addAndGet(TimeUnit.MINUTES.toNanos(2));
      assertThat(Loopback.get(port, "/-/healthy").statusCode()).isEqualTo(503);
    }
  }

  @Test
  void pastTheLimitAWatcherKeepsTheJobsWithFindingsWhateverTheirNames() throws Exception {
    List<RunStatus> runs = new ArrayList<>();
    for (int run = 0; run < 2000; run++) {
      runs.add(run("a".repeat(run % 2 * 200) + run, List.of()));
    }
    runs.add(run("z\"\n}", List.of(TestFindings.hang(FindingKind.DEADLOCK, 0, 42, 0, 1))));
    var status =
        new Watcher.Status(
            runs, Optional.of("no broker"), 3, System.nanoTime(), Duration.ofSeconds(7));
    WatchMetrics metrics = new WatchMetrics(address, () -> status);
    try (metrics) {
      Map<String, Double> samples = scrape();
      assertThat(samples)
          .hasSizeLessThan(8 * WatchMetrics.MAX_RUNS)
          .containsEntry("megatrace_omitted_runs", 2001.0 - WatchMetrics.MAX_RUNS)
          .containsEntry("megatrace_watch_source_up", 0.0)
          .containsEntry("megatrace_watch_rejected_states_total", 3.0)
          .anySatisfy(
              (name, value) ->
                  assertThat(name + "=" + value)
                      .startsWith("megatrace_hang_duration_seconds{kind=\"deadlock\",run=\"z\\\"")
                      .endsWith("=42.0"));
      assertThat(samples.get("megatrace_watch_lag_seconds")).isGreaterThanOrEqualTo(7);
      assertThat(Loopback.get(port, "/-/healthy").body()).isEqualTo("no broker\n");
      assertThatIOException()
          .isThrownBy(this::daemon)
          .withMessageStartingWith("cannot serve metrics on 127.0.0.1:" + port);
    }
  }

  @Test
  void anAddressIsLoopbackUnlessItNamesAHost() {
    assertThat(ListenAddress.parse("9464").getAddress().isLoopbackAddress()).isTrue();
    assertThat(ListenAddress.parse(":9464").getAddress().isLoopbackAddress()).isTrue();
    assertThat(ListenAddress.parse("0.0.0.0:9464").getAddress().isAnyLocalAddress()).isTrue();
    assertThat(ListenAddress.parse("[::1]:80").getPort()).isEqualTo(80);
    for (String bad : List.of("", "0", "70000", "host", "a:b:1")) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> ListenAddress.parse(bad))
          .withMessageContaining("HOST:PORT");
    }
  }

  private static RunStatus run(String name, List<Finding> findings) {
    return new RunStatus(name, new RunStatus.Sums(8, 8, 1, 1, 0, 0, 0, 0), findings, false, 0, 0);
  }
}
