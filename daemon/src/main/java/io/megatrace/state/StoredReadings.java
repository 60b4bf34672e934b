package io.megatrace.state;

import io.megatrace.evidence.Document;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Lists a rank's readings in a state, each as its topic, two times and its document. */
final class StoredReadings {
  private static final int MAX_READINGS = 256;

  private StoredReadings() {}

  static void write(StateOutput out, Readings readings) {
    out.number(readings.entries().size());
    for (Readings.Entry entry : readings.entries()) {
      byte[] document = entry.reading().value().bytes();
      out.text(entry.topic());
      out.numbers(entry.reading().time(), entry.reading().quietSince(), document.length);
      out.write(document);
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
    return new Readings(entries);
  }
}
