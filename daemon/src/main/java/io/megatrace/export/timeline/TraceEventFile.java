package io.megatrace.export.timeline;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.SerializableString;
import com.fasterxml.jackson.core.io.SerializedString;
import io.megatrace.export.timeline.FlowPoints.Point;
import io.megatrace.source.OperationKey;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Instant;
import java.util.List;

/**
 * Writes the Trace Event Format as Perfetto imports it.
 *
 * <p>Times count from the start of the recording, because the importer reads microseconds into a
 * double, which at Unix time would blur a quarter of a microsecond. Thread ids are unique in the
 * file and above every rank, because the importer takes them for one system's.
 */
final class TraceEventFile {
  private static final int FORMAT_VERSION = 1;
  private static final int FIRST_TID = 10_000_000;
  private static final SerializableString PHASE = new SerializedString("ph");
  private static final SerializableString NAME = new SerializedString("name");
  private static final SerializableString CATEGORY = new SerializedString("cat");
  private static final SerializableString PID = new SerializedString("pid");
  private static final SerializableString TID = new SerializedString("tid");
  private static final SerializableString TIME = new SerializedString("ts");
  private static final SerializableString DURATION = new SerializedString("dur");

  /** Writes the fields of an event's {@code args}. */
  interface Args {
    Args NONE = json -> {};

    void write(JsonGenerator json) throws IOException;
  }

  private final JsonGenerator json;
  private final FlowPoints flows;
  private final long origin;
  private final long from;
  private final long to;
  private final char[] digits = new char[24];
  private int nextTid = FIRST_TID;
  private long slices;
  private long tooEarly;

  /** Starts a file whose zero is {@code origin} and that leaves out all but the given window. */
  TraceEventFile(OutputStream out, FlowPoints flows, long origin, long from, long to)
      throws IOException {
    this.json = new JsonFactory().createGenerator(out);
    this.flows = flows;
    // A damaged time long before 1970 would make the distances from it overflow.
    this.origin = Math.max(0, origin);
    this.from = Math.max(this.origin, from);
    this.to = to;
    json.writeStartObject();
    json.writeStringField("displayTimeUnit", "ns");
    json.writeArrayFieldStart("traceEvents");
  }

  long slices() {
    return slices;
  }

  long origin() {
    return origin;
  }

  /** How many slices ended before the origin, where Perfetto can show nothing. */
  long tooEarly() {
    return tooEarly;
  }

  void process(int rank, String name) throws IOException {
    metadata("process_name", rank, rank, j -> j.writeStringField("name", Text.printable(name)));
    metadata("process_sort_index", rank, rank, j -> j.writeNumberField("sort_index", rank));
  }

  /**
   * Writes what the window holds of a slice. One that takes no time is an instant.
   *
   * @param name printable text
   * @param meeting ties it by arrows to the other slices of that meeting on tracks of this kind;
   *     null for none
   */
  void slice(Track track, String name, long start, long end, OperationKey meeting, Args args)
      throws IOException {
    long wholeEnd = Math.max(end, start + 1);
    long shownStart = Math.max(start, from);
    long shownEnd = Math.min(wholeEnd, to);
    if (shownStart >= shownEnd) {
      tooEarly += wholeEnd <= origin ? 1 : 0;
      return;
    }
    int tid = tid(track, track.place(shownStart, shownEnd));
    begin("X", name, track.rank, tid);
    text(CATEGORY, track.kind.category);
    micros(TIME, shownStart - origin);
    micros(DURATION, end > start ? shownEnd - shownStart : 0);
    json.writeObjectFieldStart("args");
    args.write(json);
    if (shownStart != start || shownEnd != wholeEnd) {
      json.writeBooleanField("cut", true);
    }
    json.writeEndObject();
    end();
    slices++;
    if (meeting != null) {
      long series = meeting.series() + track.kind.category.hashCode();
      flows.add(new Point(series, meeting.sequence(), shownStart, track.rank, tid));
    }
  }

