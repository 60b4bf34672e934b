package io.megatrace.service;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.PlainRun;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RankRecorderTest {
  private static final RankInfo INFO = Workload.info(1, 0, 2);

  @TempDir Path temp;
  private final List<Event> given = new ArrayList<>(List.of(INFO));

  private record Listener(boolean wantsEvents, List<Event> heard) implements StateListener {
    @Override
    public void event(RankInfo rank, Event event) {
      heard.add(event);
    }
  }

  /** Gives a seat some runs, and returns the bytes of its history. */
  private byte[] play(String logs, List<Output> outputs, StateListener... listeners)
      throws IOException {
    JobSettings settings = Workload.settings(temp.resolve(logs));
    Environment environment = new Environment(Clock.SYSTEM, "node", outputs, List.of(listeners));
    RankRecorder seat =
        new RankRecorder(
            environment, settings, new ProcessMessages(settings, Clock.SYSTEM), new CutFiles());
    seat.accept(INFO);
    seat.begin();
    RandomRuns runs = new RandomRuns(1);
    for (int i = 0; i < 10; i++) {
      PlainRun run = runs.next().run();
      seat.accept(run);
      run.calls(call -> call.events(given::add));
    }
    seat.flush(Workload.START, true);
    seat.close();
    return Files.readAllBytes(seat.files().historyFolder().resolve("000001.events"));
  }

  @Test
  void aRunsEventsGoToTheListenersThatWantThem() throws IOException {
    Listener eager = new Listener(true, new ArrayList<>());
    Listener other = new Listener(false, new ArrayList<>());

    play("logs", List.of(), other, eager);

    assertThat(eager.heard()).isEqualTo(given);
    assertThat(other.heard()).isEmpty();
  }

  @Test
  void anOutputGetsEachCallOfARunAndTheHistoryStillHasItsTables() throws IOException {
    Output output = new CountingOutput("steps", temp.resolve("out"), () -> {});

    byte[] history = play("watched", List.of(output), new Listener(true, new ArrayList<>()));

    assertThat(Files.readAllLines(temp.resolve("out/steps0")))
        .hasSize(Files.readAllLines(temp.resolve("watched/runs/run/rank_0.log")).size() + 1)
        .endsWith("end");
    assertThat(history).isEqualTo(play("alone", List.of()));
  }
}
