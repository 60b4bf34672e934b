package io.megatrace.export.timeline;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.export.timeline.ImportedTrace.Slice;
import io.megatrace.export.timeline.TraceEventFile.Args;
import io.megatrace.source.OperationKey;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TraceEventFileTest {
  private static final long ORIGIN = 1_798_171_684_610_728_818L;

  @TempDir Path scratch;
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private FlowPoints flows;
  private TraceEventFile file;

  @BeforeEach
  void start() throws IOException {
    flows = new FlowPoints(scratch, 300);
    file = new TraceEventFile(out, flows, ORIGIN, ORIGIN, Long.MAX_VALUE);
  }

  @AfterEach
  void leavesNoScratchFile() throws IOException {
    flows.close();
    assertThat(scratch).isEmptyDirectory();
  }

  @ParameterizedTest
  @EnumSource(names = {"HOST", "GPU"})
  void slicesInAnyOrderNestAndKeepTheirOwnArrows(Track.Kind kind) throws IOException {
    Random random = new Random(5);
    int count = 2_000;
    for (int rank = 0; rank < 3; rank++) {
      Track track = new Track(rank, kind, "track", 0);
      for (int i = 0; i < count; i++) {
        long start = ORIGIN + random.nextInt(3_000);
        long end = start + random.nextInt(random.nextInt(10) == 0 ? 500 : 6);
        file.slice(track, "op " + i, start, end, new OperationKey(i % 7, i), Args.NONE);
      }
    }

    ImportedTrace trace = finish();

    assertThat(trace.slices).hasSize(3 * count);
    assertThat(trace.arrows)
        .hasSize(2 * count)
        .allMatch(a -> a.from().name().equals(a.to().name()) && a.from().rank() != a.to().rank());
  }

  @Test
  void parentsShareTheLaneOfTheirChildrenHoweverLongTheRun() throws IOException {
    Track track = new Track(0, Track.Kind.ANNOTATION, "track", 0);
    for (long step = ORIGIN; step < ORIGIN + 500_000; step += 100) {
      file.slice(track, "child", step + 10, step + 20, null, Args.NONE);
      file.slice(track, "step", step, step + 100, null, Args.NONE);
    }

    assertThat(finish().slices)
        .hasSize(10_000)
        .allMatch(s -> s.track().equals("track") && s.depth() == (s.name().equals("step") ? 0 : 1));
  }

  @Test
  void deepNestingSpillsBeforePerfettoWouldDropIt() throws IOException {
    Track track = new Track(0, Track.Kind.QUEUE, "track", 0);
    for (int i = 1_000; i > 0; i--) {
      file.slice(track, "queued", ORIGIN + i, ORIGIN + 2_000, null, Args.NONE);
    }

    // Older versions keep a depth in one byte.
    assertThat(finish().slices).hasSize(1_000).allMatch(slice -> slice.depth() < 255);
  }

  @Test
  void timesKeepEveryNanosecondAfterThreeWeeks() throws IOException {
    long late = 21 * 86_400_000_000_000L + 1;
    Track track = new Track(0, Track.Kind.HOST, "track", 0);
    for (long start = late; start < late + 9_000; start += 9) {
      file.slice(track, "call", ORIGIN + start, ORIGIN + start + 7, null, Args.NONE);
    }

    ImportedTrace trace = finish();

    assertThat(trace.slices).hasSize(1_000);
    for (int i = 0; i < 1_000; i++) {
      Slice slice = trace.slices.get(i);
      assertThat(List.of(slice.start(), slice.end()))
          .containsExactly(late + 9 * i, late + 9 * i + 7);
    }
    assertThat(trace.root.at("/metadata/origin").asText())
        .isEqualTo("2026-12-25T04:08:04.610728818Z");
  }

  private ImportedTrace finish() throws IOException {
    file.finish("run", List.of());
    return new ImportedTrace(out.toByteArray());
  }
}
