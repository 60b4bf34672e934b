package io.megatrace.export.timeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import io.megatrace.cli.Megatrace;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.event.Event;
import io.megatrace.event.Return;
import io.megatrace.export.timeline.ImportedTrace.Arrow;
import io.megatrace.export.timeline.ImportedTrace.Slice;
import io.megatrace.service.Workload;
import io.megatrace.simulate.JobSpec;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.store.logdir.TestRuns;
import io.megatrace.view.Runs;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("slow")
class TimelineTest {
  private static final long MILLI = 1_000_000;

  @TempDir Path scratch;
  private final StringWriter err = new StringWriter();

  @Test
  void arrowsTieEachCollectiveAcrossRanksAndEachSendToItsReceive() throws IOException {
    ImportedTrace trace =
        export(Runs.write(logs(), job().ranksPerHost(1).detail(JobSpec.Detail.NETWORK)));

    assertThat(trace.processes).containsOnlyKeys(0, 1, 2, 3);
    assertThat(trace.on(2, "Proxy")).isNotEmpty();
    for (String track : List.of("Host calls", "GPU kernels")) {
      List<Arrow> arrows =
          trace.arrows.stream().filter(a -> a.to().track().startsWith(track)).toList();
      List<Slice> tied = new ArrayList<>();
      for (Arrow arrow : arrows) {
        Slice from = arrow.from();
        Slice to = arrow.to();
        assertThat(from.track()).startsWith(track);
        assertThat(from.rank()).isNotEqualTo(to.rank());
        assertThat(from.args().get("comm")).isEqualTo(to.args().get("comm"));
        assertThat(from.args().get("opCount")).isEqualTo(to.args().get("opCount"));
        if (!from.name().equals(to.name()) || from.args().containsKey("peer")) {
          assertThat(List.of(from.name(), to.name())).containsExactlyInAnyOrder("Send", "Recv");
        }
        tied.addAll(List.of(from, to));
      }
      assertThat(trace.on(2, track))
          .filteredOn(slice -> slice.args().containsKey("opCount"))
          .anyMatch(slice -> slice.name().equals("Recv"))
          .allMatch(Set.copyOf(tied)::contains);
    }
  }

  @Test
  void clocksThatAreSecondsApartAreAligned() throws IOException {
    JobSpec job = job().detail(JobSpec.Detail.GPU).ranksPerHost(1).clockSpread(3_000 * MILLI);

    ImportedTrace trace = export(Runs.write(logs(), job));

    assertThat(trace.arrows)
        .filteredOn(a -> a.to().track().startsWith("GPU") && a.to().name().equals("AllReduce"))
        .isNotEmpty()
        .allMatch(arrow -> Math.abs(arrow.from().end() - arrow.to().end()) < 2 * MILLI);
  }

  @Test
  void aHangRunsToTheEndUnderItsFinding() throws IOException {
    JobSpec job =
        JobSpec.of(4, 1, 1).steps(6).detail(JobSpec.Detail.GPU).plant(FindingKind.GPU_STALL, 1);

    ImportedTrace trace = export(Runs.write(logs(), job));

    long end = trace.slices.stream().mapToLong(Slice::end).max().orElseThrow();
    assertThat(trace.on(1, "GPU kernels never started")).isNotEmpty().allMatch(s -> s.end() == end);
    assertThat(trace.on(0, "GPU kernels"))
        .anyMatch(s -> s.track().equals("GPU kernels") && s.name().endsWith("(unfinished)"));
    assertThat(trace.on(1, "Findings"))
        .singleElement()
        .matches(s -> s.name().startsWith("gpu-stall"));
    assertThat(trace.on(0, "Findings"))
        .extracting(Slice::name)
        .containsExactly("Waiting: gpu-stall");
    assertThat(trace.instants).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource(value = FindingKind.class, names = "SLOWDOWN", mode = EnumSource.Mode.EXCLUDE)
  void everyFaultGivesATraceThatPerfettoTakesWhole(FindingKind kind) throws IOException {
    JobSpec job =
        job().seed(kind.ordinal()).detail(JobSpec.Detail.NETWORK).lossChance(0.3).plant(kind);

    assertThat(export(Runs.write(logs(), job)).slices).isNotEmpty();
  }

  @Test
  void ranksAndTimesCutItDown() throws IOException {
    Path run = Runs.write(logs(), job().detail(JobSpec.Detail.GPU));
    ImportedTrace whole = export(run);
    long from = whole.on(0, "GPU").get(15).start() / MILLI;
    long to = whole.on(0, "GPU").get(30).start() / MILLI;
    Instant origin = Instant.parse(whole.root.at("/metadata/origin").asText());

    ImportedTrace cut =
        export(run, "--ranks", "0,2-3", "--from", from + "ms", "--to", "" + origin.plusMillis(to));

    assertThat(cut.processes).containsOnlyKeys(0, 2, 3);
    assertThat(cut.arrows).isNotEmpty();
    assertThat(cut.slices)
        .allMatch(slice -> slice.start() >= from * MILLI && slice.end() <= to * MILLI)
        .hasSameSizeAs(
            whole.slices.stream()
                .filter(s -> s.rank() != 1 && s.start() < to * MILLI && s.end() > from * MILLI)
                .toList());
    long end = whole.slices.stream().mapToLong(Slice::end).max().orElseThrow();
    assertThat(export(run, "--from", "-100ms").slices)
        .isNotEmpty()
        .allMatch(slice -> slice.start() >= end - 101 * MILLI);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "--ranks=9|none of those ranks is in the run, which has 0-3",
        "--ranks=3-1|is not a rank or a range",
        "--from=1d|leave nothing of a run that lasts",
        "--to=1999-01-01T00:00:00Z|leave nothing of a run that lasts",
        "--to=9999-01-01T00:00:00Z|is not a time such as",
        "--from=soon|is not a time such as"
      })
  void aBadChoiceIsRefusedAndKeepsTheOldFile(String option, String message) throws IOException {
    Path run = Runs.write(logs(), job());
    Files.writeString(output(), "old");

    assertThat(execute(run, option)).isEqualTo(2);

    assertThat(err.toString()).contains(message);
    assertThat(output()).hasContent("old");
  }

