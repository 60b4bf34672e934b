package io.megatrace.textlog;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What single lines mean, whole or cut. */
class LinesTest {
  private static final String HEAD = "[1755877674.248008482] [Rank 3] ";

  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "[save_count 5] " + HEAD + "Fun AllReduce Data 77 stream 0x1f opCount 0 groupHash -59",
        "[save_count 5] " + HEAD + "Fun AllReduce Data 77 stream 0x1f opCount 0 groupHash 1 a b",
        "[save_count 5] " + HEAD + "Fun ncclAllReduce Data 77 stream (nil) opCount 1",
        "[save_count 5] " + HEAD + "Fun AllReduce Data 77 stream 0x1f",
        HEAD + "Fun AllReduce Data 77",
        "[1,3]<stdout>:" + HEAD + "Fun AllReduce  Data 77 \t",
        "[a] [save_count 1] " + HEAD + "[Func ncclAllReduce] [Data 77] [stream 0x1] [opCount 1]",
        "[1.5] [Rank 3] Fun Broadcast Data 9 stream 0x1f opCount 1" + HEAD + "Fun AllReduce Data 77"
      })
  void readsTheCall(String line) throws IOException {
    Operation op = read(line + "\n").operations(3).get(0);

    assertThat(List.of(op.time(), op.kind(), op.count()))
        .containsExactly(1755877674248008482L, OpKind.ALL_REDUCE, 77L);
  }

  @Test
  void takesTheProcessFromPrefixesAndFileName() throws IOException {
    Files.writeString(
        directory.resolve("pod-7_20260111085639_4242.log"),
        "[job] [0] [10.0.0.1] [node201] [save_count 1] "
            + HEAD
            + "[PCI 0000:18:00.0] [Fun ncclAllGather] [Data 8] [stream 0x1] [opCount 1]"
            + " [groupHash 0x8e5988b6aea85fa7]\n");

    Logs logs = Logs.read(directory);

    RankInfo info = logs.all(3, RankInfo.class).get(0);
    assertThat(List.of(info.host(), info.address(), info.gpuPci(), info.pid()))
        .containsExactly("node201", "10.0.0.1", "0000:18:00.0", 4242);
    assertThat(logs.operations(3).get(0).comm()).isEqualTo(0x8e5988b6aea85fa7L);
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void everyLayoutGivesOneCommunicatorNumberedFromZero(LineLayout layout) throws IOException {
    Map<Integer, List<Event>> job = Logs.dataParallel(120);

    Logs logs = Logs.read(layout.write(directory, job));

    long comm = logs.operations(0).get(0).comm();
    for (int rank = 0; rank < 4; rank++) {
      CommReady ready = logs.all(rank, CommReady.class).get(0);
      assertThat(List.of(ready.size(), ready.rank())).containsExactly(4, rank);
      assertThat(logs.all(rank, Loss.class)).isEmpty();
      assertThat(logs.operations(rank))
          .allMatch(op -> op.comm() == comm && op.is(Operation.GUESSED_COMM) != layout.named())
          .usingRecursiveFieldByFieldElementComparatorOnFields("time", "kind", "count", "sequence")
          .isEqualTo(job.get(rank));
    }
  }

  @Test
  void restoresACutHashFromAShorterLine() throws IOException {
    String rest = " stream 0x562a9d0b5020 opCount %d groupHash " + Logs.WORLD;
    String longLine = HEAD + "Fun ncclReduceScatter Data 2684239872" + rest.formatted(1);
    String shortLine = HEAD + "Fun ncclReduce Data 1" + rest.formatted(2);

    Logs logs =
        read("[save_count 1] " + LineLayout.cut(longLine) + "\n[save_count 1] " + shortLine);

    assertThat(longLine).hasSizeGreaterThan(130);
    assertThat(logs.operations(3))
        .extracting(Operation::comm)
        .containsExactly(Logs.WORLD, Logs.WORLD);
  }

  @Test
  void aHashThatIsNeverWholeIsNotTakenForANumber() throws IOException {
    String line =
        LineLayout.cut(
            HEAD
                + "Fun ncclReduceScatter Data 2684239872 stream 0x562a9d0b5020 opCount 1 groupHash "
                + Logs.WORLD);
    String left = line.substring(line.lastIndexOf(' ') + 1);

    CommReady ready = read(line + "\n").all(3, CommReady.class).get(0);

    assertThat(ready.comm()).isNotEqualTo(Long.parseLong(left));
    assertThat(ready.name()).isEqualTo("groupHash " + left + "...");
  }

  @Test
  void aCutOpCountIsTheNextOne() throws IOException {
    String call = "Fun ncclReduceScatter Data %s stream 0x562a9d0b5020 opCount %d groupHash 12";
    String save = "[save_count 1234567890] ";
    String whole = save + HEAD + call.formatted("1", 1233).replace("ReduceScatter", "Reduce");
    String cut = LineLayout.cut(save + HEAD + call.formatted("26842398721", 1234));

    Logs logs = read(whole + "\n" + cut + "\n");

    assertThat(cut).endsWith("opCount 12");
    assertThat(logs.operations(3)).extracting(Operation::opCount).containsExactly(1233L, 1234L);
  }

  @ParameterizedTest
  @EnumSource(LineLayout.class)
  void aLastLineTornAnywhereIsWholeOrGone(LineLayout layout) throws IOException {
    List<String> lines = layout.lines(3, Logs.dataParallel(14).get(3));
    String last = lines.remove(13);
    String before = String.join("\n", lines) + "\n";
    List<Operation> whole = read(before + last + "\n").operations(3);

    assertThat(read(before + last).operations(3)).isEqualTo(whole);
    for (int length = 0; length < last.length(); length++) {
      assertThat(read(before + last.substring(0, length)).operations(3))
          .as(last.substring(0, length))
          .isIn(whole, whole.subList(0, 13));
    }
  }

  private Logs read(String text) throws IOException {
    return Logs.read(Files.writeString(directory.resolve("any.log"), text));
  }
}
