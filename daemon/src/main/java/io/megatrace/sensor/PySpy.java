package io.megatrace.sensor;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CodeLine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The program py-spy, which reads a Python process's stacks without pausing it. */
public record PySpy(Path program) {
  private static final JsonFactory JSON = new JsonFactory();
  private static final int MAX_TEXT = 256;

  /** A process that runs on may change what is being read, and then py-spy fails. */
  private static final int ATTEMPTS = 3;

  /** One thread of a process. */
  public record PythonThread(String name, CallStack stack) {}

  /** The kernel did not let py-spy read the process. */
  public static final class DeniedException extends IOException {
    private static final long serialVersionUID = 1;

    DeniedException() {
      super("the daemon may not read the process; megatrace doctor says why");
    }
  }

  /** The one in an installed tree, else the first in these folders, which colons separate. */
  public static Optional<PySpy> find(Path home, String searchPath) {
    // A relative entry would mean another folder here than it did for the user.
    Stream<Path> listed =
        Arrays.stream(searchPath.split(":")).filter(entry -> entry.startsWith("/")).map(Path::of);
    return Stream.concat(Stream.of(home.resolve("lib/py-spy/bin")), listed)
        .map(folder -> folder.resolve("py-spy"))
        .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
        .findFirst()
        .map(PySpy::new);
  }

  /**
   * A process's threads, the main one first.
   *
   * @throws IOException with a message for the user
   */
  public List<PythonThread> dump(long pid, Duration limit)
      throws IOException, InterruptedException {
    List<String> command =
        List.of(program.toString(), "dump", "--nonblocking", "--json", "--pid", Long.toString(pid));
    for (int attempt = 1; ; attempt++) {
      Subprocess.Printed printed;
      try {
        printed = Subprocess.run(command, limit);
      } catch (IOException failure) {
        throw new IOException("py-spy failed: " + failure.getMessage(), failure);
      }
      if (printed.status() == 0) {
        return parse(printed.out());
      } else if (printed.err().matches("(?is).*(permission denied|operation not permitted).*")) {
        throw new DeniedException();
      } else if (attempt == ATTEMPTS) {
        String said = printed.err().lines().findFirst().orElse("status " + printed.status());
        throw new IOException("py-spy failed: " + cut(said));
      }
    }
  }

  /** py-spy lists the newest thread first. */
  static List<PythonThread> parse(String json) throws IOException {
    List<PythonThread> threads = new ArrayList<>();
    try (JsonParser in = JSON.createParser(json)) {
      expect(in, in.nextToken() == JsonToken.START_ARRAY);
      while (in.nextToken() == JsonToken.START_OBJECT) {
        threads.add(thread(in));
      }
      expect(in, in.currentToken() == JsonToken.END_ARRAY);
    } catch (JsonProcessingException malformed) {
      throw new IOException("py-spy printed no stacks", malformed);
    }
    Collections.reverse(threads);
    return threads;
  }

  private static PythonThread thread(JsonParser in) throws IOException {
    String name = "";
    List<CodeLine> frames = null;
    for (String key = in.nextFieldName(); key != null; key = in.nextFieldName()) {
      JsonToken value = in.nextToken();
      if (key.equals("thread_name")) {
        name = cut(in.getValueAsString(""));
      } else if (key.equals("frames") && value == JsonToken.START_ARRAY) {
        frames = new ArrayList<>();
        while (in.nextToken() == JsonToken.START_OBJECT) {
          frames.add(frame(in));
        }
        expect(in, in.currentToken() == JsonToken.END_ARRAY);
      }
      in.skipChildren();
    }
    expect(in, frames != null);
    return new PythonThread(name, new CallStack(frames));
  }

  private static CodeLine frame(JsonParser in) throws IOException {
    String function = null;
    String file = null;
    int line = 0;
    for (String key = in.nextFieldName(); key != null; key = in.nextFieldName()) {
      in.nextToken();
      switch (key) {
        case "name" -> function = cut(in.getValueAsString(""));
        case "filename" -> file = cut(in.getValueAsString(""));
        case "line" -> line = in.getValueAsInt();
        default -> {}
      }
      in.skipChildren();
    }
    expect(in, function != null && file != null);
    return new CodeLine(function, file, line);
  }

  private static void expect(JsonParser in, boolean asExpected) throws JsonParseException {
    if (!asExpected) {
      throw new JsonParseException(in, "not a list of threads and their frames");
    }
  }

  /** The end of a path says more than its start. */
  private static String cut(String text) {
    return text.length() <= MAX_TEXT ? text : "..." + text.substring(text.length() - MAX_TEXT + 3);
  }
}
