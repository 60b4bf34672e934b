package io.megatrace.state;

import io.megatrace.evidence.Document;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Carries a rank's readings in its state, each as its topic, two times and its document. */
final class StoredReadings {
  private static final int MAX_READINGS = 256;

  private StoredReadings() {}

  static void write(StateOutput out, Readings readings) {
    out.number(readings.entries().size());
    for (Readings.Entry entry : readings.entries()) {
      byte[] document = entry.reading().value().bytes();
      out.text(entry.topic());
      out.number(entry.reading().time());
      out.number(entry.reading().quietSince());
      out.number(document.length);
      out.write(document, 0, document.length);
    }
  }

  static Readings read(StateInput in) throws IOException {
    List<Readings.Entry> entries = new ArrayList<>();
    for (int left = in.size(MAX_READINGS); left > 0; left--) {
      String topic = in.text().intern();
      long time = in.number();
      long quietSince = in.number();
      Document document = Document.stored(in.readNBytes(in.size(Document.MAX_BYTES)));
      entries.add(new Readings.Entry(topic, new Reading<>(document, time, quietSince)));
    }
    return entries.isEmpty() ? Readings.NONE : new Readings(entries);
  }
}
