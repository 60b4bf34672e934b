package io.megatrace.export.timeline;

import com.fasterxml.jackson.core.JsonGenerator;
import io.megatrace.event.DataTypes;
import io.megatrace.event.Event;
import io.megatrace.event.Operation;
import io.megatrace.event.Return;
import io.megatrace.export.timeline.TraceEventFile.Args;
import io.megatrace.operation.Execution;
import io.megatrace.operation.Kernel;
import io.megatrace.source.OperationKey;
import io.megatrace.source.Stages;
import io.megatrace.source.Stages.Stage;
import io.megatrace.text.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Draws each operation twice: its call on the host, and its kernel on the GPU. */
final class OperationSlices {
  private record Unfinished(Execution execution, Stage stage) {}

  private final Tracks tracks;
  private final Track kernels;
  private final Track queue;
  private final List<Unfinished> unfinished = new ArrayList<>();
  private long lastComm;
  private String lastCommText = Text.hash(0);

  OperationSlices(Tracks tracks) {
    this.tracks = tracks;
    this.kernels = tracks.named(Track.Kind.GPU, "GPU kernels");
    this.queue = tracks.named(Track.Kind.QUEUE, "GPU kernels never started");
  }

  void accept(Execution execution, Stage stage) {
    if (stage != Stage.IN_CALL) {
      call(execution);
    }
    Kernel kernel = execution.kernel();
    if (stage != Stage.PASSED) {
      unfinished.add(new Unfinished(execution, stage));
    } else if (kernel.startTime() != 0) {
      String suffix = kernel.endTime() == 0 ? Tracks.END_UNKNOWN : "";
      draw(kernels, execution, suffix, kernel.startTime(), kernel.endTime());
    }
  }

  /** Draws the operations that were left unfinished since the last time, up to {@code end}. */
  void endUnfinished(long end) {
    // The newest first, so that a long queue nests as stairs instead of taking a lane each.
    unfinished.sort(Comparator.comparingLong(left -> -left.execution().operation().time()));
    for (Unfinished left : unfinished) {
      Execution execution = left.execution();
      Operation operation = execution.operation();
      long began = execution.kernel().startTime();
      Track track =
          switch (left.stage()) {
            case QUEUED -> queue;
            case RUNNING -> kernels;
            case IN_CALL, PASSED -> tracks.host(operation.thread());
          };
      long start = track == kernels && began != 0 ? began : operation.time();
      draw(track, execution, Tracks.UNFINISHED, start, end);
    }
    unfinished.clear();
  }

  private void call(Execution execution) {
    Operation operation = execution.operation();
    // Seen by the plugin alone, the members of a group all last until its launch.
    boolean ownTime = operation.is(Operation.PRELOAD) || operation.group() == 0;
    long nanos = ownTime ? Math.max(0, execution.enqueueNanos()) : 0;
    String suffix = execution.failed() ? " (failed)" : "";
    long start = operation.time();
    draw(tracks.host(operation.thread()), execution, suffix, start, start + nanos);
  }

  private void draw(Track track, Execution execution, String suffix, long start, long end) {
    String label = execution.operation().kind().label();
    OperationKey meeting = Stages.meeting(execution);
    boolean onHost = track.kind == Track.Kind.HOST;
    Args args =
        json -> {
          arguments(json, execution.operation());
          outcome(json, execution, onHost);
          if (suffix.equals(Tracks.UNFINISHED)) {
            json.writeBooleanField("unfinished", true);
          }
        };
    tracks.slice(track, suffix.isEmpty() ? label : label + suffix, start, end, meeting, args);
  }

  void arguments(JsonGenerator json, Operation operation) throws IOException {
    if (operation.comm() != lastComm) {
      lastComm = operation.comm();
      lastCommText = Text.hash(lastComm);
    }
    json.writeStringField("comm", lastCommText);
    json.writeNumberField("opCount", operation.opCount());
    json.writeNumberField("count", operation.count());
    if (operation.dataType() != Event.UNKNOWN) {
      json.writeStringField("type", DataTypes.name(operation.dataType()));
    }
    if (operation.reduction() != Event.UNKNOWN) {
      json.writeStringField("op", DataTypes.reductionName(operation.reduction()));
    }
    if (operation.peer() != Event.UNKNOWN) {
      json.writeNumberField(operation.kind().rooted() ? "root" : "peer", operation.peer());
    }
    if (operation.is(Operation.REPLAY)) {
      json.writeBooleanField("replay", true);
    }
  }

  private static void outcome(JsonGenerator json, Execution execution, boolean onHost)
      throws IOException {
    if (!execution.algorithm().isEmpty()) {
      String how = execution.algorithm() + " " + execution.protocol();
      json.writeStringField("algorithm", Text.printable(how));
    }
    if (!onHost && execution.kernel().marked()) {
      json.writeBooleanField("approximate", true);
    }
    if (onHost) {
      json.writeStringField("stream", "0x" + Long.toHexString(execution.operation().stream()));
      if (execution.failed()) {
        json.writeStringField("result", Return.name(execution.result()));
      }
    } else if (execution.kernel().shared()) {
      json.writeBooleanField("shared", true);
    } else if (Double.isFinite(execution.busBandwidth())) {
      json.writeNumberField("bus_GBps", Math.round(execution.busBandwidth() * 1e3) / 1e3);
    }
  }
}
