package io.megatrace.export.eventtext;

import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import io.megatrace.event.SpanStop;
import io.megatrace.export.CallsAsSpans;
import io.megatrace.export.Communicators;
import io.megatrace.export.Decimals;
import io.megatrace.export.StateNames;
import io.megatrace.operation.Recent;
import io.megatrace.output.Output;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/** Writes one rank's spans into the file of each one's communicator. */
final class EventTextWriter implements Output.Writer {
  private static final int MAX_SPANS = 1 << 14;
  private static final int MAX_OPEN_FILES = 64;

  private final int rank;
  private final Path directory;
  private final Output.Files files;
  private final CallsAsSpans calls = new CallsAsSpans();
  private final Map<Long, Log> logs = Recent.map(Communicators.LIMIT);
  private final Map<Long, SpanStart> spans = Recent.map(MAX_SPANS);
  private final Map<Path, OutputStream> streams = new LinkedHashMap<>(16, 0.75f, true);
  private final StringBuilder line = new StringBuilder();

  /** A loss that no file could be told of yet. */
  private Loss earlyLoss;

  EventTextWriter(int rank, Path directory, Output.Files files) {
    this.rank = rank;
    this.directory = directory;
    this.files = files;
  }

  @Override
  public void accept(Event original) throws IOException {
    Event event = calls.translate(original);
    if (event instanceof SpanStart span) {
      spans.put(span.id(), span);
      Log log = begin(span, span.time(), "START ");
      Labels.appendDetail(line, span);
      write(log);
    } else if (event instanceof SpanState state) {
      state(state);
    } else if (event instanceof SpanStop stop) {
      stop(stop);
    } else if (event instanceof CommReady ready) {
      Log log = logs.get(ready.comm());
      if (log == null || log.finalized) {
        create(ready);
      }
    } else if (event instanceof CommEnd end && Communicators.isLast(end, calls.plugin())) {
      finalizeLog(logs.get(end.comm()));
    } else if (event instanceof Loss loss) {
      loss(loss);
    }
  }

  @Override
  public void flush() throws IOException {
    for (OutputStream stream : streams.values()) {
      stream.flush();
    }
  }

  private void state(SpanState state) throws IOException {
    SpanStart span = spans.get(state.id());
    if (span != null) {
      Log log = begin(span, state.time(), "STATE ");
      line.append(" -> ").append(StateNames.of(state.state()));
      write(log);
    }
  }

  private void stop(SpanStop stop) throws IOException {
    SpanStart span = spans.remove(stop.id());
    if (span != null) {
      Log log = begin(span, stop.time(), "STOP ");
      millis(line.append(" (duration="), stop.time() - span.time()).append(" ms)");
      write(log);
    }
  }

  private void loss(Loss loss) throws IOException {
    earlyLoss = loss;
    for (Log log : new ArrayList<>(logs.values())) {
      if (!log.finalized) {
        earlyLoss = null;
        writeLoss(log, loss);
      }
    }
  }

  private void writeLoss(Log log, Loss loss) throws IOException {
    stamp(log, loss.time()).append("LOST ").append(loss.records()).append(" records");
    write(log);
  }

  private Log create(CommReady comm) throws IOException {
    String id = Long.toUnsignedString(Communicators.hash(comm));
    int member = comm.rank() == Event.UNKNOWN ? rank : comm.rank();
    Path file = directory.resolve("my_profiler_rank" + member + "_comm" + id + ".log");
    Log log = new Log(file, comm.time());
    logs.put(comm.comm(), log);
    line.setLength(0);
    line.append("=== Profiler initialized ===\nRank: ").append(member).append('/');
    line.append(comm.size()).append(", CommId: ").append(id).append(", CommName: ");
    line.append(comm.name().isEmpty() ? "(null)" : Text.printable(comm.name()));
    write(log);
    if (earlyLoss != null) {
      writeLoss(log, earlyLoss);
      earlyLoss = null;
    }
    return log;
  }

  private void finalizeLog(Log log) throws IOException {
    if (log != null && !log.finalized) {
      log.finalized = true;
      line.setLength(0);
      line.append("=== Profiler finalized ===");
      write(log);
      streams.remove(log.file).close();
    }
  }

  private Log begin(SpanStart span, long time, String verb) throws IOException {
    Log log = logs.get(span.comm());
    if (log == null) {
      log = create(Communicators.unseen(span.comm(), time));
    }
    stamp(log, time).append(verb).append(Labels.label(span));
    return log;
  }

  private StringBuilder stamp(Log log, long time) {
    line.setLength(0);
    return millis(line.append('['), time - log.origin).append("] ");
  }

  private static StringBuilder millis(StringBuilder out, long nanos) {
    return Decimals.append(out, Math.floorDiv(nanos + 500, 1000), 3);
  }

  private void write(Log log) throws IOException {
    OutputStream stream = streams.get(log.file);
    if (stream == null) {
      if (streams.size() == MAX_OPEN_FILES) {
        Iterator<OutputStream> leastUsed = streams.values().iterator();
        leastUsed.next().close();
        leastUsed.remove();
      }
      stream = files.open(log.file);
      streams.put(log.file, stream);
    }
    stream.write(line.append('\n').toString().getBytes(StandardCharsets.UTF_8));
  }

  /** One communicator's file, whose times count from {@code origin}. */
  private static final class Log {
    final Path file;
    final long origin;
    boolean finalized;

    Log(Path file, long origin) {
      this.file = file;
      this.origin = origin;
    }
  }
}
