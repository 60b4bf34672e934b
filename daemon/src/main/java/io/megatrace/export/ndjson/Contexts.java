package io.megatrace.export.ndjson;

import com.fasterxml.jackson.core.JsonGenerator;
import io.megatrace.event.DataTypes;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.SpanDetail;
import java.io.IOException;

/** The keys of each event's {@code context}. A number that was not seen is null. */
final class Contexts {
  private final JsonGenerator json;

  Contexts(JsonGenerator json) {
    this.json = json;
  }

  void write(int rank, SpanDetail detail) throws IOException {
    json.writeObjectFieldStart("context");
    known("rank", rank);
    if (detail instanceof SpanDetail.KernelCh kernel) {
      json.writeNumberField("channel_id", kernel.channel());
      unsigned("p_timer", kernel.timer());
    } else if (detail instanceof SpanDetail.ProxyStep step) {
      json.writeNumberField("step", step.step());
    } else if (detail instanceof SpanDetail.ProxyOp proxy) {
      proxyOp(proxy);
    } else if (detail instanceof SpanDetail.Coll coll) {
      coll(coll);
    } else if (detail instanceof SpanDetail.P2p p2p) {
      work(p2p.kind(), p2p.count(), p2p.dataType());
      unsigned("buff", p2p.buffer());
      known("peer", p2p.peer());
      known("n_channels", p2p.channels());
    } else {
      others(detail);
    }
    json.writeEndObject();
  }

  private void coll(SpanDetail.Coll coll) throws IOException {
    unsigned("seq", coll.seq());
    work(coll.kind(), coll.count(), coll.dataType());
    unsigned("send_buff", coll.sendBuffer());
    unsigned("recv_buffer", coll.recvBuffer());
    known("root", coll.root());
    known("n_channels", coll.channels());
    known("n_warps", coll.warps());
    json.writeStringField("algo", coll.algorithm());
    json.writeStringField("proto", coll.protocol());
  }

  private void proxyOp(SpanDetail.ProxyOp proxy) throws IOException {
    json.writeNumberField("pid", proxy.pid());
    json.writeNumberField("channel_id", proxy.channel());
    json.writeNumberField("peer", proxy.peer());
    json.writeNumberField("n_steps", proxy.steps());
    json.writeNumberField("chunk_size", proxy.chunkSize());
    json.writeNumberField("is_send", proxy.send() ? 1 : 0);
  }

  /** The events that are newer than NCCLTrace, with keys in its style. */
  private void others(SpanDetail detail) throws IOException {
    if (detail instanceof SpanDetail.Api api) {
      work(api.kind(), api.count(), api.dataType());
      if (!api.kind().pointToPoint()) {
        known("root", api.root());
      }
      unsigned("stream", api.stream());
      json.writeBooleanField("graph_captured", api.captured());
    } else if (detail instanceof SpanDetail.GroupApi group) {
      json.writeNumberField("group_depth", group.depth());
      json.writeBooleanField("graph_captured", group.captured());
    } else if (detail instanceof SpanDetail.Launch launch) {
      unsigned("stream", launch.stream());
    } else if (detail instanceof SpanDetail.NetPlugin plugin) {
      json.writeNumberField("plugin_id", plugin.pluginId());
    } else if (detail instanceof SpanDetail.CeColl coll) {
      unsigned("seq", coll.seq());
      work(coll.kind(), coll.count(), coll.dataType());
      known("root", coll.root());
      json.writeNumberField("batch_size", coll.batchSize());
      json.writeNumberField("n_batches", coll.batches());
    } else if (detail instanceof SpanDetail.CeSync sync) {
      json.writeBooleanField("is_complete", sync.complete());
      json.writeNumberField("n_ranks", sync.ranks());
    } else if (detail instanceof SpanDetail.CeBatch batch) {
      json.writeNumberField("n_ops", batch.operations());
      unsigned("total_bytes", batch.bytes());
      json.writeBooleanField("intra_sync", batch.intraSync());
    }
  }

  private void work(OpKind kind, long count, int dataType) throws IOException {
    json.writeStringField("func", kind.label());
    unsigned("count", count);
    json.writeStringField("data_type", DataTypes.name(dataType));
  }

  void known(String key, int value) throws IOException {
    if (value == Event.UNKNOWN) {
      json.writeNullField(key);
    } else {
      json.writeNumberField(key, value);
    }
  }

  void unsigned(String key, long value) throws IOException {
    json.writeFieldName(key);
    if (value >= 0) {
      json.writeNumber(value);
    } else {
      json.writeNumber(Long.toUnsignedString(value));
    }
  }
}
