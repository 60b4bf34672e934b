package io.megatrace.cli;

import static io.megatrace.cli.Refusals.refusal;
import static io.megatrace.service.Workload.START;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.Loss;
import io.megatrace.event.RankInfo;
import io.megatrace.record.EventBatch;
import io.megatrace.service.Workload;
import io.megatrace.store.logdir.RankFiles;
import io.megatrace.store.logdir.TestRuns;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TailTest {
  @TempDir Path logs;
  private final List<String> notes = new ArrayList<>();

  private static List<Event> rank(int rank, int calls) {
    List<Event> events = new ArrayList<>(List.of(Workload.info(rank + 1, rank, 2)));
    for (int i = 0; i < calls; i++) {
      events.add(Workload.operation(i, START + i * 10L - rank + 5));
    }
    return events;
  }

  private List<String> tail(Path run, Set<Integer> ranks, Optional<Integer> last)
      throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Tail tail = new Tail(run, rank -> ranks.isEmpty() || ranks.contains(rank), out, notes::add);
    tail.begin(last);
    tail.finish();
    return out.toString(StandardCharsets.UTF_8)
        .lines()
        .map(line -> line.replaceAll(".*Rank (\\d).*opCount (\\d+).*", "$1:$2"))
        .toList();
  }

  @Test
  void mergesByTimeAndSelects() throws IOException {
    Path run = TestRuns.write(logs, Map.of(0, rank(0, 3), 1, rank(1, 2)));
    assertThat(tail(run, Set.of(), Optional.empty()))
        .containsExactly("1:0", "0:0", "1:1", "0:1", "0:2");
    assertThat(tail(run, Set.of(1), Optional.empty())).containsExactly("1:0", "1:1");
    assertThat(tail(run, Set.of(), Optional.of(2))).containsExactly("0:1", "0:2");
    assertThat(tail(run, Set.of(), Optional.of(0))).isEmpty();
    assertThat(notes).isEmpty();
  }

  @Test
  void withNoTextLogTheHistoryGivesTheSameLines() throws IOException {
    Map<Integer, List<Event>> ranks = Map.of(0, rank(0, 30), 1, rank(1, 20));
    Path with = TestRuns.write(logs.resolve("with"), ranks);
    Path without = TestRuns.write(noTextLog(1 << 30), ranks, START);
    assertThat(without.resolve("rank_0.log")).doesNotExist();
    for (Optional<Integer> last : List.of(Optional.<Integer>empty(), Optional.of(12))) {
      assertThat(tail(without, Set.of(), last)).isNotEmpty().isEqualTo(tail(with, Set.of(), last));
    }

    Path made = logs.resolve("made");
    assertThat(
            Megatrace.commandLine()
                .execute("export", "--format", "log", "-o", made.toString(), without.toString()))
        .isZero();
    assertThat(made.resolve("rank_1.log")).hasSameBinaryContentAs(with.resolve("rank_1.log"));
    assertThat(notes).isEmpty();
  }

  @Test
  void followsTheHistoryThroughItsSegmentsAndTornBlocks() throws IOException {
    List<Event> events = rank(0, 5000);
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    try (RankFiles files =
        RankFiles.create(noTextLog(64 << 10), (RankInfo) events.get(0), 0, START)) {
      Tail tail = new Tail(files.run(), rank -> true, out, notes::add);
      tail.begin(Optional.empty());
      for (int from = 0; from < events.size(); from += 7) {
        files.append(EventBatch.of(events.subList(from, Math.min(from + 7, events.size()))));
        int segment = files.flush(false).history().segment();
        Path file = files.historyFolder().resolve("%06d.events".formatted(segment));
        byte[] whole = Files.readAllBytes(file);
        Files.write(file, Arrays.copyOf(whole, whole.length - from % 3));
        tail.survey();
        tail.poll(Long.MAX_VALUE);
        Files.write(file, whole);
      }
      tail.finish();
      assertThat(files.historyFolder().resolve("000003.events")).exists();
      assertThat(tail(files.run(), Set.of(), Optional.of(3000))).hasSize(3000).startsWith("0:2000");
    }
    assertThat(out.toString(StandardCharsets.UTF_8).lines()).hasSize(5000).doesNotHaveDuplicates();
    assertThat(notes).isEmpty();
  }

  private JobSettings noTextLog(long limit) {
    return Workload.settings(logs, "", limit, Map.of("MEGATRACE_TEXT_LOG", "0"));
  }

  @Test
  void tellsOfLostAndTrimmedLines() throws IOException {
    List<Event> lossy = rank(1, 1);
    lossy.add(new Loss(START, 14, 7, Loss.Cause.RING_FULL));
    Path run =
        TestRuns.write(
            Workload.settings(logs, "", 64 << 10, Map.of()),
            Map.of(0, rank(0, 2000), 1, lossy),
            START);
    assertThat(tail(run, Set.of(), Optional.empty())).endsWith("0:1999").doesNotHaveDuplicates();
    assertThat(notes)
        .satisfiesExactly(
            note -> assertThat(note).startsWith("rank 1: 7 operations lost"),
            note -> assertThat(note).startsWith("rank 0: the oldest lines are gone"));
  }

  @Test
  void controlCharactersDoNotReachTheTerminal() throws IOException {
    Files.writeString(logs.resolve("rank_0.log"), "é\u001b[2J\n");
    assertThat(tail(logs, Set.of(), Optional.empty()))
        .singleElement()
        .asString()
        .startsWith("é")
        .doesNotContain("\u001b");
  }

  @Test
  void failuresNameTheirCause() throws IOException {
    assertThat(refusal("tail", logs + "/none"))
        .isEqualTo("megatrace: " + logs + "/none: No such file or directory\n");
    assertThat(refusal("tail", logs.toString())).contains("holds no rank logs");
    TestRuns.write(logs, Map.of(0, rank(0, 1), 1, rank(1, 1)));
    assertThat(refusal("tail", "--rank", "7", logs.toString())).contains("no log of rank 7");
    assertThat(refusal("tail", "-n", "-1", logs.toString())).contains("--lines must be");
    assertThat(refusal("tail")).contains("DIR", "megatrace tail --help");
  }
}
