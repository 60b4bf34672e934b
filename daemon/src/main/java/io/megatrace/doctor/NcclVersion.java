package io.megatrace.doctor;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A version of NCCL, read from a binary without loading it. */
record NcclVersion(int major, int minor, int patch) {
  static final int CHUNK = 1 << 20;
  private static final int OVERLAP = 64;
  private static final String NUMBERS = "(\\d{1,4})\\.(\\d{1,4})\\.(\\d{1,4})";
  private static final Pattern BANNER = Pattern.compile("NCCL version " + NUMBERS + "\\D");
  private static final Pattern FILE_NAME = Pattern.compile("\\.so\\." + NUMBERS + "$");

  /** From the line that NCCL prints at its start, or else from the file's name. */
  static Optional<NcclVersion> of(Path binary) throws IOException {
    try (InputStream in = Files.newInputStream(binary)) {
      String text = "";
      for (byte[] chunk = in.readNBytes(CHUNK); chunk.length > 0; chunk = in.readNBytes(CHUNK)) {
        String carried = text.substring(Math.max(0, text.length() - OVERLAP));
        text = carried + new String(chunk, StandardCharsets.ISO_8859_1);
        Optional<NcclVersion> found = find(BANNER, text);
        if (found.isPresent()) {
          return found;
        }
      }
    }
    return find(FILE_NAME, binary.toRealPath().toString());
  }

  boolean before(int otherMajor, int otherMinor) {
    return major < otherMajor || (major == otherMajor && minor < otherMinor);
  }

  @Override
  public String toString() {
    return major + "." + minor + "." + patch;
  }

  private static Optional<NcclVersion> find(Pattern pattern, String text) {
    Matcher match = pattern.matcher(text);
    if (!match.find()) {
      return Optional.empty();
    }
    return Optional.of(
        new NcclVersion(
            Integer.parseInt(match.group(1)),
            Integer.parseInt(match.group(2)),
            Integer.parseInt(match.group(3))));
  }
}
