package io.megatrace.export.timeline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.json.JsonMapper;
import io.megatrace.it.TracedJob;
import io.megatrace.view.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Perfetto's own trace processor, which {@code .ci/install} installs. Node.js runs it. */
final class TraceProcessor {
  private static final Path ENGINE = TracedJob.ROOT.resolve("target/perfetto/engine");
  private static final Path SCRIPT =
      TracedJob.ROOT.resolve("daemon/src/test/resources/perfetto/query.js");
  private static final JsonMapper JSON = new JsonMapper();

  record Request(String trace, List<String> queries) {}

  record Reply(List<List<List<String>>> tables, String error) {}

  /** One serves all tests. It ends with its input, when this process does. */
  private static Process node;

  private TraceProcessor() {}

  /** Imports a trace, and returns each query's rows. Every cell must be text. */
  static synchronized List<List<List<String>>> query(byte[] trace, String... queries)
      throws IOException {
    if (node == null) {
      node = start();
    }
    Path file = Files.write(Files.createTempFile("megatrace-timeline", ".json"), trace);
    try {
      String request = JSON.writeValueAsString(new Request(file.toString(), List.of(queries)));
      node.outputWriter(UTF_8).append(request).append('\n').flush();
      String line = node.inputReader(UTF_8).readLine();
      assertThat(line).as("the trace processor's answer").isNotNull();
      Reply reply = JSON.readValue(line, Reply.class);
      assertThat(reply.error()).isNull();
      return reply.tables();
    } finally {
      Files.delete(file);
    }
  }

  private static Process start() throws IOException {
    assumeTrue(
        Files.exists(ENGINE) || "true".equals(System.getenv("CI")), "Perfetto is not installed");
    assertThat(ENGINE).isDirectory();
    return new ProcessBuilder("" + Programs.require("node"), "" + SCRIPT, "" + ENGINE)
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }
}
