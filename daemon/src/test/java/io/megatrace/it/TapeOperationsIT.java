package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Recording;
import io.megatrace.it.TracedJob.Door;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Kernel;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.source.Sources;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Plays every tape through every door into the real library and daemon. */
class TapeOperationsIT {
  private static final int MOST_RANKS = 4;

  @TempDir private static Path temp;

  record Play(String tape, Door door, String detail) {
    Path logs() {
      return temp.resolve(tape + "-" + door + "-" + detail);
    }
  }

  static List<Play> plays() throws IOException {
    List<Play> plays = new ArrayList<>();
    try (Stream<Path> tapes = Files.list(TracedJob.TAPES)) {
      for (Path folder : tapes.filter(Files::isDirectory).sorted().toList()) {
        String tape = folder.getFileName().toString();
        plays.add(new Play(tape, Door.PRELOAD, "calls"));
        for (String detail : List.of("calls", "gpu")) {
          plays.add(new Play(tape, Door.PLUGIN, detail));
          plays.add(new Play(tape, Door.BOTH, detail));
        }
      }
    }
    return plays;
  }

  @BeforeAll
  static void playAll() throws Exception {
    // Lines that are already due play at once, and keep the tape's times.
    String start = Long.toString(System.currentTimeMillis() - 60_000);
    try (TracedJob job = new TracedJob(temp)) {
      for (Play play : plays()) {
        job.door(play.door).env("MEGATRACE_DETAIL", play.detail);
        job.env("NCCL_MEGATRACE_LOG_PATH", play.logs().toString());
        job.tape(play.tape, "--start", start, "--linger", "1ms").status();
      }
      job.drain();
    }
  }

  @ParameterizedTest
  @MethodSource("plays")
  void theRankLogsHoldExactlyTheTapesOperations(Play play) throws IOException {
    int operations = 0;
    for (int rank = 0; rank < MOST_RANKS; rank++) {
      Path tape = TracedJob.TAPES.resolve(play.tape).resolve("rank_" + rank + ".txt");
      List<String> expected =
          Files.exists(tape)
              ? TapeOperations.expected(tape, play.door != Door.PLUGIN, play.door != Door.PRELOAD)
              : List.of();
      Path log = play.logs().resolve("rank_" + rank + ".log");
      String prefix = "^.* \\[Rank " + rank + "\\] ";

      assertThat(Files.exists(log) ? Files.readAllLines(log) : List.<String>of())
          .as("rank " + rank)
          .map(line -> line.replaceFirst(prefix, "").replaceFirst(" stream 0x[0-9a-f]+", ""))
          .containsExactlyElementsOf(expected);
      operations += expected.size();
    }
    assertThat(operations == 0).isEqualTo(play.tape.equals("init-hang"));
  }

  @ParameterizedTest
  @CsvSource({"PLUGIN", "BOTH"})
  void noSmallAllReduceGetsALargeOnesTime(Door door) throws IOException {
    Play play = new Play("alltoall-timing", door, "gpu");
    List<String> allReduces =
        executions(play, 0).stream()
            .filter(done -> done.operation().kind() == OpKind.ALL_REDUCE)
            .map(
                done ->
                    done.bytes() / 1024 + " KiB " + Math.floorDiv(done.kernel().gpuNanos(), 1000))
            .toList();

    // The all-to-all comes after the fifth. The last one's time on channel 0 is never reported.
    assertThat(String.join(", ", allReduces))
        .isEqualTo(
            "16 KiB 11450, 16 KiB 4505, 16 KiB 2408, 65536 KiB 36590, 16 KiB 4528,"
                + " 65536 KiB 35003, 16 KiB 2427, 65536 KiB 34854, 16 KiB -1");
    assertThat(executions(play, 1))
        .filteredOn(done -> done.kernel().timed() && done.operation().kind() == OpKind.ALL_REDUCE)
        .hasSize(8)
        .allMatch(done -> (done.kernel().gpuNanos() > 30_000_000) == (done.bytes() == 64 << 20));
  }

  @Test
  void anAllToAllThatNcclEndedBeforeThePeerCalledItHasNoGpuTime() throws IOException {
    assertThat(executions(new Play("alltoall-timing", Door.BOTH, "gpu"), 0))
        .filteredOn(done -> done.operation().kind() == OpKind.ALL_TO_ALL)
        .map(done -> done.kernel().state() + " " + done.kernel().timed())
        .containsExactly("FINISHED false");
  }

  /** The letters are the operations' states in order: finished, running, queued or unknown. */
  @ParameterizedTest
  @CsvSource({
    "gpu-stall, 0, FFFRQQ",
    "gpu-stall, 1, FFFQQQ",
    "graph-stall, 0, FFFFFFFR",
    "graph-stall, 3, FFFFFFF",
    "p2p-deadlock, 0, FFFFFFFFRQQQQ",
    "ddp, 0, FFFFFFFFFFFFFFFFFF"
  })
  void aStuckOperationIsNotFinished(String tape, int rank, String states) throws IOException {
    for (Door door : List.of(Door.PLUGIN, Door.BOTH)) {
      assertThat(executions(new Play(tape, door, "gpu"), rank))
          .map(Execution::kernel)
          .map(Kernel::state)
          .map(state -> state.name().substring(0, 1))
          .containsExactly(states.split(""));
    }
  }

  @ParameterizedTest
  @CsvSource({"PLUGIN", "BOTH"})
  void eachReplayAfterAnAllToAllGetsItsOwnTime(Door door) throws IOException {
    assertThat(executions(new Play("tour", door, "gpu"), 0))
        .filteredOn(done -> done.operation().is(Operation.REPLAY))
        .map(done -> done.kernel().gpuNanos())
        .containsExactly(4_559_008L, 4_558_048L, 4_558_912L);
  }

  private static List<Execution> executions(Play play, int rank) throws IOException {
    List<Execution> executions = new ArrayList<>();
    OperationAssembler assembler = new OperationAssembler(executions::add);
    Recording.Stream stream = Sources.recording(play.logs()).streams().get(rank);
    stream.replay(assembler, problem -> assertThat(problem).isNull());
    assembler.finish();
    return executions;
  }
}
