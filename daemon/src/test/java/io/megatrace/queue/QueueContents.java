package io.megatrace.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.record.ControlLayout;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;
import java.util.regex.Pattern;

/** Reads the queue of a process that has ended. */
public final class QueueContents {
  private static final Pattern TIME = Pattern.compile("time=\\d+");
  private static final Pattern CHANCE =
      Pattern.compile(
          "\\b(?:thread|comm|ncclHash|handle|stream|sendBuffer|recvBuffer)=-?\\d+|-?\\d{10,}");

  private QueueContents() {}

  public static int version(Path queue) throws IOException {
    return ControlLayout.versionOf(ByteBuffer.wrap(Files.readAllBytes(queue.resolve("control"))));
  }

  public static List<Event> events(Path path) throws IOException {
    List<Event> events = new ArrayList<>();
    try (QueueDirectory directory = QueueDirectory.acquire(path.getParent()).orElseThrow();
        EventQueue queue = directory.open(path)) {
      for (int polls = 0; !queue.finished(); polls++) {
        assertThat(polls).as("polls of a dead process's queue").isLessThan(100_000);
        queue.poll(1000, (seat, batch) -> batch.forEach(events::add));
      }
    }
    return events;
  }

  /** The same by a new reader for each poll, which releases what it has read. */
  public static List<Event> inPieces(Path path, IntSupplier limits) throws IOException {
    List<Event> events = new ArrayList<>();
    try (QueueDirectory directory = QueueDirectory.acquire(path.getParent()).orElseThrow()) {
      byte[] position = null;
      for (boolean finished = false; !finished; ) {
        try (EventQueue queue = directory.open(path)) {
          if (position != null) {
            queue.seek(position);
          }
          queue.poll(limits.getAsInt(), (seat, batch) -> batch.forEach(events::add));
          position = queue.position();
          queue.release(position);
          finished = queue.finished();
        }
      }
    }
    return events;
  }

  /** The events as two runs of a script share them: no times, and addresses numbered in turn. */
  public static List<String> gist(List<Event> events) {
    Map<String, String> numbers = new HashMap<>();
    return events.stream()
        .filter(event -> !(event instanceof RankInfo))
        .map(event -> TIME.matcher(event.toString()).replaceAll(""))
        .map(
            text ->
                CHANCE
                    .matcher(text)
                    .replaceAll(
                        found -> numbers.computeIfAbsent(found.group(), n -> "#" + numbers.size())))
        .toList();
  }
}
