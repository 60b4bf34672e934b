package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.DataTypes;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.Operation;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;

/** A rank's steps: those that it annotates, or else those that the pattern of its calls shows. */
public final class RankSteps {
  private static final int MOST_TRAFFIC = 24;

  /** Until traffic has been silent for this many microseconds, it keeps its place. */
  private static final long RETIRED_AFTER = 600_000_000;

  /** The marker is chosen again after so many calls at most, and sooner while the job is young. */
  private static final int CHOICE_LASTS = 4096;

  private static final String STEP = "step";
  private static final Pattern NUMBER = Pattern.compile("[0-9]{1,18}");

  private final List<Traffic> traffic = new ArrayList<>(0);
  private final int density;
  private final GpuLog gpu;
  private StepLog log;
  private StepMarker marker;
  private long calls;
  private long bytes;
  private long nextChoice;
  private long newest;

  /** How many steps were annotated, the newest one's id, and its number by the job's own count. */
  private long annotated;

  private long annotation;
  private long annotationNumber;

  RankSteps(int density, GpuLog gpu) {
    this.density = density;
    this.gpu = gpu;
    log = new StepLog(density);
  }

  /** How many steps it has made; 0 if none were found. */
  public long count() {
    return annotated() ? annotated : marker == null ? 0 : marker.count();
  }

  /** Whether they come from annotations. One that stands around the whole job tells no steps. */
  public boolean annotated() {
    return annotated > 1;
  }

  /** What turns a sample's number, which counts from 1, into the job's own number for the step. */
  public long numbering() {
    return annotated() ? annotationNumber - annotated : 0;
  }

  /** The steps that have ended, in the columns of {@link StepLog}. The first few are missing. */
  public Samples samples() {
    return log.samples();
  }

  /** Whether there are any such samples, which is cheaper to ask than to get them. */
  public boolean sampled() {
    return !log.isEmpty();
  }

  /** What it calls on each communicator. */
  public List<Traffic> traffic() {
    return Collections.unmodifiableList(traffic);
  }

  void called(Operation op) {
    newest = op.time() / Timing.MICRO;
    calls++;
    bytes += op.count() * Math.max(1, DataTypes.size(op.dataType()));
    long marked = marker == null ? 0 : marker.beat().count;
    Traffic own = find(op);
    if (own != null) {
      own.called(newest, op.count(), marker == null ? null : marker.cadence());
    }
    if (annotated()) {
      return;
    }
    if (marker != null && marker.beat().count > marked) {
      ended(marker.count(), newest);
    }
    if (calls >= nextChoice) {
      nextChoice = calls + Math.min(CHOICE_LASTS, 1 + calls / 16);
      StepMarker.choose(traffic, marker)
          .filter(best -> !best.equals(marker))
          .ifPresent(this::follow);
    }
  }

  private Traffic find(Operation op) {
    for (int i = 0; i < traffic.size(); i++) {
      Traffic known = traffic.get(i);
      if (known.comm() == op.comm() && known.kind() == op.kind()) {
        return known;
      }
    }
    if (traffic.size() == MOST_TRAFFIC) {
      Traffic stalest = Collections.min(traffic, Comparator.comparingLong(Traffic::lastCall));
      // What was called once or twice is start-up, of which a large job has much.
      if (stalest.calls() > 2 && newest - stalest.lastCall() < RETIRED_AFTER) {
        return null;
      }
      if (marker != null && marker.cadence().traffic == stalest) {
        marker = null;
      }
      traffic.remove(stalest);
    }
    traffic.add(new Traffic(op.comm(), op.kind()));
    return traffic.get(traffic.size() - 1);
  }

  /** Another marker's steps cannot be compared with the old ones. */
  private void follow(StepMarker next) {
    marker = next;
    log = new StepLog(density);
    if (next.beat().last == newest) {
      ended(next.count(), newest);
    }
  }

  void accept(MarkBegin mark) {
    boolean span = mark.kind() == MarkBegin.Kind.RECORD || mark.kind() == MarkBegin.Kind.INTERVAL;
    if (span && mark.name().equals(STEP)) {
      annotation = mark.id();
      annotationNumber++;
      if (++annotated == 2) {
        marker = null;
        log = new StepLog(density);
      }
      if (annotated()) {
        ended(annotated - 1, mark.time() / Timing.MICRO);
      }
    }
  }

  void accept(MarkMeta meta) {
    boolean number = meta.key().equals("n") || meta.key().equals(STEP);
    if (meta.id() == annotation && number && NUMBER.matcher(meta.value()).matches()) {
      annotationNumber = Long.parseLong(meta.value());
    }
  }

  private void ended(long step, long time) {
    long[] totals = new long[StepLog.COLUMNS];
    totals[StepLog.END] = time;
    totals[StepLog.DURATION] = time;
    totals[StepLog.CALLS] = calls;
    totals[StepLog.BYTES] = bytes;
    totals[StepLog.HOST] = gpu.starved() / Timing.MICRO;
    totals[StepLog.COMMUNICATION] = gpu.inside() / Timing.MICRO;
    totals[StepLog.SEEN] = gpu.seen() / Timing.MICRO;
    log.ended(step, totals);
  }

  void write(ByteSink out) {
    out.numbers(calls, bytes, nextChoice, newest, annotated, annotation, annotationNumber);
    out.number(traffic.size());
    traffic.forEach(one -> one.write(out, newest));
    out.number(marker == null ? 0 : cadences().indexOf(marker.cadence()) + 1);
    if (marker != null) {
      out.flag(marker.inBursts());
    }
    log.write(out);
  }

  void read(ByteSource in) throws IOException {
    calls = in.number();
    bytes = in.number();
    nextChoice = in.number();
    newest = in.number();
    annotated = in.number();
    annotation = in.number();
    annotationNumber = in.number();
    for (int left = in.upTo(MOST_TRAFFIC); left > 0; left--) {
      traffic.add(Traffic.read(in, newest));
    }
    List<Cadence> all = cadences();
    int place = in.upTo(all.size());
    marker = place == 0 ? null : new StepMarker(all.get(place - 1), in.flag());
    log.read(in);
  }

  private List<Cadence> cadences() {
    return traffic.stream().flatMap(one -> one.cadences.stream()).toList();
  }
}
