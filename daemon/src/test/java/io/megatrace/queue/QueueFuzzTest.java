package io.megatrace.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.cli.Recordings;
import io.megatrace.event.Event;
import io.megatrace.event.RankEnd;
import io.megatrace.fuzz.Fuzz;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.history.EventList;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The kept queue of a stalled GPU, damaged wherever it holds anything. */
@Tag("slow")
class QueueFuzzTest {
  private static final int STRETCH = 48;

  @Test
  void itIsRefusedOrGivesEventsThatCanBeSaved(@TempDir Path directory) throws IOException {
    Path queue = directory.resolve("queues/q-rank-1");
    Recordings.unpack("queue-format-3.zip", queue.getParent());
    List<Path> files;
    try (Stream<Path> all = Files.walk(queue)) {
      files = all.filter(Files::isRegularFile).sorted().toList();
    }

    double read =
        Fuzz.rounds(
            150,
            random -> {
              Path file = files.get(random.nextInt(3) == 0 ? 0 : random.nextInt(files.size()));
              byte[] original = Files.readAllBytes(file);
              Files.write(file, damaged(original, random));
              try {
                save(QueueContents.events(queue));
                return true;
              } catch (QueueException refusal) {
                return false;
              } finally {
                Files.write(file, original);
              }
            });

    assertThat(read).isBetween(0.2, 0.95);
  }

  /** Most of a queue's files is zeros. Each stretch that is not has the same chance. */
  private static byte[] damaged(byte[] original, SplittableRandom random) {
    byte[] zeros = new byte[STRETCH];
    int[] used =
        IntStream.range(0, original.length / STRETCH)
            .map(number -> number * STRETCH)
            .filter(at -> !Arrays.equals(original, at, at + STRETCH, zeros, 0, STRETCH))
            .toArray();
    int at = used[random.nextInt(used.length)];
    byte[] stretch = Fuzz.mangle(Arrays.copyOfRange(original, at, at + STRETCH), random);
    byte[] bytes = original.clone();
    System.arraycopy(stretch, 0, bytes, at, stretch.length);
    return bytes;
  }

  private static void save(List<Event> events) throws IOException {
    assertThat(events).last().isInstanceOf(RankEnd.class);
    RankState state = new RankState();
    events.forEach(state.andThen(new OperationAssembler(execution -> {})));
    List<NodeState.Rank> ranks = List.of(new NodeState.Rank(state, 1));
    byte[] saved = StateCodec.encode(new NodeState("run", "node", "host", 1, 1, false, ranks));
    assertThat(StateCodec.encode(StateCodec.decode(saved))).isEqualTo(saved);
    assertThat(EventList.decode(EventList.encode(events))).hasSameSizeAs(events);
  }
}
