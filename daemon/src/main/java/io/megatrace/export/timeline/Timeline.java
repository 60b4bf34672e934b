package io.megatrace.export.timeline;

import io.megatrace.diagnose.Finding;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.export.timeline.TraceEventFile.Args;
import io.megatrace.source.JudgedRun;
import io.megatrace.source.Moment;
import io.megatrace.source.RunPart;
import io.megatrace.text.Text;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;

/** A run as a Chrome trace for Perfetto. Ranks are read one at a time, so memory stays flat. */
public final class Timeline {
  /** Perfetto's page has about 2 GB for a trace, and needs some times the size of the file. */
  static final long COMFORTABLE_BYTES = 512L << 20;

  /** How much a trace holds. */
  public record Written(long slices, long bytes) {
    /** What the user should know before opening it. */
    public Optional<String> warning() {
      if (slices == 0) {
        return Optional.of("nothing happened on those ranks in that time, so the trace is empty");
      }
      if (bytes <= COMFORTABLE_BYTES) {
        return Optional.empty();
      }
      return Optional.of(
          "at "
              + Text.bytes(bytes)
              + " the trace is probably too large for Perfetto in a browser; cut it down to "
              + Text.bytes(COMFORTABLE_BYTES)
              + " with --ranks, --from and --to, or open it with Perfetto's trace_processor");
    }
  }

  private final JudgedRun run;
  private final List<? extends Recording.Stream> streams;
  private final long start;
  private final long end;
  private final long from;
  private final long to;

  /** The part of a run to show. A choice that leaves nothing is an IllegalArgumentException. */
  public Timeline(JudgedRun run, RunPart part) {
    Moment from = part.from();
    Moment to = part.to();
    this.run = run;
    this.streams = part.streams(run.recording());
    this.start = run.start();
    this.end = run.end();
    this.from = from == null ? start : from.in(start, end);
    this.to = to == null ? Long.MAX_VALUE : to.in(start, end);
    if (this.from >= this.to || from != null && this.from > end || this.to <= start) {
      throw new IllegalArgumentException(
          "--from and --to leave nothing of a run that lasts " + Text.duration(end - start));
    }
  }

  /**
   * Writes the trace.
   *
   * @param scratch where the arrows of a large trace are sorted
   * @param problems is told of damaged history, of which all that can be read is shown
   */
  public Written write(
      OutputStream out, Path scratch, Consumer<String> problems, DoubleConsumer progress)
      throws IOException {
    List<String> notes = new ArrayList<>(run.verdict().notes());
    CountedStream counted = new CountedStream(out);
    try (FlowPoints flows = new FlowPoints(scratch, FlowPoints.BATCH)) {
      TraceEventFile file = new TraceEventFile(counted, flows, start, from, to);
      Consumer<String> note = problems.andThen(notes::add);
      for (int done = 0; done < streams.size(); done++) {
        writeRank(file, streams.get(done), note);
        progress.accept((done + 1.0) / (streams.size() + 1));
      }
      if (file.tooEarly() > 0) {
        note.accept(
            "left out "
                + Text.count(file.tooEarly(), "slice")
                + " before the run's start, as after a clock is set back; --format csv has every"
                + " operation");
      }
      for (Finding finding : run.verdict().findings()) {
        int anyRank = streams.get(0).info().rank();
        file.globalInstant(title(finding), finding.since(), anyRank, args(finding));
      }
      file.finish(run.recording().name(), notes);
      return new Written(file.slices(), counted.bytes);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private void writeRank(TraceEventFile file, Recording.Stream stream, Consumer<String> problems)
      throws IOException {
    RankInfo info = stream.info();
    long offset = run.offsets().of(info.rank());
    file.process(info.rank(), "Rank " + info.rank() + place(info));
    Tracks tracks = new Tracks(file, info.rank(), offset);
    RankTimeline timeline = new RankTimeline(tracks);
    stream.replay(timeline, problems);
    timeline.finish(end + offset);
    for (Finding finding : run.verdict().findings()) {
      boolean culprit = Collections.binarySearch(finding.culprits(), info.rank()) >= 0;
      if (culprit || Collections.binarySearch(finding.waiting(), info.rank()) >= 0) {
        String name = culprit ? title(finding) : "Waiting: " + finding.kind().label();
        long until = finding.hang() ? end : finding.since() + finding.durationNanos();
        Track track = tracks.named(Track.Kind.FINDING, "Findings");
        tracks.slice(track, name, finding.since() + offset, until + offset, null, args(finding));
      }
    }
  }

  private static String place(RankInfo info) {
    return info.host().isEmpty() ? "" : " on " + info.host();
  }

  private static String title(Finding finding) {
    return Text.printable(finding.kind().label() + ": " + finding.summary());
  }

  private static Args args(Finding finding) {
    return json -> {
      json.writeStringField("kind", finding.kind().label());
      json.writeStringField("culprits", Text.ranges(finding.culprits(), Text.MOST_RANGES));
      json.writeStringField("summary", Text.printable(finding.summary()));
    };
  }

  /** The output may be a pipe, whose size cannot be asked. */
  private static final class CountedStream extends FilterOutputStream {
    private long bytes;

    CountedStream(OutputStream out) {
      super(out);
    }

    @Override
    public void write(byte[] data, int offset, int length) throws IOException {
      out.write(data, offset, length);
      bytes += length;
    }
  }
}
