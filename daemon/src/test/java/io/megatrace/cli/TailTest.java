package io.megatrace.cli;

import static io.megatrace.service.Workload.START;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.service.Workload;
import io.megatrace.store.logdir.TestRuns;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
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
    Tail tail = new Tail(run, ranks, out, notes::add);
    tail.begin(last);
    tail.finish();
    return out.toString(StandardCharsets.UTF_8)
        .lines()
        .map(line -> line.replaceAll(".*Rank (\\d).*opCount (\\d+).*", "$1:$2"))
        .toList();
  }

  private String failure(String... arguments) {
    StringWriter err = new StringWriter();
    assertThat(Megatrace.commandLine().setErr(new PrintWriter(err)).execute(arguments))
        .isEqualTo(2);
    return err.toString();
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
    assertThat(failure("tail", logs + "/none"))
        .isEqualTo("megatrace: " + logs + "/none: No such file or directory\n");
    assertThat(failure("tail", logs.toString())).contains("holds no rank logs");
    TestRuns.write(logs, Map.of(0, rank(0, 1), 1, rank(1, 1)));
    assertThat(failure("tail", "--rank", "7", logs.toString())).contains("no log of rank 7");
    assertThat(failure("tail", "-n", "-1", logs.toString())).contains("--lines must be");
    assertThat(failure("tail")).contains("DIR", "megatrace tail --help");
  }
}
