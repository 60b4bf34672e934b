package io.megatrace.export.ndjson;

import static io.megatrace.export.SampleStreams.T0;
import static io.megatrace.export.SampleStreams.span;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.github.luben.zstd.ZstdInputStream;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import io.megatrace.export.MemoryFiles;
import io.megatrace.export.SampleStreams;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class NdjsonOutputTest {
  private static final ObjectMapper JSON = new ObjectMapper();

  private static List<JsonNode> lines(MemoryFiles files) throws IOException {
    List<JsonNode> lines = new ArrayList<>();
    try (InputStream in =
        new ZstdInputStream(new ByteArrayInputStream(files.bytes("out.rank_3.zst")))) {
      for (String line : new String(in.readAllBytes(), StandardCharsets.UTF_8).lines().toList()) {
        lines.add(JSON.readTree(line));
      }
    }
    return lines;
  }

  private static List<JsonNode> lines(List<Event> events) throws IOException {
    return lines(MemoryFiles.of(new NdjsonOutput(), events));
  }

  @Test
  void writesEveryEventWithItsAncestors() throws IOException {
    List<JsonNode> lines = lines(SampleStreams.rank(3, SampleStreams.HOSTILE));

    assertThat(String.join(" ", lines.stream().map(line -> line.get("type").asText()).toList()))
        .isEqualTo(
            "CommInit ProfileGroupApiStart ProfileCollApiStart ProfileCollApiStop ProfileCollStart"
                + " ProfileCollStop ProfileGroupApiStop ProfileKernelChStart ProfileProxyOpStart"
                + " ProfileProxyStepStart ProfileProxyStepStateRecord ProfileProxyStepStop"
                + " ProfileProxyOpStop ProfileKernelChStop CommDestroy");
    String coll =
        """
        {"type": "ProfileCollStart", "timestamp": 1800000000001003,
         "comm": {"name": %s, "hash": 11832801670342158891, "hash_hex": "0xa4368e6d2264aa2b",
                  "rank": 1, "n_ranks": 4, "n_nodes": 2},
         "context": {"rank": 1, "seq": 1, "func": "AllReduce", "send_buff": 160, "recv_buffer": 176,
                     "count": 1000000, "root": 0, "data_type": "ncclFloat32", "n_channels": 1,
                     "n_warps": 16, "algo": "RING", "proto": "SIMPLE"},
         "id": "3-13", "parent": {"id": "3-12", "parent": {"id": "3-11", "parent": null}}}
        """;
    assertThat(lines.get(4))
        .isEqualTo(JSON.readTree(coll.formatted(JSON.writeValueAsString(SampleStreams.HOSTILE))));
    assertThat(lines.get(8).get("context"))
        .hasToString(
            "{\"rank\":1,\"pid\":4242,\"channel_id\":0,\"peer\":2,\"n_steps\":4,"
                + "\"chunk_size\":65536,\"is_send\":1}");
    JsonNode step = lines.get(10);
    assertThat(step.get("state").asText()).isEqualTo("ProxyStepSendWait");
    assertThat(step.get("trans_size").asLong()).isEqualTo(65536);
    assertThat(step.findValuesAsText("id")).containsExactly("3-16", "3-15", "3-13", "3-12", "3-11");
    assertThat(lines.get(13).at("/context/p_timer").asLong()).isEqualTo(1_010_000);
    assertThat(lines.get(13).get("stop_p_timer").asLong()).isEqualTo(3_010_000);
  }

  @Test
  void offersTheOriginalCodesNames() throws IOException {
    List<JsonNode> lines =
        lines(MemoryFiles.of(new NdjsonOutput(15, Naming.ORIGINAL), SampleStreams.rank(3, "")));

    assertThat(lines)
        .extracting(line -> line.get("type").asText())
        .contains("comm_init", "profile_kernel_ch_stop", "profile_proxy_step_state_record");
    assertThat(lines.get(4).get("timestamp")).hasToString("{\"sec\":1800000000,\"nsec\":1003000}");
    assertThat(Naming.ORIGINAL.type("ProfileP2pStart")).isEqualTo("profile_p2p_start");
  }

  @Test
  void isWholeAfterEveryFlushEvenWhenEmpty() throws IOException {
    List<Event> events = SampleStreams.rank(3, "");
    MemoryFiles empty = new MemoryFiles();
    empty.feed(new NdjsonOutput(), events.subList(0, 1));
    MemoryFiles running = new MemoryFiles();
    running.feed(new NdjsonOutput(), events.subList(0, 7));

    assertThat(empty.bytes("out.rank_3.zst")).isNotEmpty();
    assertThat(lines(empty)).isEmpty();
    assertThat(lines(running)).hasSize(5);
  }

  @Test
  void showsCallsWhenThereWasNoPlugin() throws IOException {
    List<JsonNode> lines =
        lines(
            List.of(
                SampleStreams.info(3, 0),
                SampleStreams.call(T0, 10, OpKind.SEND, 8, 2, Operation.PRELOAD),
                new Return(T0 + 5000, 10, 0),
                new Loss(T0 + 6000, 7, 2, Loss.Cause.RING_FULL)));

    assertThat(lines)
        .extracting(line -> line.get("type").asText())
        .containsExactly("ProfileP2pStart", "ProfileP2pStop", "Loss");
    assertThat(lines.get(0).at("/context/peer").asInt()).isEqualTo(2);
    assertThat(lines.get(0).at("/comm/n_ranks").isNull()).isTrue();
    assertThat(lines.get(2).get("records").asInt()).isEqualTo(7);
  }

  @Test
  void findsACapturesAncestorsLongAfterAndIgnoresStaleStops() throws IOException {
    List<Event> events = new ArrayList<>(SampleStreams.rank(3, "").subList(0, 2));
    SpanDetail capture = new SpanDetail.Api(OpKind.ALL_REDUCE, 1, 7, 0, 0, true);
    events.add(span(T0, 2, 1, SpanType.COLL_API, 0, capture));
    events.add(new SpanStop(T0, 2));
    for (int i = 1; i <= 6000; i++) {
      events.addAll(SampleStreams.allReduce(T0, 10L * i, 1, 1).subList(0, 7));
    }
    events.add(span(T0, 3, 2, SpanType.COLL, 0, SpanDetail.NONE));
    events.add(new SpanStop(T0, 2));
    events.add(new SpanState(T0, 999_999, 9, 0));

    List<JsonNode> lines = lines(events);
    assertThat(lines).hasSize(4 + 6000 * 6);
    assertThat(lines.get(lines.size() - 1).findValuesAsText("id"))
        .containsExactly("3-3", "3-2", "3-1");
  }
}
