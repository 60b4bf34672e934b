package io.megatrace.export.ndjson;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.SerializableString;
import com.fasterxml.jackson.core.io.SerializedString;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import io.megatrace.export.CallsAsSpans;
import io.megatrace.export.Communicators;
import io.megatrace.export.StateNames;
import io.megatrace.operation.Recent;
import io.megatrace.output.Output;
import io.megatrace.text.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;

/** Writes one rank's profiler events as lines of JSON. */
final class NdjsonWriter implements Output.Writer {
  private static final JsonFactory JSON =
      new JsonFactoryBuilder().rootValueSeparator((String) null).build();

  /** How many open spans are remembered, and how many stopped ones that may still get children. */
  private static final int SPANS = 1 << 14;

  /** NCCL's deepest chain has six links. */
  private static final int MAX_DEPTH = 8;

  private final String idPrefix;
  private final Naming naming;
  private final ZstdFrames frames;
  private final JsonGenerator json;
  private final Contexts contexts;
  private final String[] starts;
  private final String[] states;
  private final String[] stops;
  private final CallsAsSpans calls = new CallsAsSpans();
  private final Map<Long, Comm> comms = Recent.map(Communicators.LIMIT);
  private final Map<Long, Span> open = Recent.map(SPANS);
  private final Map<Long, Link> stopped = Recent.map(SPANS);

  /** A capture's API spans, which get children at every replay, perhaps hours later. */
  private final Map<Long, Link> captured = Recent.map(SPANS);

  NdjsonWriter(int rank, Naming naming, ZstdFrames frames) throws IOException {
    this.idPrefix = rank + "-";
    this.naming = naming;
    this.frames = frames;
    this.json = JSON.createGenerator(frames);
    this.contexts = new Contexts(json);
    this.starts = types(naming, "Start");
    this.states = types(naming, "StateRecord");
    this.stops = types(naming, "Stop");
  }

  private static String[] types(Naming naming, String suffix) {
    return Arrays.stream(SpanType.values())
        .map(type -> naming.type("Profile" + type.label() + suffix))
        .toArray(String[]::new);
  }

  @Override
  public void accept(Event original) throws IOException {
    Event event = calls.translate(original);
    if (event instanceof SpanStart start) {
      start(start);
    } else if (event instanceof SpanState state) {
      state(state);
    } else if (event instanceof SpanStop stop) {
      stop(stop);
    } else if (event instanceof CommReady ready) {
      ready(ready);
    } else if (event instanceof CommEnd end && Communicators.isLast(end, calls.plugin())) {
      destroy(end);
    } else if (event instanceof Loss loss) {
      loss(loss);
    }
    if (frames.full()) {
      flush();
    }
  }

  @Override
  public void flush() throws IOException {
    json.flush();
    frames.endFrame();
  }

  private void start(SpanStart start) throws IOException {
    Link link = link(start.id(), parent(start.parent()));
    Span span = new Span(start.type(), start.detail(), comm(start.comm()), link);
    open.put(start.id(), span);
    begin(starts[span.type.ordinal()], start.time(), span);
    endLine();
  }

  private void state(SpanState state) throws IOException {
    Span span = open.get(state.id());
    if (span == null) {
      return;
    }
    if (span.type == SpanType.KERNEL_CH && state.state() == SpanState.KERNEL_CH_STOP) {
      span.stopTimer = state.value();
      return;
    }
    begin(states[span.type.ordinal()], state.time(), span);
    json.writeStringField("state", StateNames.of(state.state()));
    if (span.type == SpanType.PROXY_STEP) {
      contexts.unsigned("trans_size", state.value());
    } else if (span.type == SpanType.PROXY_CTRL) {
      json.writeNumberField("appended_proxy_ops", state.value());
    }
    endLine();
  }

  private void stop(SpanStop stop) throws IOException {
    Span span = open.remove(stop.id());
    if (span == null) {
      return;
    }
    begin(stops[span.type.ordinal()], stop.time(), span);
    if (span.type == SpanType.KERNEL_CH) {
      contexts.unsigned("stop_p_timer", span.stopTimer);
    }
    endLine();
    if (span.detail instanceof SpanDetail.Api api && api.captured()) {
      captured.put(stop.id(), span.link);
    } else if (hasLateChildren(span.type)) {
      stopped.put(stop.id(), span.link);
    }
  }