  /** Marks a moment across every rank. */
  void globalInstant(String name, long time, int rank, Args args) throws IOException {
    if (time < from || time >= to) {
      return;
    }
    begin("i", name, rank, rank);
    text(CATEGORY, Track.Kind.FINDING.category);
    micros(TIME, time - origin);
    json.writeStringField("s", "g");
    args(args);
    end();
  }

  /** Writes the arrows and ends the file, leaving the stream open. */
  void finish(String run, List<String> notes) throws IOException {
    writeFlows();
    json.writeEndArray();
    json.writeObjectFieldStart("metadata");
    json.writeNumberField("megatrace_timeline_version", FORMAT_VERSION);
    json.writeStringField("run", Text.printable(run));
    json.writeStringField("origin", Instant.EPOCH.plusNanos(origin).toString());
    json.writeArrayFieldStart("notes");
    for (String note : notes) {
      json.writeString(Text.printable(note));
    }
    json.writeEndArray();
    json.writeEndObject();
    json.writeEndObject();
    json.flush();
  }

  /** A flow needs two ends, so a slice that met nobody in this file gets none. */
  private void writeFlows() throws IOException {
    long id = 0;
    boolean continued = false;
    Point point = flows.next();
    while (point != null) {
      Point next = flows.next();
      boolean continues = point.sameFlow(next);
      if (continued) {
        flow(continues ? "t" : "f", id, point);
      } else if (continues) {
        flow("s", ++id, point);
      }
      continued = continues;
      point = next;
    }
  }

  private void flow(String phase, long id, Point point) throws IOException {
    begin(phase, "op", point.rank(), point.tid());
    text(CATEGORY, "flow");
    micros(TIME, point.time() - origin);
    json.writeNumberField("id", id);
    if (phase.equals("f")) {
      json.writeStringField("bp", "e");
    }
    end();
  }

  private int tid(Track track, int lane) throws IOException {
    if (lane == track.tids.size()) {
      int tid = nextTid++;
      track.tids.add(tid);
      String name = lane == 0 ? track.name : track.name + " (" + (lane + 1) + ")";
      int place = Math.min(track.order, 9_999) * 10_000 + Math.min(lane, 9_999);
      int sortIndex = track.kind.ordinal() * 100_000_000 + place;
      metadata("thread_name", track.rank, tid, j -> j.writeStringField("name", name));
      metadata(
          "thread_sort_index", track.rank, tid, j -> j.writeNumberField("sort_index", sortIndex));
    }
    return track.tids.get(lane);
  }

  private void metadata(String name, int pid, int tid, Args args) throws IOException {
    begin("M", name, pid, tid);
    args(args);
    end();
  }

  private void begin(String phase, String name, int pid, int tid) throws IOException {
    json.writeStartObject();
    text(PHASE, phase);
    text(NAME, name);
    json.writeFieldName(PID);
    json.writeNumber(pid);
    json.writeFieldName(TID);
    json.writeNumber(tid);
  }

  private void args(Args args) throws IOException {
    json.writeObjectFieldStart("args");
    args.write(json);
    json.writeEndObject();
  }

  private void end() throws IOException {
    json.writeEndObject();
    json.writeRaw('\n');
  }

  private void text(SerializableString key, String value) throws IOException {
    json.writeFieldName(key);
    json.writeString(value);
  }

  /**
   * Decimal microseconds. The importer multiplies their double by 1,000 and may cut the fraction
   * off, which makes slices overlap. A fifth of a nanosecond more keeps the product from falling
   * short.
   */
  private void micros(SerializableString key, long nanos) throws IOException {
    int at = digits.length;
    if ((long) (nanos / 1e3 * 1e3) < nanos) {
      digits[--at] = '2';
    }
    long rest = nanos;
    for (int place = 0; place < 4 || rest > 0; place++) {
      if (place == 3) {
        digits[--at] = '.';
      }
      digits[--at] = (char) ('0' + rest % 10);
      rest /= 10;
    }
    json.writeFieldName(key);
    json.writeNumber(digits, at, digits.length - at);
  }
}
