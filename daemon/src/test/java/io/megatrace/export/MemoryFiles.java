package io.megatrace.export;

import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** An output's files, held in memory by name. */
public final class MemoryFiles implements Output.Files {
  private final Map<String, ByteArrayOutputStream> files = new TreeMap<>();
  private final Map<String, byte[]> endings = new HashMap<>();
  private final Set<String> resumed = new HashSet<>();

  /** Writes a whole stream. */
  public static MemoryFiles of(Output output, List<Event> events) throws IOException {
    MemoryFiles files = new MemoryFiles();
    files.feed(output, events).finish();
    return files;
  }

  /** Opens a writer, gives it the events and flushes it. A second call is a daemon's restart. */
  public Output.Writer feed(Output output, List<Event> events) throws IOException {
    files.forEach((name, bytes) -> resumed.add(bytes.size() > 0 ? name : ""));
    endings.clear();
    Output.Writer writer = output.open((RankInfo) events.get(0), Path.of("out"), this);
    for (Event event : events) {
      writer.accept(event);
    }
    writer.flush();
    return writer;
  }

  @Override
  public OutputStream open(Path file) {
    return files.computeIfAbsent(file.toString(), name -> new ByteArrayOutputStream());
  }

  @Override
  public boolean resumed(Path file) {
    return resumed.contains(file.toString());
  }

  @Override
  public void setEnding(Path file, byte[] ending) {
    endings.put(file.toString(), ending);
  }

  /** The paths of the files, in order. */
  public List<String> names() {
    return List.copyOf(files.keySet());
  }

  /** What a reader of the file would find. */
  public byte[] bytes(String name) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    all.writeBytes(files.get(name).toByteArray());
    all.writeBytes(endings.getOrDefault(name, new byte[0]));
    return all.toByteArray();
  }

  /** The same, as text. */
  public String text(String name) {
    return new String(bytes(name), StandardCharsets.UTF_8);
  }
}