  @Test
  void theOriginalsLogsAndTheirInvalidTextAreShown() throws IOException {
    ImportedTrace trace = export(Runs.textLogs(logs()));

    assertThat(trace.processes).containsEntry(1, "Rank 1 on no\ufffd\ufffdde");
    assertThat(trace.on(1, "Host calls")).hasSize(20);
    assertThat(trace.arrows).hasSize(20 * 2 + 3);
  }

  @Test
  void aRankWhoseHistoryIsUnreadableDoesNotMoveTheStart() throws IOException {
    Path run = Runs.write(logs(), job());
    JsonNode origin = export(run).root.at("/metadata/origin");
    for (Path file : AtomicFiles.list(RunLayout.history(run, 3), "*")) {
      Files.writeString(file, "overwritten");
    }

    ImportedTrace trace = export(run);

    assertThat(Instant.parse(trace.root.at("/metadata/origin").asText()))
        .isCloseTo(Instant.parse(origin.asText()), within(1, ChronoUnit.SECONDS));
    assertThat(err.toString()).contains("rank_3.history");
  }

  @Test
  void whatAClockStepPutsBeforeTheStartIsNotDroppedInSilence() throws IOException {
    List<Event> events = new ArrayList<>(List.of(Workload.info(1, 0, 1), Workload.ready(5, 0, 1)));
    for (int i = 0; i < 10; i++) {
      long time = Workload.START + (i < 7 ? i + 1 : i - 60_000) * MILLI;
      events.addAll(List.of(Workload.operation(i, time), new Return(time, i + 1, 0)));
    }

    ImportedTrace trace = export(TestRuns.write(logs(), Map.of(0, events)));

    assertThat(trace.on(0, "Host calls")).hasSize(7);
    assertThat(List.of(err.toString(), trace.root.at("/metadata/notes").toString()))
        .allMatch(text -> text.contains("3 slices before the run's start"));
  }

  @Test
  void warnsOnlyOfATraceTooLargeForPerfetto() {
    assertThat(new Timeline.Written(1, Timeline.COMFORTABLE_BYTES).warning()).isEmpty();
    assertThat(new Timeline.Written(1, 3L << 30).warning().orElseThrow())
        .contains("3 GiB", "too large for Perfetto", "--ranks");
  }

  private static JobSpec job() {
    return JobSpec.of(2, 1, 2).steps(8);
  }

  private Path logs() {
    return scratch.resolve("logs");
  }

  private Path output() {
    return scratch.resolve("trace.json");
  }

  private ImportedTrace export(Path run, String... options) throws IOException {
    assertThat(execute(run, options)).as("%s", err).isZero();
    return new ImportedTrace(Files.readAllBytes(output()));
  }

  private int execute(Path run, String... options) {
    List<String> line =
        new ArrayList<>(List.of("export", "--format", "chrome", "-o", "" + output()));
    line.addAll(List.of(options));
    line.add(run.toString());
    return Megatrace.commandLine()
        .setErr(new PrintWriter(err))
        .execute(line.toArray(String[]::new));
  }
}
