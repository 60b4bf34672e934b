package io.megatrace.store.logdir;

import io.megatrace.event.JobSettings;
import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.io.Reader;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;

/** The {@code NCCL_*} variables that a job started with. Only its rank 0 stores them. */
final class NcclSettings {
  private static final String FILE = "nccl.properties";

  private NcclSettings() {}

  static void write(Path history, JobSettings settings) throws IOException {
    Properties all = new Properties();
    settings
        .variables()
        .forEach(
            (name, value) -> {
              if (name.startsWith("NCCL_")) {
                all.setProperty(name, value);
              }
            });
    StringWriter text = new StringWriter();
    all.store(text, null);
    // Without its comment on the date, the same settings always give the same file.
    String lines = text.toString().replaceFirst("#.*\\R", "");
    AtomicFiles.replace(history.resolve(FILE), lines.getBytes(StandardCharsets.UTF_8));
  }

  static Optional<Map<String, String>> read(Path history) throws IOException {
    if (!Files.isRegularFile(history.resolve(FILE))) {
      return Optional.empty();
    }
    Properties all = new Properties();
    try (Reader in = Files.newBufferedReader(history.resolve(FILE))) {
      all.load(in);
    }
    Map<String, String> settings = new TreeMap<>();
    all.stringPropertyNames().forEach(name -> settings.put(name, all.getProperty(name)));
    return Optional.of(settings);
  }
}
