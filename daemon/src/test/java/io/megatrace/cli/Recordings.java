package io.megatrace.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** Unpacks the kept recordings, and judges them as {@code scripts/gpu-check} does. */
public final class Recordings {
  private Recordings() {}

  public static void unpack(String name, Path into) throws IOException {
    unpack(Recordings.class.getResourceAsStream("/recordings/" + name), into);
  }

  /** The folders are private, as a daemon wants those of a queue. */
  static void unpack(InputStream archive, Path into) throws IOException {
    try (ZipInputStream zip = new ZipInputStream(archive)) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        Path file = into.resolve(entry.getName());
        Files.createDirectories(
            file.getParent(),
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        Files.copy(zip, file);
      }
    }
  }

  static JsonNode verdict(Path logs) throws IOException {
    StringWriter out = new StringWriter();
    Megatrace.commandLine()
        .setOut(new PrintWriter(out))
        .execute("diagnose", "--json", "--stall-after", "4s", logs.toString());
    return new ObjectMapper().readTree(out.toString());
  }

  static String findings(JsonNode verdict) {
    List<String> found = new ArrayList<>();
    for (JsonNode finding : verdict.get("findings")) {
      found.add(finding.get("kind").asText() + " " + finding.get("culprits"));
    }
    return String.join("; ", found);
  }
}
