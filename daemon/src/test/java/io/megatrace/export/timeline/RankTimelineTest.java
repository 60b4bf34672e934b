package io.megatrace.export.timeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.megatrace.event.Call;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkBegin.Kind;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.Return;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import io.megatrace.export.timeline.ImportedTrace.Slice;
import io.megatrace.service.Workload;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.view.Runs;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RankTimelineTest {
  private static final long END = 1_000;

  @TempDir Path scratch;

  @Test
  void annotationsNestAndAnOpenOneRunsToTheEnd() throws IOException {
    ImportedTrace trace =
        draw(
            mark(1, 1, 0, Kind.TRACER, "train"),
            mark(10, 2, 1, Kind.RECORD, "step"),
            new MarkMeta(10, 2, "n", "41"),
            mark(20, 3, 2, Kind.INTERVAL, "load"),
            mark(30, 4, 2, Kind.INTERVAL, "copy"),
            new MarkEnd(40, 3),
            new MarkEnd(50, 4),
            mark(60, 5, 2, Kind.POINT, "ready"),
            new MarkMeta(60, 5, "batch", "7"),
            new MarkEnd(70, 2),
            mark(80, 6, 1, Kind.RECORD, "step"),
            mark(90, 7, 6, Kind.INTERVAL, "load"));

    String track = "Annotations, thread 9";
    assertThat(trace.slices)
        .extracting(Slice::track, Slice::name, Slice::start, Slice::end, Slice::depth)
        .containsExactly(
            tuple(track, "step", 10L, 70L, 0),
            tuple(track, "load", 20L, 40L, 1),
            tuple(track + " (2)", "copy", 30L, 50L, 0),
            tuple(track, "ready", 60L, 60L, 1),
            tuple(track, "step (unfinished)", 80L, END, 0),
            tuple(track, "load (unfinished)", 90L, END, 1));
    assertThat(trace.slices.get(0).args()).isEqualTo(Map.of("tracer", "train", "metadata.n", "41"));
    assertThat(trace.slices.get(3).args()).containsEntry("metadata.batch", "7");
  }

  @Test
  void aCallFromBeforeTheQueueStandsAtTheStart() throws IOException {
    List<Event> events =
        List.of(
            Workload.info(1, 0, 1, 100),
            new Call(10, 1, 9, "ncclGetVersion", "", List.of(), 0),
            new Return(20, 1, 0));

    assertThat(draw(100, events).slices)
        .extracting(Slice::name, Slice::start, Slice::end, Slice::args)
        .containsExactly(tuple("ncclGetVersion", 0L, 0L, Map.of("nanos_earlier", "90")));
  }

  @Test
  void anyNameStaysText() throws IOException {
    String name = Runs.HOSTILE + "\ud800\0";
    Slice slice =
        draw(mark(10, 2, 0, Kind.RECORD, name), new MarkMeta(10, 2, name, name), new MarkEnd(20, 2))
            .slices
            .get(0);

    String shown = Runs.HOSTILE_SHOWN + "\\ud800\\x00";
    assertThat(slice.name()).isEqualTo(shown);
    assertThat(slice.args()).containsEntry("metadata." + shown, shown);
  }

  @Test
  void aCallWhoseEndMayBeLostIsNotShownAsStuck() throws IOException {
    ImportedTrace trace =
        draw(
            new Call(10, 1, 9, Call.GROUP_END, "", List.of(), 0),
            new Loss(50, 1_200, 300, Loss.Cause.RING_FULL),
            operation(60, 2, Operation.PRELOAD | Operation.CAPTURED),
            new Return(65, 2, 0),
            operation(70, 3, Operation.PRELOAD),
            new Return(75, 3, 5),
            operation(80, 4, Operation.PRELOAD),
            new RankEnd(500, RankEnd.How.KILLED, Event.UNKNOWN));

    assertThat(trace.slices)
        .extracting(Slice::name, Slice::start, Slice::end)
        .containsExactlyInAnyOrder(
            tuple("ncclGroupEnd (end not recorded)", 10L, 50L),
            tuple("1,200 records lost", 10L, 50L),
            tuple("AllReduce (captured)", 60L, 65L),
            tuple("AllReduce (failed)", 70L, 75L),
            tuple("AllReduce (unfinished)", 80L, END),
            tuple("Process killed", 500L, 500L));
  }

  @Test
  void onlyAProxyOperationOfTheNetworkCanBeUnfinished() throws IOException {
    ImportedTrace trace =
        draw(
            span(10, 1, 0, SpanType.PROXY_OP, new SpanDetail.ProxyOp(1, 0, 3, 6, 8, true)),
            span(20, 2, 0, SpanType.PROXY_OP, new SpanDetail.ProxyOp(1, 0, 1, 6, 8, false)),
            new SpanState(21, 2, 19, 0),
            span(30, 3, 2, SpanType.PROXY_STEP, new SpanDetail.ProxyStep(0)),
            new SpanStop(40, 3));

    assertThat(trace.slices)
        .extracting(Slice::track, Slice::name, Slice::end)
        .containsExactly(
            tuple("Proxy channel 0 send", "Send to 3", 10L),
            tuple("Proxy channel 0 receive", "Receive from 1 (unfinished)", END),
            tuple("Proxy channel 0 receive, steps", "Step 0", 40L));
  }

  @Test
  @Tag("slow")
  void aProxyOperationThatNeverEndsIsNoNewsHoweverManyThereAre() throws IOException {
    List<Event> events = new ArrayList<>();
    for (int id = 1; id <= OpenSlices.CAPACITY + 1; id++) {
      events.add(span(id, id, 0, SpanType.PROXY_OP, new SpanDetail.ProxyOp(1, 0, 3, 6, 8, true)));
    }

    assertThat(draw(0, events).slices.stream().map(Slice::name).distinct())
        .containsExactly("Send to 3");
  }

  @Test
  @Tag("slow")
  void droppedRepeatedAndSwappedEventsStillGiveAValidTrace() throws IOException {
    List<Event> whole =
        JobSimulator.events(JobSpec.of(2, 1, 2).steps(4).detail(JobSpec.Detail.NETWORK)).get(1);
    for (int seed = 0; seed < 30; seed++) {
      Random random = new Random(seed);
      List<Event> events = new ArrayList<>(whole);
      for (int change = 0; change < 20; change++) {
        events.remove(1 + random.nextInt(events.size() - 1));
        events.add(1 + random.nextInt(events.size() - 1), whole.get(random.nextInt(whole.size())));
        Collections.swap(events, random.nextInt(events.size()), random.nextInt(events.size()));
      }

      assertThat(draw(JobSimulator.START, events).slices).as("seed %d", seed).isNotEmpty();
    }
  }

  private ImportedTrace draw(Event... events) throws IOException {
    return draw(0, List.of(events));
  }

  private ImportedTrace draw(long origin, List<Event> events) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    try (FlowPoints flows = new FlowPoints(scratch, FlowPoints.BATCH)) {
      TraceEventFile file = new TraceEventFile(out, flows, origin, origin, Long.MAX_VALUE);
      RankTimeline timeline = new RankTimeline(new Tracks(file, 0, 0));
      events.forEach(timeline);
      timeline.finish(origin + END);
      file.finish("run", List.of());
    }
    return new ImportedTrace(out.toByteArray());
  }

  private static MarkBegin mark(long time, long id, long parent, Kind kind, String name) {
    return new MarkBegin(time, id, parent, 9, kind, name, 0, Event.UNKNOWN);
  }

  private static SpanStart span(long time, long id, long parent, SpanType type, SpanDetail detail) {
    return new SpanStart(time, id, parent, 8, type, 1, 0, detail);
  }

  private static Operation operation(long time, long id, int flags) {
    return new Operation(time, id, 9, 1, OpKind.ALL_REDUCE, id, id, 8, 7, 0, -1, 0, 0, 0, 0, flags);
  }
}
