package io.megatrace.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.it.TracedJob;
import io.megatrace.view.Programs;
import io.megatrace.watch.LiveJob;
import io.megatrace.watch.Loopback;
import io.megatrace.watch.WatchProcess;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The shipped rules and dashboard, in a real Prometheus that scrapes a real daemon and watcher. */
class PrometheusIT {
  private static final Path DEPLOY = TracedJob.ROOT.resolve("daemon/deploy");
  private static final Path RULES = DEPLOY.resolve("prometheus/rules.yml");
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Pattern METRIC = Pattern.compile("megatrace_\\w+");
  private static final String CONFIG =
      """
      global: {scrape_interval: 1s, evaluation_interval: 1s}
      rule_files: ['%s']
      scrape_configs:
        - job_name: megatrace
          static_configs: [{targets: ['127.0.0.1:%d', '127.0.0.1:%d']}]
      """;

  private final int daemonPort = Loopback.freePort();
  private final int watchPort = Loopback.freePort();
  private final int port = Loopback.freePort();

  @TempDir private Path directory;

  @Test
  void theRulesPassTheirOwnTests() throws Exception {
    assertThat(promtool("", "test", "rules", DEPLOY + "/prometheus/rules.test.yml"))
        .contains("SUCCESS");
  }

  @Test
  void rulesAndManualNameOnlyAndAllTheSeriesThatExist() throws IOException {
    List<String> all = List.of(Series.values()).stream().map(Series::metric).toList();
    assertThat(all).containsAll(metricsIn(RULES));
    assertThat(metricsIn(TracedJob.ROOT.resolve("docs/metrics.md"))).containsAll(all);
  }

  @Test
  void aPlantedHangFiresTheAlertAndEveryPanelHasData() throws Exception {
    Process prometheus = startPrometheus();
    Map<String, String> variables =
        Map.of(
            "NCCL_MEGATRACE_SENSTIME", "500", "MEGATRACE_DETAIL", "gpu", "MEGATRACE_RUN_ID", "llm");
    try (LiveJob job = new LiveJob(directory, 1, variables);
        WatchProcess watch =
            new WatchProcess(
                List.of(
                    "--stall-after",
                    "5s",
                    "--metrics",
                    "" + watchPort,
                    job.node(0).logs().toString()),
                Map.of())) {
      job.node(0).daemon("--metrics", "" + daemonPort);
      job.start(LiveJob.ENDLESS);
      awaitAnswer("rate(megatrace_bus_bytes_total[1m]) > 0");
      awaitAnswer("rate(megatrace_run_operations_total[1m]) > 0");
      assertThat(query("ALERTS{alertname='MegatraceHang'}")).isEmpty();

      job.signal(2, "STOP");
      awaitAnswer(
          "ALERTS{alertname='MegatraceHang', alertstate='firing', run='llm', kind='missing-call'}");
      assertThat(watch.notices()).contains("appeared missing-call [2]");
      for (String expression : dashboardQueries()) {
        assertThat(query(expression)).as(expression).isNotEmpty().allMatch(Double::isFinite);
      }
      for (int target : List.of(daemonPort, watchPort)) {
        assertThat(Loopback.get(target, "/-/healthy").statusCode()).isEqualTo(200);
        assertThat(promtool(Loopback.get(target, "/metrics").body(), "check", "metrics")).isBlank();
      }

      job.kill();
      Loopback.await("the alert's end", () -> query("ALERTS{alertname='MegatraceHang'}").isEmpty());
    } finally {
      prometheus.destroyForcibly().waitFor();
    }
  }

  private Process startPrometheus() throws IOException {
    Path config =
        Files.writeString(
            directory.resolve("prometheus.yml"), CONFIG.formatted(RULES, daemonPort, watchPort));
    return new ProcessBuilder(
            Programs.require("prometheus").toString(),
            "--config.file=" + config,
            "--storage.tsdb.path=" + directory.resolve("data"),
            "--web.listen-address=127.0.0.1:" + port)
        .redirectErrorStream(true)
        .redirectOutput(directory.resolve("prometheus.log").toFile())
        .start();
  }

  /** Every panel's queries, and the selector that lists the runs, as Grafana would send them. */
  private static List<String> dashboardQueries() throws IOException {
    JsonNode dashboard = JSON.readTree(DEPLOY.resolve("grafana/megatrace.json").toFile());
    List<String> queries = new ArrayList<>(dashboard.findValuesAsText("expr"));
    assertThat(queries).hasSizeGreaterThanOrEqualTo(dashboard.get("panels").size());
    queries.add(
        dashboard
            .at("/templating/list/1/query")
            .asText()
            .replaceAll("label_values\\((.*), run\\)", "$1"));
    return queries.stream()
        .map(query -> query.replace("$run", "llm").replace("$__rate_interval", "10m"))
        .toList();
  }

  private void awaitAnswer(String expression) throws Exception {
    Loopback.await(expression, () -> !query(expression).isEmpty());
  }

  /** While Prometheus is starting its answer is no JSON, which is an IOException. */
  private List<Double> query(String expression) throws IOException, InterruptedException {
    String path = "/api/v1/query?query=" + URLEncoder.encode(expression, StandardCharsets.UTF_8);
    JsonNode answer = JSON.readTree(Loopback.get(port, path).body());
    assertThat(answer.path("status").asText())
        .as("%s: %s", expression, answer)
        .isEqualTo("success");
    return answer.findValues("value").stream()
        .map(value -> value.get(1).asDouble(Double.NaN))
        .toList();
  }

  private static List<String> metricsIn(Path file) throws IOException {
    return METRIC.matcher(Files.readString(file)).results().map(MatchResult::group).toList();
  }

  private static String promtool(String input, String... arguments) throws Exception {
    List<String> command = new ArrayList<>(List.of(Programs.require("promtool").toString()));
    command.addAll(List.of(arguments));
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    try (OutputStream stdin = process.getOutputStream()) {
      stdin.write(input.getBytes(StandardCharsets.UTF_8));
    }
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }
}
