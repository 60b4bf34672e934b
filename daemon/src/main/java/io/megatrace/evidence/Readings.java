package io.megatrace.evidence;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * All the readings that one rank keeps. It is immutable. A document is opened only when it is asked
 * for, and one that is damaged or of an unknown topic is passed over.
 *
 * @param entries the oldest first
 */
public record Readings(List<Entry> entries) {
  /** Those of a rank that nobody has looked at. */
  public static final Readings NONE = new Readings(List.of());

  /** A reading as it is stored. */
  public record Entry(String topic, Reading<Document> reading) {}

  /** Copies the list. */
  public Readings {
    entries = List.copyOf(entries);
  }

  /** The topic's readings, the oldest first. */
  public <T extends Record> List<Reading<T>> all(Topic<T> topic) {
    return stored(topic).stream().flatMap(each -> open(topic, each).stream()).toList();
  }

  /** The topic's newest reading. */
  public <T extends Record> Optional<Reading<T>> latest(Topic<T> topic) {
    return between(topic, Long.MIN_VALUE, Long.MAX_VALUE);
  }

  /** The newest that was taken from one time up to another. */
  public <T extends Record> Optional<Reading<T>> between(Topic<T> topic, long from, long to) {
    for (int i = entries.size() - 1; i >= 0; i--) {
      Reading<Document> reading = entries.get(i).reading();
      if (entries.get(i).topic().equals(topic.name())
          && reading.time() >= from
          && reading.time() <= to) {
        return open(topic, reading);
      }
    }
    return Optional.empty();
  }

  /** These and a newer one. It replaces that of its own quiet spell, or else the oldest. */
  public <T extends Record> Readings with(Topic<T> topic, Reading<T> reading) {
    return withDocument(topic, reading.with(Document.of(reading.value())));
  }

  /** The same for a reading whose document is made already. */
  public Readings withDocument(Topic<?> topic, Reading<Document> reading) {
    List<Reading<Document>> own = stored(topic);
    own.removeIf(old -> old.quietSince() == reading.quietSince());
    own.add(reading);
    List<Entry> next = new ArrayList<>(entries);
    next.removeIf(entry -> entry.topic().equals(topic.name()));
    own.subList(Math.max(0, own.size() - topic.kept()), own.size())
        .forEach(each -> next.add(new Entry(topic.name(), each)));
    return new Readings(next);
  }

  private List<Reading<Document>> stored(Topic<?> topic) {
    List<Reading<Document>> own = new ArrayList<>();
    for (Entry entry : entries) {
      if (entry.topic().equals(topic.name())) {
        own.add(entry.reading());
      }
    }
    return own;
  }

  private static <T extends Record> Optional<Reading<T>> open(
      Topic<T> topic, Reading<Document> reading) {
    return reading.value().as(topic.type()).map(reading::with);
  }
}
