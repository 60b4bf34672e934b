package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.event.SpanType;
import io.megatrace.source.Sources;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The orders of callbacks that have crashed or misled other plugins; see {@code test/traps.c}. */
class PluginTrapsIT extends JobFixture {
  private static final Path PROGRAMS = TracedJob.ROOT.resolve("intercept/target/test");

  private TracedJob.Started play(String trap) throws Exception {
    TracedJob.Started started =
        job.door(TracedJob.Door.PLUGIN)
            .env("MEGATRACE_DETAIL", "all")
            .traced(PROGRAMS.resolve("traps").toString(), trap)
            .succeed();
    job.drain();
    return started;
  }

  private List<SpanStart> spans(SpanType type) throws IOException {
    return job.events(0, SpanStart.class).stream().filter(span -> span.type() == type).toList();
  }

  @Test
  void aLateChildHasItsOwnParentAndNoOtherOperation() throws Exception {
    play("late-children");
    List<SpanStart> colls = spans(SpanType.COLL);
    assertThat(spans(SpanType.KERNEL_CH))
        .extracting(SpanStart::parent, SpanStart::operation)
        .containsExactly(
            tuple(colls.get(0).id(), colls.get(0).operation()), tuple(colls.get(1).id(), 0L));
  }

  @Test
  void tooManyRanksGetOneMessageAndShareALog() throws Exception {
    assertThat(play("many-ranks").err().lines())
        .singleElement()
        .asString()
        .contains("More than 64 ranks");
    assertThat(logged(0, "Data")).containsExactly("100", "164", "165");
  }

  @Test
  void tooManyCommunicatorsGetOneMessage() throws Exception {
    assertThat(play("many-communicators").err().lines())
        .singleElement()
        .asString()
        .contains("More than 8192 communicators");
  }

  @Test
  void aStaleStopEndsNothingElse() throws Exception {
    play("stale-stops");
    long running = spans(SpanType.KERNEL_CH).get(1).id();
    assertThat(job.events(0, SpanStop.class)).extracting(SpanStop::id).doesNotContain(running);
    assertThat(job.events(0, SpanState.class))
        .hasSize(3)
        .extracting(SpanState::id)
        .doesNotContain(running);
  }

  @Test
  void anotherProcesssPointersAreNeverParents() throws Exception {
    play("foreign-proxy");
    List<SpanStart> proxies = spans(SpanType.PROXY_OP);
    assertThat(proxies)
        .extracting(SpanStart::parent, SpanStart::comm)
        .containsExactly(
            tuple(0L, 0L),
            tuple(0L, 0L),
            tuple(0L, 0L),
            tuple(spans(SpanType.COLL).get(0).id(), 0x1111L));
    assertThat(spans(SpanType.PROXY_STEP))
        .extracting(SpanStart::parent)
        .isEqualTo(proxies.stream().map(SpanStart::id).toList());
    assertThat(job.events(0, CommEnd.class)).isEmpty();
  }

  @Test
  void spansThatNeverStopHoldNoMemory() throws Exception {
    List<String> kib =
        job.env("MEGATRACE_RING_SIZE", "1M")
            .door(TracedJob.Door.PLUGIN)
            .traced(PROGRAMS.resolve("traps").toString(), "never-stopped")
            .succeed()
            .out()
            .lines()
            .toList();
    assertThat(Long.parseLong(kib.get(2)) - Long.parseLong(kib.get(1)))
        .as("growth over 800,000 spans")
        .isLessThan(256);
  }

  @Test
  void tracingResumesAfterAReload() throws Exception {
    play("reload");
    assertThat(job.events(0, Operation.class))
        .extracting(Operation::comm, Operation::opCount)
        .containsExactly(tuple(0x1111L, 0L), tuple(0x2222L, 0L));
    assertThat(job.events(0, CommEnd.class)).extracting(CommEnd::comm).containsExactly(0x1111L);
    assertThat(spans(SpanType.KERNEL_CH))
        .singleElement()
        .extracting(SpanStart::comm)
        .isNotEqualTo(0x2222L);
  }

  @Test
  void operationsHaveTheCallersValues() throws Exception {
    play("fields");
    assertThat(job.events(0, Operation.class))
        .extracting(Operation::kind, Operation::count, Operation::dataType)
        .containsExactly(
            tuple(OpKind.ALL_GATHER, 10L, 7),
            tuple(OpKind.ALL_REDUCE, 7L, 1),
            tuple(OpKind.BROADCAST, 5L, 9));
    assertThat(job.events(0, CommReady.class))
        .last()
        .extracting(CommReady::name)
        .isEqualTo("tensor \"parallel\"");
    assertThat(spans(SpanType.KERNEL_CH)).extracting(SpanStart::parent).containsExactly(0L);
  }

  @Test
  void aCaptureOutlivesAnyNumberOfDirectCalls() throws Exception {
    play("graphs");
    assertThat(logged(0, "Fun", "Data", "opCount"))
        .hasSize(40_002)
        .endsWith("AllGather 10 40000", "AllGather 10 40001");
  }

  @Test
  void theRarerTypesKeepTheirFields() throws Exception {
    assertThat(play("other-types").out()).contains("mask 32767");
    assertThat(job.events(0, SpanStart.class))
        .extracting(SpanStart::detail)
        .endsWith(
            new SpanDetail.CeColl(OpKind.ALL_TO_ALL, 9, 64, 2, 0, 11, 12),
            new SpanDetail.CeSync(true, 2),
            new SpanDetail.CeBatch(13, 14, true),
            new SpanDetail.NetPlugin(15),
            new SpanDetail.Launch(16),
            SpanDetail.NONE);
    assertThat(job.events(0, SpanState.class)).extracting(SpanState::value).containsExactly(0x11L);
  }

  @Test
  void aDisabledPluginSucceedsAndAsksForNothing() throws Exception {
    job.env("NCCL_MEGATRACE_ENABLE", "0").door(TracedJob.Door.PLUGIN);
    assertThat(job.traced(PROGRAMS.resolve("traps").toString(), "fields").succeed().out())
        .contains("mask 0");
    assertThat(job.queueDirectory()).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(strings = {"10", "12", "13", "14"})
  void theDaemonAndEveryViewTakeCallbacksInAnyOrder(String seed) throws Exception {
    job.door(TracedJob.Door.PLUGIN)
        .env("MEGATRACE_DETAIL", "all")
        .env("NCCL_TRACER_DUMP_FILE_NAME", "trace")
        .env("MEGATRACE_OUTPUT_EVENTS", ".")
        .env("MEGATRACE_OUTPUT_CSV", ".");
    job.traced(PROGRAMS.resolve("fuzz-callbacks").toString(), seed, "3000").succeed();
    // Two ranks can draw one communicator id and place in it, and with those the name of a file.
    assertThat(job.drain().err().lines())
        .allMatch(line -> line.contains("The output 'events' lacks records"));
    assertThat(Sources.recording(job.logs()).streams()).isNotEmpty();
    for (String verb :
        List.of(
            "diagnose",
            "stats",
            "report -o report.html",
            "export --format chrome -o timeline.json")) {
      TracedJob.Started started = job.megatrace((verb + " logs").split(" "));
      assertThat(started.status()).as(started::err).isLessThan(2);
      assertThat(started.err()).doesNotContain("Exception");
    }
  }
}
