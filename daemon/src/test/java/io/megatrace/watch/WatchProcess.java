package io.megatrace.watch;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.it.TracedJob;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** The built tree's {@code megatrace watch --json}, and all that it has printed. */
public final class WatchProcess implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();

  /**
   * A line of output.
   *
   * @param at when it was read, in monotonic nanoseconds
   */
  public record Line(long at, String text) {
    /** Its object. */
    public JsonNode json() {
      try {
        return JSON.readTree(text);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private final List<Line> lines = new CopyOnWriteArrayList<>();
  private final List<String> errors = new CopyOnWriteArrayList<>();
  private final List<Thread> readers;
  private final Process process;

  /** Starts it. */
  public WatchProcess(List<String> arguments, Map<String, String> variables) throws IOException {
    List<String> command =
        new ArrayList<>(List.of(TracedJob.HOME + "/bin/megatrace", "watch", "--json"));
    command.addAll(arguments);
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().keySet().removeIf(name -> name.startsWith("MEGATRACE_"));
    builder.environment().put("XDG_STATE_HOME", TracedJob.ROOT + "/daemon/target/state");
    builder.environment().putAll(variables);
    process = builder.start();
    readers =
        List.of(
            follow(process.inputReader(), text -> lines.add(new Line(System.nanoTime(), text))),
            follow(process.errorReader(), errors::add));
  }

  /** Its standard output. */
  public List<Line> lines() {
    return lines;
  }

  /** Its standard output in brief: {@code appeared missing-call [2]}. */
  public List<String> notices() {
    return lines.stream()
        .map(Line::json)
        .map(
            json ->
                json.get("event").asText()
                    + " "
                    + json.get("kind").asText()
                    + " "
                    + json.get("culprits"))
        .toList();
  }

  /** Its standard error. */
  public List<String> errors() {
    return errors;
  }

  /** Waits until it has printed this many notices. */
  public void await(int notices) throws Exception {
    try {
      Loopback.await(notices + " notices", () -> lines.size() >= notices);
    } catch (AssertionError e) {
      throw new AssertionError("the watcher said only " + notices() + errors, e);
    }
  }

  /** Waits for it to end by itself. */
  public int exitStatus() throws Exception {
    Loopback.await("the watcher's exit", () -> readers.stream().noneMatch(Thread::isAlive));
    return process.waitFor();
  }

  /** The processor time that it has used. */
  public Duration cpu() {
    return process.info().totalCpuDuration().orElseThrow();
  }

  /** The most memory that it has held. */
  public long peakKibibytes() throws IOException {
    return Files.readAllLines(Path.of("/proc/" + process.pid() + "/status")).stream()
        .filter(line -> line.startsWith("VmHWM"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }

  @Override
  public void close() {
    process.toHandle().destroyForcibly();
    process.onExit().join();
  }

  private static Thread follow(BufferedReader reader, Consumer<String> sink) {
    Thread thread = new Thread(() -> reader.lines().forEach(sink));
    thread.setDaemon(true);
    thread.start();
    return thread;
  }
}
