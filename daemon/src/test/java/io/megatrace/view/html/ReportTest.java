package io.megatrace.view.html;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.megatrace.cli.Megatrace;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Finding.Hop;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.Job;
import io.megatrace.simulate.JobSpec;
import io.megatrace.source.JudgedRun;
import io.megatrace.view.Browser;
import io.megatrace.view.Programs;
import io.megatrace.view.Runs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Opens reports in Chromium. */
@Tag("slow")
class ReportTest {
  private static Browser browser;

  @TempDir Path scratch;

  @BeforeAll
  static void startBrowser(@TempDir Path profile) throws Exception {
    browser = new Browser(profile);
  }

  @AfterAll
  static void stopBrowser() {
    if (browser != null) {
      browser.close();
    }
  }

  @Test
  void aHangLeadsWithItsVerdictAndShowsTheCallThatNeverCame() throws IOException {
    open(Runs.write(logs(), job().plant(FindingKind.MISSING_CALL, 2)));

    assertThat(texts("main > section", "id"))
        .containsExactly("verdict", "waits", "steps", "lateness", "calls", "bandwidth", "unseen");
    assertThat(text("#verdict")).contains("Hang · missing-call", "rank 2", "ranks 0, 1, 3");
    JsonNode graph = chart("waits");
    assertThat(graph.get("nodes").findValuesAsText("label"))
        .containsExactly("ranks 0, 1, 3", "rank 2");
    assertThat(graph.get("edges")).hasToString("[{\"from\":0,\"to\":1}]");
    assertThat(text("#calls th")).contains("Rank 2", "at fault");
    assertThat(texts("#calls td.fault", "innerText")).containsExactly("✕ never called");
    assertThat(chart("bandwidth").get("bandwidth").asBoolean()).isTrue();
  }

  @Test
  void aDeadlockIsDrawnAsACycle() throws IOException {
    open(
        Runs.write(
            logs(), JobSpec.of(2, 1, 2).detail(JobSpec.Detail.GPU).plant(FindingKind.DEADLOCK)));

    assertThat(text("#verdict")).contains("Hang · deadlock");
    assertThat(chart("waits").get("edges"))
        .as("an arrow that leads back")
        .anyMatch(edge -> edge.get("from").asInt() > edge.get("to").asInt());
    assertThat(texts("#calls th b", "innerText")).hasSize(2);
  }

  @Test
  void aMismatchIsMarkedOnItsRow() throws IOException {
    open(Runs.write(logs(), job().plant(FindingKind.MISMATCH, 3)));

    assertThat(text("#calls td.fault")).contains("differs");
  }

  @Test
  void aStragglerIsTheOneHotRow() throws IOException {
    open(Runs.write(logs(), job().plant(FindingKind.STRAGGLER, 1)));

    assertThat(text("#verdict")).contains("Slowdown · straggler");
    JsonNode map = chart("lateness");
    assertThat(map.get("rows").findValuesAsText("culprit"))
        .containsExactly("false", "true", "false", "false");
    double[] millis = new double[4];
    map.get("cells").forEach(cell -> millis[cell.get(1).asInt()] += cell.get(2).asDouble());
    assertThat(millis[1]).isGreaterThan(5 * (millis[0] + millis[2] + millis[3]));
    assertThat(text("#calls td.slow")).contains("later");
  }

  @Test
  void aHealthyRunSaysSoAndClaimsNoBandwidthWithoutGpuTime() throws IOException {
    open(Runs.write(logs(), JobSpec.of(4, 1, 1)));

    assertThat(text("#verdict")).contains("No finding");
    assertThat(text("#bandwidth")).contains("MEGATRACE_DETAIL=gpu").doesNotContain("GB/s");
    assertThat(text("#unseen")).contains("GPU kernels were not recorded");
  }

  @ParameterizedTest
  @EnumSource(value = FindingKind.class, names = "SLOWDOWN", mode = EnumSource.Mode.EXCLUDE)
  void everyKindOfFaultDraws(FindingKind kind) throws IOException {
    JobSpec job = JobSpec.of(4, 2, 2).ranksPerHost(4).detail(JobSpec.Detail.NETWORK).plant(kind);
    JudgedRun judged = Runs.judge(Runs.write(logs(), job));

    open(judged);

    assertThat(texts(".badge", "innerText"))
        .hasSize(Math.max(1, judged.verdict().findings().size()));
  }

  @Test
  void theChartsFollowTheReadersTheme() throws Exception {
    browser.prefer("light");
    open(Runs.write(logs(), job()));
    String picture = "document.querySelector('#lateness canvas').toDataURL()";
    String light = browser.evaluate(picture).asText();

    browser.prefer("dark");

    Programs.await(() -> browser.evaluate(picture).asText(), drawn -> !drawn.equals(light));
    assertThat(browser.evaluate("getComputedStyle(document.body).backgroundColor").asText())
        .isEqualTo("rgb(17, 20, 24)");
  }

