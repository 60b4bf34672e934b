package io.megatrace.watch;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import io.megatrace.diagnose.explain.FindingJson;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** Notices as they are printed. */
public final class NoticeFormat {
  private static final JsonFactory JSON =
      JsonFactory.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

  private NoticeFormat() {}

  /** One line: the finding's object, with the keys of the notice added. */
  public static String json(Notice notice, Instant time) {
    StringWriter text = new StringWriter();
    try (JsonGenerator json = JSON.createGenerator(text)) {
      json.writeStartObject();
      json.writeStringField("event", notice.type().label());
      json.writeStringField("time", time.truncatedTo(ChronoUnit.MILLIS).toString());
      json.writeStringField("run", notice.run());
      if (!notice.reason().isEmpty()) {
        json.writeStringField("reason", notice.reason());
      }
      FindingJson.writeFields(json, notice.finding());
      json.writeFieldName("notes");
      json.writeArray(notice.notes().toArray(String[]::new), 0, notice.notes().size());
      json.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException("writing to memory failed", e);
    }
    return text.toString();
  }

  /** The whole finding when it appears, and one line after that. */
  public static String text(Notice notice, Instant time) {
    String head = time.truncatedTo(ChronoUnit.SECONDS) + " " + Text.printable(notice.run()) + ": ";
    return switch (notice.type()) {
      case APPEARED -> head + FindingText.of(notice.finding()).stripTrailing() + notes(notice);
      case CLEARED -> head + "cleared: " + name(notice) + " (" + notice.reason() + ")";
      case ACTION ->
          head
              + "acting on a hang that has lasted "
              + Text.duration(notice.finding().durationNanos());
    };
  }

  private static String name(Notice notice) {
    var culprits = notice.finding().culprits();

    return notice.finding().kind().label()
        + (culprits.isEmpty() ? "" : " of " + Text.ranks(culprits, 8));
  }

  private static String notes(Notice notice) {
    StringBuilder text = new StringBuilder();
    notice.notes().forEach(note -> text.append("\n  note: ").append(Text.printable(note)));
    return text.toString();
  }
}