  private static boolean hasLateChildren(SpanType type) {
    return switch (type) {
      case GROUP, GROUP_API, COLL_API, P2P_API, COLL, P2P, CE_COLL -> true;
      default -> false;
    };
  }

  private Link parent(long id) {
    if (id == 0) {
      return null;
    }
    Span span = open.get(id);
    Link link = span != null ? span.link : stopped.get(id);
    link = link != null ? link : captured.get(id);
    return link != null && link.depth < MAX_DEPTH ? link : link(id, null);
  }

  private Link link(long id, Link parent) {
    return new Link(idPrefix + id, parent, parent == null ? 1 : parent.depth + 1);
  }

  private void ready(CommReady ready) throws IOException {
    Comm known = comms.get(ready.comm());
    Comm comm = describe(ready);
    comm.alive = true;
    comms.put(ready.comm(), comm);
    if (known == null || !known.alive) {
      begin(naming.type("CommInit"), ready.time(), comm);
      endLine();
    }
  }

  private void destroy(CommEnd end) throws IOException {
    Comm comm = comms.get(end.comm());
    if (comm != null && comm.alive) {
      comm.alive = false;
      begin(naming.type("CommDestroy"), end.time(), comm);
      endLine();
    }
  }

  private void loss(Loss loss) throws IOException {
    begin(naming.type("Loss"), loss.time(), Comm.NONE);
    json.writeNumberField("records", loss.records());
    json.writeNumberField("operations", loss.operations());
    json.writeStringField("cause", loss.cause().name().toLowerCase(Locale.ROOT));
    endLine();
  }

  private Comm comm(long id) throws IOException {
    Comm comm = id == 0 ? Comm.NONE : comms.get(id);
    if (comm == null) {
      comm = describe(Communicators.unseen(id, 0));
      comms.put(id, comm);
    }
    return comm;
  }

  /** Every line repeats its communicator, so that is rendered once. */
  private static Comm describe(CommReady comm) throws IOException {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    try (JsonGenerator out = JSON.createGenerator(text)) {
      Contexts fields = new Contexts(out);
      out.writeStartObject();
      out.writeStringField("name", comm.name());
      fields.unsigned("hash", Communicators.hash(comm));
      out.writeStringField("hash_hex", Text.hash(Communicators.hash(comm)));
      fields.known("rank", comm.rank());
      fields.known("n_ranks", comm.size());
      fields.known("n_nodes", comm.nodes());
      out.writeEndObject();
    }
    return new Comm(new SerializedString(text.toString(StandardCharsets.UTF_8)), comm.rank());
  }

  private void begin(String type, long time, Span span) throws IOException {
    begin(type, time, span.comm);
    contexts.write(span.comm.rank, span.detail);
    writeLink(span.link);
  }

  private void begin(String type, long time, Comm comm) throws IOException {
    json.writeStartObject();
    json.writeStringField("type", type);
    if (naming == Naming.README) {
      json.writeNumberField("timestamp", time / 1000);
    } else {
      json.writeObjectFieldStart("timestamp");
      json.writeNumberField("sec", time / 1_000_000_000);
      json.writeNumberField("nsec", time % 1_000_000_000);
      json.writeEndObject();
    }
    json.writeFieldName("comm");
    json.writeRawValue(comm.json);
  }

  private void writeLink(Link link) throws IOException {
    json.writeStringField("id", link.id);
    if (link.parent == null) {
      json.writeNullField("parent");
    } else {
      json.writeObjectFieldStart("parent");
      writeLink(link.parent);
      json.writeEndObject();
    }
  }

  private void endLine() throws IOException {
    json.writeEndObject();
    json.writeRaw('\n');
  }

  private record Link(String id, Link parent, int depth) {}

  private static final class Comm {
    static final Comm NONE = new Comm(new SerializedString("null"), Event.UNKNOWN);

    final SerializableString json;
    final int rank;
    boolean alive;

    Comm(SerializableString json, int rank) {
      this.json = json;
      this.rank = rank;
    }
  }

  private static final class Span {
    final SpanType type;
    final SpanDetail detail;
    final Comm comm;
    final Link link;
    long stopTimer;

    Span(SpanType type, SpanDetail detail, Comm comm, Link link) {
      this.type = type;
      this.detail = detail;
      this.comm = comm;
      this.link = link;
    }
  }
}
