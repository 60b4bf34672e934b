package io.megatrace.store.ranklog;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.JobSettings;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.record.EventBatch;
import io.megatrace.service.Workload;
import io.megatrace.store.ranklog.RankLogWriter.Position;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RankLogWriterTest {
  private static final RankInfo INFO = Workload.info(1, 0, 2);

  @TempDir Path temp;

  private JobSettings prefixed(String job, int restart) {
    return new JobSettings(
        temp, temp, 3000, true, 1 << 20, "ERROR", "", "", restart, Map.of("TRAIN_JOB_ID", job));
  }

  private static Operation operation(
      long time, OpKind kind, long count, long stream, long opCount, long comm, int flags) {
    return new Operation(
        time, 1, 1, comm, kind, opCount, opCount, count, 7, 0, 3, stream, 0, 0, 0, flags);
  }

  private List<String> write(
      JobSettings settings, RankInfo rank, long saveCount, Operation... operations)
      throws IOException {
    Path log = temp.resolve("rank_0.log");
    try (RankLogWriter writer =
        new RankLogWriter(log, settings, rank, 1 << 20, new Position(0, saveCount, false))) {
      for (Operation operation : operations) {
        writer.append(EventBatch.of(operation));
      }
      writer.flush();
    }
    return Files.readAllLines(log);
  }

  @Test
  void plainLayout() throws IOException {
    assertThat(
            write(
                Workload.settings(temp),
                INFO,
                5,
                operation(
                    1755877674248008482L,
                    OpKind.ALL_REDUCE,
                    25165824,
                    0x562a9d0b5020L,
                    8,
                    -5956285979098587305L,
                    0),
                operation(1755877674248008483L, OpKind.ALL_REDUCE, 1, 1, 9, 1, Operation.CAPTURED),
                operation(1755877675000000007L, OpKind.SEND, 0, 0, 0, 12, 0),
                operation(
                    1755877675000000008L,
                    OpKind.BROADCAST,
                    -1,
                    -1,
                    9,
                    Long.MIN_VALUE,
                    Operation.BCAST)))
        .containsExactly(
            "[save_count 5] [1755877674.248008482] [Rank 0] Fun AllReduce Data 25165824 stream"
                + " 0x562a9d0b5020 opCount 8 groupHash -5956285979098587305",
            "[save_count 5] [1755877675.000000007] [Rank 0] Fun Send Data 0 stream 0x0 opCount 0"
                + " groupHash 12 peer 3",
            "[save_count 5] [1755877675.000000008] [Rank 0] Fun Broadcast Data 18446744073709551615"
                + " stream 0xffffffffffffffff opCount 9 groupHash -9223372036854775808");
  }

  @Test
  void prefixedLayout() throws IOException {
    String head =
        "[job] [0] [10.0.0.1] [node201] [save_count 1] [1768121799.082548236] [Rank 0] [PCI"
            + " 0000:18:00.0] ";
    assertThat(
            write(
                prefixed("job", 0),
                INFO,
                1,
                operation(1768121799082548236L, OpKind.ALL_GATHER, 8, 1, 1, 0x8e5988b6aea85fa7L, 0),
                operation(1768121799082548236L, OpKind.RECV, 8, 0, 0, 0x8e5988b6aea85fa7L, 0)))
        .containsExactly(
            head
                + "[Fun ncclAllGather] [Data 8] [stream 0x1] [opCount 1] [groupHash"
                + " 0x8e5988b6aea85fa7]",
            head
                + "[Fun ncclRecv] [Data 8] [stream 0x0] [opCount 0] [groupHash 0x8e5988b6aea85fa7]"
                + " [peer 3]");
  }

  @Test
  void usersTextCannotBreakALine() throws IOException {
    RankInfo nameless = new RankInfo(0, 1, 0, 0, 1, true, 0, "h".repeat(9999), "", 1, "", "", 0);
    assertThat(
            write(
                prefixed("a] [Rank 9]\n\u001b[2J\u2028é", -1), nameless, 1, Workload.operation(0)))
        .singleElement()
        .asString()
        .startsWith(
            "[a___Rank_9____2J_é] [unknown] [unknown] [" + "h".repeat(128) + "] [save_count 1]")
        .contains("[PCI unknown]");
  }

  @Test
  void numbersReadAsJavaWritesThem() {
    Random random = new Random(1);
    LineBuffer buffer = new LineBuffer();
    for (int round = 0; round < 50_000; round++) {
      long value = round < 11_000 ? round : random.nextLong() >> random.nextInt(64);
      buffer.clear();
      buffer.signed(value);
      buffer.unsigned(value);
      assertThat(new String(buffer.bytes(), 0, buffer.size(), StandardCharsets.US_ASCII))
          .isEqualTo(value + Long.toUnsignedString(value));
    }
  }
}
