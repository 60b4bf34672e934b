package io.megatrace.export.eventtext;

import static io.megatrace.export.SampleStreams.T0;
import static io.megatrace.export.SampleStreams.span;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanType;
import io.megatrace.export.MemoryFiles;
import io.megatrace.export.SampleStreams;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class EventTextOutputTest {
  private static final String FILE =
      "out/my_profiler_rank1_comm" + SampleStreams.COMM_DECIMAL + ".log";

  @Test
  void writesTheMinimalPluginsLines() throws IOException {
    assertThat(MemoryFiles.of(new EventTextOutput(), SampleStreams.rank(3, "")).text(FILE))
        .isEqualTo(
            """
            === Profiler initialized ===
            Rank: 1/4, CommId: 11832801670342158891, CommName: (null)
            [1.000] START GroupAPI (depth=1)
            [1.001] START Collective: ncclAllReduce(count=1000000, dtype=ncclFloat32, root=0)
            [1.002] STOP Collective: ncclAllReduce (duration=0.001 ms)
            [1.003] START Coll Exec: ncclAllReduce(seq=1, algo=RING, proto=SIMPLE, channels=1)
            [1.004] STOP Coll Exec: ncclAllReduce (duration=0.001 ms)
            [1.005] STOP GroupAPI (duration=0.005 ms)
            [1.010] START KernelCh: channel=0
            [1.011] START ProxyOp: channel=0, peer=2, steps=4, send=1
            [1.012] START ProxyStep: step=3
            [1.013] STATE ProxyStep -> ProxyStepSendWait
            [1.014] STOP ProxyStep (duration=0.002 ms)
            [1.015] STOP ProxyOp (duration=0.004 ms)
            [3.010] STATE KernelCh -> KernelChStop
            [3.010] STOP KernelCh (duration=2.000 ms)
            === Profiler finalized ===
            """);
  }

  @Test
  void showsSendsLossesAndAHostileNameAsText() throws IOException {
    List<Event> events =
        List.of(
            SampleStreams.info(3, SampleStreams.EVERYTHING),
            SampleStreams.comm("a\nb\033"),
            span(
                T0, 1, 0, SpanType.P2P_API, 0, new SpanDetail.Api(OpKind.SEND, 8, 7, -1, 0, false)),
            span(T0, 2, 1, SpanType.P2P, 0, new SpanDetail.P2p(OpKind.SEND, 0, 8, 7, 2, 4)),
            new Loss(T0, 5, 1, Loss.Cause.RING_FULL));

    assertThat(MemoryFiles.of(new EventTextOutput(), events).text(FILE))
        .endsWith(
            """
            CommName: a\\nb\\x1b
            [0.000] START P2P: ncclSend(count=8, dtype=ncclFloat32)
            [0.000] START P2P Exec: ncclSend(peer=2, channels=4)
            [0.000] LOST 5 records
            """);
  }

  @Test
  void servesMoreCommunicatorsThanItKeepsOpen() throws IOException {
    List<Event> events = new ArrayList<>(List.of(SampleStreams.info(0, SampleStreams.EVERYTHING)));
    for (long comm = 1; comm <= 200; comm++) {
      events.add(new CommReady(T0, comm, 2, 0, 1, comm, 0, "", true));
    }
    for (long comm = 1; comm <= 200; comm++) {
      events.add(new SpanStart(T0, comm, 0, 1, SpanType.GROUP, comm, 0, SpanDetail.NONE));
    }
    MemoryFiles files = MemoryFiles.of(new EventTextOutput(), events);

    assertThat(files.names()).hasSize(200).allMatch(name -> files.text(name).lines().count() == 3);
  }
}
