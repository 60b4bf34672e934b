package io.megatrace.view.html;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Verdict;
import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Kernel;
import io.megatrace.service.Workload;
import io.megatrace.simulate.JobSpec;
import io.megatrace.source.JudgedRun;
import io.megatrace.source.OperationKey;
import io.megatrace.source.Stages.Stage;
import io.megatrace.store.logdir.TestRuns;
import io.megatrace.view.Runs;
import io.megatrace.view.html.LastCalls.Entry;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the report's sections say, which needs no browser. */
class SectionsTest {
  private static final int FLOAT = 7;

  @TempDir Path logs;

  @Test
  void callsDifferWhereTheDiagnosisSaysSo() {
    Entry ring = entry(execution(OpKind.ALL_REDUCE, 8, FLOAT, "LL"));
    Entry send = entry(execution(OpKind.SEND, 8, Event.UNKNOWN, ""));

    assertThat(ring.contradicts(entry(execution(OpKind.ALL_REDUCE, 8, FLOAT, "SIMPLE")))).isTrue();
    assertThat(ring.contradicts(entry(execution(OpKind.ALL_REDUCE, 8, FLOAT, "")))).isFalse();
    assertThat(send.contradicts(entry(execution(OpKind.RECV, 9, Event.UNKNOWN, "")))).isTrue();
    assertThat(send.contradicts(entry(execution(OpKind.RECV, 2, FLOAT, "")))).isFalse();
  }

  @Test
  void callsWithoutASizeInBytesAreCounted() {
    SizesSection sizes = new SizesSection();
    sizes.accept(execution(OpKind.ALL_REDUCE, 0, FLOAT, ""));
    assertThat(written(sizes)).doesNotContain("No operation was recorded");

    sizes.accept(execution(OpKind.ALL_REDUCE, 8, FLOAT, ""));
    sizes.accept(execution(OpKind.BROADCAST, 8, Event.UNKNOWN, ""));
    assertThat(written(sizes)).contains("Left out: 2 calls");
  }

  @Test
  void aCulpritWithoutALogHasARowOfLateness() {
    Finding absent =
        new Finding(
            FindingKind.INIT_STALL,
            List.of(1),
            List.of(0, 2),
            "",
            List.of(),
            1,
            "",
            5,
            9,
            0,
            true,
            List.of(),
            List.of(),
            "");
    Html html = new Html();

    new LatenessSection(List.of(), List.of(0, 2), List.of(absent), 0).write(html);

    assertThat(html.toString()).contains("<td>rank 1</td><td>9 ns · init-stall</td>");
  }

  @Test
  void aNoteKeepsTheNameOfItsFile() throws IOException {
    JudgedRun run = Runs.judge(Runs.write(logs, JobSpec.of(2, 1, 1).steps(2)));
    Verdict verdict = new Verdict(List.of(), List.of("logs/rank_0.log is damaged"));

    assertThat(render(new JudgedRun(run.recording(), run.states(), verdict, run.offsets())))
        .contains("<li>logs/rank_0.log is damaged");
  }

  @Test
  void trimmedHistoryIsAmongWhatWasNotSeen() throws IOException {
    List<Event> events = new ArrayList<>(List.of(Workload.info(1, 0, 1), Workload.ready(5, 0, 1)));
    for (int i = 0; i < 100_000; i++) {
      events.add(Workload.operation(i, Workload.START + (long) i * i));
    }
    JobSettings small =
        new JobSettings(
            logs, logs, 3000, false, 64 << 10, "ERROR", "", "", Event.UNKNOWN, Map.of());
    Path run = TestRuns.write(small, Map.of(0, events), events.get(events.size() - 1).time());

    assertThat(render(Runs.judge(run))).contains("The size limit trimmed the history of rank 0");
  }

  /** The page's body alone, which keeps a failure's message short. */
  private static String render(JudgedRun run) throws IOException {
    String page = Report.render(run, share -> {});
    return page.substring(page.indexOf("<main>"), page.indexOf("</main>"));
  }

  private static String written(SizesSection sizes) {
    Html html = new Html();
    sizes.write(html, "");
    return html.toString();
  }

  private static Execution execution(OpKind kind, long count, int type, String protocol) {
    Operation call = new Operation(1, 1, 0, 5, kind, 0, 0, count, type, -1, -1, 0, 0, 0, 0, 0);
    String algorithm = protocol.isEmpty() ? "" : "RING";
    return new Execution(call, null, 0, 0, algorithm, protocol, 1, Kernel.UNKNOWN, false);
  }

  private static Entry entry(Execution execution) {
    return new Entry(execution, Stage.PASSED, new OperationKey(1, 0), 0);
  }
}
