package io.megatrace.export.calls;

import static io.megatrace.event.Operation.PRELOAD;
import static io.megatrace.export.SampleStreams.COMM;
import static io.megatrace.export.SampleStreams.T0;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Call;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.export.MemoryFiles;
import io.megatrace.export.SampleStreams;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CallTraceOutputTest {
  private static String trace(Event... calls) throws IOException {
    List<Event> events = new ArrayList<>(List.of(SampleStreams.info(3, 0), SampleStreams.comm("")));
    events.addAll(List.of(calls));
    return MemoryFiles.of(new CallTraceOutput(), events).text("out_3.txt");
  }

  @ParameterizedTest
  @CsvSource({
    "ALL_REDUCE, 0, ncclAllReduce, a0:b0:64:7:0",
    "REDUCE_SCATTER, 0, ncclReduceScatter, a0:b0:64:7:0",
    "REDUCE, 0, ncclReduce, a0:b0:64:7:0:2",
    "ALL_GATHER, 0, ncclAllGather, a0:b0:64:7",
    "ALL_TO_ALL, 0, ncclAlltoAll, a0:b0:64:7",
    "BROADCAST, 0, ncclBroadcast, a0:b0:64:7:2",
    "BROADCAST, 8, ncclBcast, a0:64:7:2",
    "GATHER, 0, ncclGather, a0:b0:64:7:2",
    "SCATTER, 0, ncclScatter, a0:b0:64:7:2",
    "SEND, 0, ncclSend, a0:64:7:2",
    "RECV, 0, ncclRecv, b0:64:7:2",
    "SEND_RECV, 0, ncclSendRecv, a0:64:7:2:b0:-1:-1:-1"
  })
  void givesAnOperationsArgumentsInOrder(OpKind kind, int flags, String name, String arguments)
      throws IOException {
    assertThat(
            trace(
                SampleStreams.call(T0 + 1_999, 10, kind, 64, 2, PRELOAD | flags),
                new Return(T0 + 120_000, 10, 4)))
        .isEqualTo(
            name + ":1800000000.000001:" + arguments + ":c0ffee,4,1:5:1800000000.000120:4\n");
  }

  @Test
  void followsEachCallsSignature() throws IOException {
    assertThat(
            trace(
                new Call(T0, 1, 1, Call.GROUP_START, "", List.of(), 0),
                new Return(T0, 1, 0),
                new Call(T0, 2, 1, "ncclX", "cizph", List.of(0xc0ffeeL, -1L, -1L, 255L, 16L), COMM),
                new Return(T0, 2, 0)))
        .isEqualTo(
            """
            ncclGroupStart:1800000000.000000:1800000000.000000:0
            ncclX:1800000000.000000:c0ffee,4,1:-1:18446744073709551615:ff:10:1800000000.000000:0
            """);
  }

  @Test
  void showsAHungCallAndALossButNoReplay() throws IOException {
    assertThat(
            trace(
                new Loss(T0, 12, 3, Loss.Cause.RING_FULL),
                SampleStreams.call(T0, 10, OpKind.ALL_REDUCE, 64, -1, Operation.REPLAY),
                new Call(T0, 2, 1, Call.GROUP_END, "", List.of(), 0)))
        .isEqualTo(
            """
            megatraceLoss:1800000000.000000:12:1800000000.000000:0
            ncclGroupEnd:1800000000.000000::
            """);
  }
}
