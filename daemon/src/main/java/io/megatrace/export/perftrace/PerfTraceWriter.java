package io.megatrace.export.perftrace;

import io.megatrace.event.Event;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** Sorts one rank's annotations into their tracers' files, each when no more can be added to it. */
final class PerfTraceWriter implements Output.Writer {
  /** Past these the oldest is written as it stands. */
  static final int MAX_OPEN = 8192;

  private static final int MAX_POINTS = 1024;
  private static final int MAX_KEYS = 1 << 16;
  private static final int MAX_TRACERS = 256;

  /** The number of the file for annotations whose tracer's beginning was lost. */
  static final int STRAYS = Integer.MAX_VALUE;

  private final RankInfo rank;
  private final Path directory;
  private final Output.Files files;
  private final Map<Long, PerfTraceFile> tracers = new LinkedHashMap<>();
  private final Map<Long, PerfTraceMark> open = new LinkedHashMap<>();

  /** A point has no end, yet its metadata follows it. */
  private final Set<PerfTraceMark> points = new LinkedHashSet<>();

  private final Set<PerfTraceMark> intervals = new LinkedHashSet<>();
  private final PerfTraceFile strays;
  private int nextFile;
  private int keys;
  private long now;

  PerfTraceWriter(RankInfo rank, Path directory, Output.Files files) throws IOException {
    this.rank = rank;
    this.directory = directory;
    this.files = files;
    this.strays = file(STRAYS);
  }

  @Override
  public void accept(Event event) throws IOException {
    now = Math.max(now, event.time());
    if (event instanceof MarkBegin begin && begin.kind() == MarkBegin.Kind.TRACER) {
      beginTracer(begin);
    } else if (event instanceof MarkBegin begin && !open.containsKey(begin.id())) {
      begin(begin);
    } else if (event instanceof MarkMeta meta && open.containsKey(meta.id())) {
      PerfTraceMark mark = open.get(meta.id());
      keys -= mark.keys();
      mark.put(meta.key(), meta.value());
      keys += mark.keys();
    } else if (event instanceof MarkEnd end) {
      end(end);
    }
    while (open.size() > MAX_OPEN || keys > MAX_KEYS) {
      // Records go last, because each ties its later points and intervals to a file.
      Collection<PerfTraceMark> oldest =
          !points.isEmpty() ? points : !intervals.isEmpty() ? intervals : open.values();
      write(oldest.iterator().next(), now, false);
    }
  }

  @Override
  public void flush() throws IOException {
    for (PerfTraceFile file : tracers.values()) {
      file.flush(now);
    }
    strays.flush(now);
  }

  @Override
  public void finish() throws IOException {
    for (PerfTraceFile file : tracers.values()) {
      close(file, now);
    }
    tracers.clear();
    close(strays, now);
  }

  private void beginTracer(MarkBegin begin) throws IOException {
    if (tracers.containsKey(begin.id())) {
      return;
    }
    if (tracers.size() == MAX_TRACERS) {
      close(tracers.remove(tracers.keySet().iterator().next()), now);
    }
    // The library numbers its tracers, so a restarted daemon finds the same file again.
    int number = Math.max(Math.min(begin.seqNum(), STRAYS / 2), nextFile);
    nextFile = number + 1;
    tracers.put(begin.id(), file(number));
  }

  private PerfTraceFile file(int number) throws IOException {
    String name = "ctran_trace_log." + rank.pid() + ".rank" + rank.rank() + "." + number + ".json";
    return new PerfTraceFile(directory.resolve(name), rank.rank(), files);
  }

  private void begin(MarkBegin begin) throws IOException {
    PerfTraceMark record = begin.kind() == MarkBegin.Kind.RECORD ? null : open.get(begin.parent());
    PerfTraceFile file =
        record != null ? record.file : tracers.getOrDefault(begin.parent(), strays);
    PerfTraceMark mark = new PerfTraceMark(begin, file, record);
    open.put(begin.id(), mark);
    file.open.add(mark);
    if (record != null) {
      record.children.add(mark);
    }
    if (begin.kind() == MarkBegin.Kind.INTERVAL) {
      intervals.add(mark);
    }
    if (begin.kind() == MarkBegin.Kind.POINT && points.add(mark) && points.size() > MAX_POINTS) {
      write(points.iterator().next(), now, true);
    }
  }

  private void end(MarkEnd end) throws IOException {
    PerfTraceMark mark = open.get(end.id());
    if (mark != null) {
      write(mark, end.time(), true);
      writeUnfinished(mark.children, end.time());
    } else if (tracers.containsKey(end.id())) {
      close(tracers.remove(end.id()), end.time());
    }
  }

  private void close(PerfTraceFile file, long time) throws IOException {
    writeUnfinished(file.open, time);
    file.close();
  }

  private void writeUnfinished(Collection<PerfTraceMark> marks, long time) throws IOException {
    for (PerfTraceMark mark : new ArrayList<>(marks)) {
      write(mark, time, false);
    }
  }

  private void write(PerfTraceMark mark, long end, boolean ended) throws IOException {
    open.remove(mark.begin.id());
    points.remove(mark);
    intervals.remove(mark);
    mark.file.open.remove(mark);
    if (mark.record != null) {
      mark.record.children.remove(mark);
    }
    keys -= mark.keys();
    mark.file.append(mark, end, ended);
  }
}
