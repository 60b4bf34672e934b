package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.megatrace.event.Event;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.queue.QueueContents;
import io.megatrace.queue.QueueException;
import io.megatrace.record.ControlLayout;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The daemon's reader, on queues that the library wrote and on damaged ones. */
class QueueReaderIT extends JobFixture {
  private Path record(int ranks, String script) throws Exception {
    job.sim(ranks, script).succeed();
    return job.queues().get(0);
  }

  @ParameterizedTest
  @CsvSource({"BOTH, 32M", "PLUGIN, 32M", "PRELOAD, 32M", "BOTH, 256K", "PRELOAD, 256K"})
  void resumingAnywhereGivesEachEventOnce(TracedJob.Door door, String ring) throws Exception {
    job.door(door).env("MEGATRACE_RING_SIZE", ring).env("MEGATRACE_DETAIL", "network");
    Path path =
        record(2, "loop 400 { allreduce 1+i; group { recv 2 from=1-rank; send 2 to=1-rank } }");
    List<Event> whole = QueueContents.events(path);
    Random random = new Random(1);
    List<Event> pieces = QueueContents.inPieces(path, () -> 1 + random.nextInt(600));
    whole.removeIf(RankInfo.class::isInstance);
    pieces.removeIf(RankInfo.class::isInstance);
    assertThat(pieces).hasSizeGreaterThan(2000).isEqualTo(whole);
  }

  @Test
  void damageIsRefusedOrReadButNeverCrashesOrHangs() throws Exception {
    Path path = record(1, "init other; burst 2000");
    Random random = new Random(2);
    List<Path> files =
        List.of(
            path.resolve("control"),
            path.resolve("lane-0/19700101-0000V.cq4"),
            path.resolve("lane-0/metadata.cq4t"));
    int refused = 0;
    for (int round = 0; round < Integer.getInteger("fuzz.rounds", 150); round++) {
      Path file = files.get(round % 7 == 0 ? 2 : round % 2);
      byte[] original = Files.readAllBytes(file);
      byte[] damaged = original.clone();
      int reach = file.equals(files.get(2)) ? 264 : 6000;
      for (int flips = 1 + random.nextInt(12); flips > 0; flips--) {
        damaged[random.nextInt(random.nextBoolean() ? reach : 264)] = (byte) random.nextInt(256);
      }
      Files.write(file, round % 10 == 9 ? Arrays.copyOf(damaged, random.nextInt(reach)) : damaged);
      try {
        assertThat(QueueContents.events(path)).last().isInstanceOf(RankEnd.class);
      } catch (QueueException expected) {
        refused++;
      }
      Files.delete(file);
      Files.write(file, original);
    }
    assertThat(refused).isGreaterThan(30);
  }

  @ParameterizedTest
  @CsvSource({
    "newer, newer than this release",
    "corrupt, corrupt",
    "link, is a link",
    "foreign, belongs to another user"
  })
  void aBadQueueIsSetAsideWhileTheOthersGoOn(String fault, String message) throws Exception {
    record(2, "burst 100");
    Path bad = job.queue(0);
    Path segment = bad.resolve("lane-0/19700101-0000V.cq4");
    switch (fault) {
      case "newer" -> overwrite(bad.resolve("control"), 8, new byte[] {ControlLayout.VERSION + 1});
      case "corrupt" -> overwrite(segment, written(segment) * 3 / 4, new byte[1000]);
      case "link" ->
          Files.createSymbolicLink(segment, Files.move(segment, job.directory().resolve("moved")));
      default -> {
        assumeTrue(
            System.getenv("CI") != null || "root".equals(System.getProperty("user.name")),
            "only root can give a file away");
        Files.setAttribute(bad, "unix:uid", 12_345);
      }
    }
    TracedJob.Started daemon = job.daemon("--once");
    daemon.status();
    assertThat(daemon.err()).contains(message, bad.getFileName().toString());
    assertThat(job.queueDirectory().resolve("set-aside-" + bad.getFileName())).isDirectory();
    assertThat(logged(1, "Data")).isEqualTo(numbers(1, 100));
    assertThat(job.lines(0).size() > 50)
        .as("what came before the damage is logged")
        .isEqualTo(fault.equals("corrupt"));
  }

  /** Where a segment's records end, and only zeros follow. */
  private static int written(Path segment) throws IOException {
    byte[] bytes = Files.readAllBytes(segment);
    int end = bytes.length;
    while (bytes[end - 1] == 0) {
      end--;
    }
    return end;
  }

  private static void overwrite(Path file, long at, byte[] bytes) throws IOException {
    try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
      channel.write(ByteBuffer.wrap(bytes), at);
    }
  }
}
