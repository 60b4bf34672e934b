package io.megatrace.store.history;

import io.megatrace.codec.ByteSink;
import io.megatrace.event.Event;
import io.megatrace.record.EventBatch;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;

/** A few events as bytes that stand alone, in the format of a history file. */
public final class EventList {
  private static final int MAX_EVENTS = 1 << 16;

  private EventList() {}

  /** The bytes for these events. */
  public static byte[] encode(List<? extends Event> events) {
    ByteSink out = new ByteSink();
    Block.writeFileHeader(out);
    write(events, new EventEncoder(), out);
    return out.toByteArray();
  }

  /** The events in these bytes. */
  public static List<Event> decode(byte[] bytes) throws IOException {
    InputStream in = new ByteArrayInputStream(bytes);
    EventDecoder decoder = new EventDecoder(Block.readFileHeader(in));
    List<Event> events = new ArrayList<>();
    for (Block block = Block.read(in); block != null; block = Block.read(in)) {
      decoder.load(block.payload());
      while (decoder.hasNext()) {
        if (events.size() == MAX_EVENTS) {
          throw new IOException("more than " + MAX_EVENTS + " events in a short list");
        }
        events.add(decoder.next());
      }
    }
    return events;
  }

  static void write(List<? extends Event> events, EventEncoder encoder, ByteSink out) {
    ByteSink fields = encoder.output();
    EventBatch batch = EventBatch.of(events);
    for (int i = 0; i < events.size(); i++) {
      encoder.encode(batch, i);
      if (fields.size() >= Block.TARGET_BYTES || i == events.size() - 1) {
        Block.write(Block.Kind.CONTEXT, fields.bytes(), fields.size(), out);
        fields.clear();
      }
    }
  }
}
