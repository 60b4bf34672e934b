package io.megatrace.export.timeline;

import io.megatrace.event.AsyncError;
import io.megatrace.event.Call;
import io.megatrace.event.CommEnd;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.export.timeline.TraceEventFile.Args;
import io.megatrace.source.Stages;
import io.megatrace.text.Text;
import java.util.Locale;
import java.util.function.Consumer;

/** Draws one rank's events as they are replayed, in bounded memory. */
final class RankTimeline implements Consumer<Event> {
  private final Tracks tracks;
  private final OperationSlices operations;
  private final Stages stages;
  private final OpenSlices calls;
  private final SpanSlices spans;
  private final MarkSlices marks;
  private long queueMadeAt;
  private long latest;

  RankTimeline(Tracks tracks) {
    this.tracks = tracks;
    this.operations = new OperationSlices(tracks);
    this.stages = new Stages(operations::accept);
    this.calls = new OpenSlices(tracks);
    this.spans = new SpanSlices(tracks);
    this.marks = new MarkSlices(tracks);
  }

  @Override
  public void accept(Event event) {
    stages.accept(event);
    if (event instanceof Operation operation) {
      capture(operation);
    } else if (event instanceof Return result) {
      calls.returned(result);
    } else if (event instanceof SpanStart span) {
      spans.start(span);
    } else if (event instanceof SpanStop stop) {
      spans.stop(stop);
    } else if (event instanceof SpanState state) {
      spans.state(state);
    } else if (event instanceof Call call) {
      call(call);
    } else if (event instanceof MarkBegin mark) {
      marks.begin(mark);
    } else if (event instanceof MarkMeta meta) {
      marks.describe(meta);
    } else if (event instanceof MarkEnd end) {
      marks.end(end);
    } else if (event instanceof CommEnd end) {
      operations.endUnfinished(end.time());
    } else if (event instanceof Loss loss) {
      lost(loss);
    } else if (event instanceof AsyncError error) {
      failed(error);
    } else if (event instanceof RankEnd end) {
      ended(end);
    } else if (event instanceof RankInfo info) {
      queueMadeAt = info.time();
    }
    latest = Math.max(latest, event.time());
  }

  /** Runs whatever is unfinished to {@code end}, or to the last event if the job has gone on. */
  void finish(long end) {
    long until = Math.max(end, latest);
    stages.finish();
    operations.endUnfinished(until);
    calls.finish(until);
    spans.finish(until);
    marks.finish(until);
  }

  private void capture(Operation operation) {
    if (operation.captured()) {
      String name = operation.kind().label() + " (captured)";
      Track track = tracks.host(operation.thread());
      Args args = json -> operations.arguments(json, operation);
      calls.begin(operation.id(), track, name, operation.time(), args).endExpected =
          operation.is(Operation.PRELOAD);
    }
  }

  /** The library holds back a few calls that precede its queue, which may be before the zero. */
  private void call(Call call) {
    long start = latest > queueMadeAt ? call.time() : Math.max(call.time(), tracks.origin());
    Args args =
        json -> {
          if (call.comm() != 0) {
            json.writeStringField("comm", Text.hash(call.comm()));
          }
          if (start != call.time()) {
            json.writeNumberField("nanos_earlier", start - call.time());
          }
        };
    calls.begin(call.id(), tracks.host(call.thread()), call.function(), start, args);
  }

  /** The slice spans the gap: from the last event that was kept to the report of the loss. */
  private void lost(Loss loss) {
    calls.lost(loss.time());
    spans.lost(loss.time());
    marks.lost(loss.time());
    String name = (loss.records() > 0 ? Text.count(loss.records(), "record") : "Records") + " lost";
    Args args =
        json -> {
          json.writeNumberField("records", loss.records());
          json.writeNumberField("operations", loss.operations());
          json.writeStringField(
              "cause", loss.cause().name().toLowerCase(Locale.ROOT).replace('_', ' '));
        };
    Track track = tracks.named(Track.Kind.LOSS, "Lost records");
    tracks.slice(track, name, Math.min(latest, loss.time()), loss.time(), null, args);
  }

  private void failed(AsyncError error) {
    Args args =
        json -> {
          json.writeStringField("comm", Text.hash(error.comm()));
          json.writeStringField("text", error.text());
        };
    Track track = tracks.named(Track.Kind.HOST, "Process");
    tracks.slice(track, Return.name(error.result()), error.time(), error.time(), null, args);
  }

  private void ended(RankEnd end) {
    String name = end.how() == RankEnd.How.KILLED ? "Process killed" : "Process exited";
    Args args =
        end.status() == Event.UNKNOWN
            ? Args.NONE
            : json -> json.writeNumberField("status", end.status());
    tracks.slice(
        tracks.named(Track.Kind.HOST, "Process"), name, end.time(), end.time(), null, args);
  }
}
