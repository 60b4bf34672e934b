package io.megatrace.export.calls;

import io.megatrace.event.Call;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.export.Communicators;
import io.megatrace.export.Decimals;
import io.megatrace.operation.Recent;
import io.megatrace.output.Output;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

/** Writes each call when it returns. One whose return is not seen has no end and no result. */
final class CallTraceWriter implements Output.Writer {
  /** A thread is in one call at a time, so more than this are calls whose return was lost. */
  private static final int MAX_OPEN = 4096;

  private final OutputStream out;
  private final Map<Long, CommReady> comms = Recent.map(Communicators.LIMIT);
  private final Map<Long, StringBuilder> open = new LinkedHashMap<>();

  CallTraceWriter(OutputStream out) {
    this.out = out;
  }

  @Override
  public void accept(Event event) throws IOException {
    if (event instanceof Operation call && !call.is(Operation.REPLAY)) {
      if (call.is(Operation.PRELOAD) && !call.is(Operation.RECOVERED)) {
        enter(call.id(), describe(call));
      } else {
        writeEndless(describe(call));
      }
    } else if (event instanceof Call call) {
      enter(call.id(), describe(call));
    } else if (event instanceof Return result) {
      StringBuilder line = open.remove(result.id());
      if (line != null) {
        write(seconds(line, result.time()).append(':').append(result.result()));
      }
    } else if (event instanceof CommReady ready) {
      comms.put(ready.comm(), ready);
    } else if (event instanceof Loss loss) {
      StringBuilder line = begin("megatraceLoss", loss.time()).append(':').append(loss.records());
      write(seconds(line, loss.time()).append(":0"));
    }
  }

  @Override
  public void flush() throws IOException {
    out.flush();
  }

  @Override
  public void finish() throws IOException {
    giveUp(open.size());
    flush();
  }

  private void enter(long id, StringBuilder line) throws IOException {
    open.put(id, line);
    giveUp(open.size() - MAX_OPEN);
  }

  private void giveUp(int calls) throws IOException {
    Iterator<StringBuilder> oldest = open.values().iterator();
    for (int i = 0; i < calls; i++) {
      writeEndless(oldest.next());
      oldest.remove();
    }
  }

  private StringBuilder describe(Operation call) {
    OpKind kind = call.kind();
    boolean bcast = call.is(Operation.BCAST);
    StringBuilder line = begin(bcast ? "ncclBcast" : "nccl" + kind.label(), call.time());
    if (bcast || kind.pointToPoint()) {
      hex(line, kind == OpKind.RECV ? call.recvBuffer() : call.sendBuffer());
    } else {
      hex(hex(line, call.sendBuffer()), call.recvBuffer());
    }
    line.append(':').append(Long.toUnsignedString(call.count()));
    line.append(':').append(call.dataType());
    if (kind == OpKind.ALL_REDUCE || kind == OpKind.REDUCE_SCATTER || kind == OpKind.REDUCE) {
      line.append(':').append(call.reduction());
    }
    if (kind.rooted() || kind.pointToPoint()) {
      line.append(':').append(call.peer());
    }
    if (kind == OpKind.SEND_RECV) {
      // The receiving half's count, type and peer are not recorded.
      hex(line, call.recvBuffer()).append(":-1:-1:-1");
    }
    CommReady comm = comms.get(call.comm());
    communicator(line, comm == null ? 0 : comm.handle(), comm);
    return hex(line, call.stream());
  }

  private StringBuilder describe(Call call) {
    StringBuilder line = begin(Text.printable(call.function()), call.time());
    int count = Math.min(call.signature().length(), call.arguments().size());
    for (int i = 0; i < count; i++) {
      long value = call.arguments().get(i);
      switch (call.signature().charAt(i)) {
        case 'i' -> line.append(':').append(value);
        case 'z' -> line.append(':').append(Long.toUnsignedString(value));
        case 'c' -> communicator(line, value, comms.get(call.comm()));
        default -> hex(line, value);
      }
    }
    return line;
  }

  private static StringBuilder begin(String function, long time) {
    return seconds(new StringBuilder(160).append(function), time);
  }

  private static void communicator(StringBuilder line, long handle, CommReady comm) {
    hex(line, handle).append(',').append(comm == null ? Event.UNKNOWN : comm.size());
    line.append(',').append(comm == null ? Event.UNKNOWN : comm.rank());
  }

  private static StringBuilder hex(StringBuilder line, long value) {
    return line.append(':').append(Long.toHexString(value));
  }

  private static StringBuilder seconds(StringBuilder line, long time) {
    return Decimals.append(line.append(':'), time / 1000, 6);
  }

  private void writeEndless(StringBuilder line) throws IOException {
    write(line.append("::"));
  }

  private void write(StringBuilder line) throws IOException {
    out.write(line.append('\n').toString().getBytes(StandardCharsets.UTF_8));
  }
}
