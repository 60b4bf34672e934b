package io.megatrace.store.history;

import io.megatrace.event.Event;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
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
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Block.writeFileHeader(Block.VERSION_WITHOUT_TABLES, out);
    write(events, new EventEncoder(), out);
    return out.toByteArray();
  }

  /** The events in these bytes. */
  public static List<Event> decode(byte[] bytes) throws IOException {
    InputStream in = new ByteArrayInputStream(bytes);
    Block.readFileHeader(in);
    EventDecoder decoder = new EventDecoder();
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

  static void write(List<? extends Event> events, EventEncoder encoder, ByteArrayOutputStream out) {
    FieldWriter fields = encoder.output();
    for (int i = 0; i < events.size(); i++) {
      encoder.encode(events.get(i));
      if (fields.size() >= Block.TARGET_BYTES || i == events.size() - 1) {
        Block.write(Block.Kind.CONTEXT, fields.bytes(), fields.size(), out);
        fields.clear();
      }
    }
  }
}