  @Test
  void namesStayText() throws IOException {
    JudgedRun run = Runs.judge(Runs.write(logs(), job(), Runs::hostile));
    String name = Runs.HOSTILE + "\ud800";
    Finding finding =
        new Finding(
            FindingKind.MISSING_CALL,
            List.of(2),
            List.of(0),
            name,
            List.of(run.recording().streams().get(2).info()),
            1,
            name,
            run.start(),
            1,
            0,
            true,
            List.of(new Hop(List.of(0), List.of(2), 1, name)),
            List.of(name),
            name);
    Verdict verdict = new Verdict(List.of(finding), List.of(name));

    open(new JudgedRun(run.recording(), run.states(), verdict, run.offsets()));

    assertThat(texts("img, script[src]", "outerHTML")).isEmpty();
    for (String place : List.of("#verdict h2", "#verdict li", "#waits table", "#unseen li")) {
      assertThat(text(place)).contains(Runs.HOSTILE_SHOWN + "\\ud800");
    }
    assertThat(text("#verdict")).contains("Rank 2: " + Runs.HOSTILE_SHOWN);
  }

  @Test
  void thePolicyRunsNoScriptButThePagesOwn() throws IOException {
    open(Runs.write(logs(), job()));
    String tampered =
        Files.readString(page()).replace("<main>", "<script>document.title=1</script>");

    browser.open(Files.writeString(page(), tampered));

    assertThat(browser.evaluate("document.title").asText()).startsWith("Megatrace");
    assertThat(browser.console()).singleElement().asString().contains("Content Security Policy");
  }

  @Test
  void theOriginalsLogsWork() throws IOException {
    open(Runs.textLogs(logs()));

    assertThat(text("#verdict")).contains("missing-call", "Rank 1: no\ufffd\ufffdde");
    assertThat(text("#calls")).contains("AllReduce #20", "never called");
  }

  @Test
  void sixteenThousandRanksAndFindingsMakeASmallPageThatStillNamesTheCulprit() throws IOException {
    List<Integer> ranks = IntStream.range(0, 16_384).boxed().toList();
    List<Hop> chain = new ArrayList<>();
    List<LatenessSection.Late> samples = new ArrayList<>();
    for (int rank : ranks) {
      samples.add(new LatenessSection.Late(rank, rank * 1_000L, rank == 700 ? 5_000_000 : 900));
      if (rank != 9_001) {
        chain.add(new Hop(List.of(rank), List.of((rank + 1) % ranks.size()), rank, "Recv"));
      }
    }
    List<Integer> waiting = ranks.stream().filter(rank -> rank % 2 == 0).toList();
    Finding root =
        new Finding(
            FindingKind.DEAD_RANK,
            List.of(9_001),
            waiting,
            "died",
            List.of(),
            1,
            "",
            1,
            1,
            0,
            true,
            chain,
            List.of(),
            "");
    Html html = new Html();
    VerdictSection.write(html, new Verdict(Collections.nCopies(ranks.size(), root), List.of()));
    WaitSection.write(html, List.of(root), Job.of(List.of(), Thresholds.DEFAULT).labels());
    new LatenessSection(samples, ranks, List.of(root), 0).write(html);

    Files.writeString(page(), Page.render("large", html));
    openPage();

    assertThat(Files.size(page())).isLessThan(2 << 20);
    assertThat(chart("waits").get("nodes").findValuesAsText("label"))
        .containsExactly("16,381 ranks", "rank 8999", "rank 9000", "rank 9001");
    assertThat(chart("lateness").get("rows").findValuesAsText("label"))
        .hasSize(18)
        .startsWith("rank 9001", "rank 700", "ranks 0-1023");
  }

  private static JobSpec job() {
    return JobSpec.of(4, 1, 1).detail(JobSpec.Detail.GPU);
  }

  private Path logs() {
    return scratch.resolve("logs");
  }

  private Path page() {
    return scratch.resolve("report.html");
  }

  private void open(Path run) throws IOException {
    assertThat(Megatrace.commandLine().execute("report", "-o", "" + page(), "" + run)).isZero();
    openPage();
  }

  private void open(JudgedRun run) throws IOException {
    Files.writeString(page(), Report.render(run, share -> {}));
    openPage();
  }

  /** Every page must draw all its charts, log no error and ask for nothing but itself. */
  private void openPage() throws IOException {
    browser.open(page());
    assertThat(browser.console()).isEmpty();
    assertThat(browser.requests()).containsExactly(page().toUri().toString());
    assertThat(texts(".chart:has(canvas)", "id")).hasSameSizeAs(texts(".chart", "id"));
    assertThat(browser.evaluate("document.body.dataset.drawnMs").isTextual()).isTrue();
    assertThat(browser.evaluate("document.documentElement.scrollWidth <= innerWidth").asBoolean())
        .as("the page fits the window")
        .isTrue();
  }

  private static JsonNode chart(String section) throws IOException {
    return browser.evaluate(
        "JSON.parse(document.querySelector('#" + section + " .chart').dataset.chart)");
  }

  private static String text(String selector) throws IOException {
    return texts(selector, "innerText").get(0);
  }

  private static List<String> texts(String selector, String property) throws IOException {
    List<String> texts = new ArrayList<>();
    browser
        .evaluate(
            "[...document.querySelectorAll('%s')].map(e => e.%s)".formatted(selector, property))
        .forEach(text -> texts.add(text.asText()));
    return texts;
  }
}
