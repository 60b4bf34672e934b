package io.megatrace.source;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;

/** What a file is, by how it begins. */
enum FileKind {
  /** A profiler's trace lists the process groups too, but begins with another key. */
  DUMP(
      "a Flight Recorder dump",
      "(?s)\\A(\\x80[\\x02-\\x05]|[^{]{0,200}\\{(?!\\s*\"(schemaVersion|distributedInfo)))"
          + ".*?(pg_config|pg_status|profiling_name|collective_seq_id)"),
  /** Only {@link #of} finds it, by unpacking the file's start. */
  GZIPPED_DUMP("a gzipped dump", "(?!)"),
  TEXT_LOG("a rank log", "\\[Rank \\d+] .{0,40}Func? \\w+"),
  INSPECTOR("NCCL Inspector's JSON", "\"inspector_output_format_version\"|\"coll_perf\""),
  RAS(
      "NCCL's RAS output",
      "\"communicators_count\"|Job summary\\s+=====|NCCL version \\S+ compiled with CUDA"),
  PROFILER_TRACE("a profiler's trace", "\"(distributedInfo|traceEvents)\"\\s*:"),
  DEBUG_LOG("NCCL's debug log", "NCCL (INFO|WARN|TRACE) "),
  PICKLE("a Python pickle that is no Flight Recorder dump", "\\A\\x80[\\x02-\\x05]"),
  OTHER("", "");

  /** A job's own output may come before NCCL's first line. */
  private static final int HEAD_BYTES = 32 << 10;

  /** The kind in words. */
  final String label;

  private final Pattern mark;

  FileKind(String label, String mark) {
    this.label = label;
    this.mark = Pattern.compile(mark);
  }

  /** A file that cannot be read is of no kind; whoever reads it next says why. */
  static FileKind of(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      FileKind kind = startOf(in);
      return kind == OTHER && isGzippedDump(file) ? GZIPPED_DUMP : kind;
    } catch (IOException unreadable) {
      return OTHER;
    }
  }

  private static boolean isGzippedDump(Path file) throws IOException {
    if (!file.toString().endsWith(".gz")) {
      return false;
    }
    try (InputStream in = Files.newInputStream(file);
        InputStream unpacked = new GZIPInputStream(in)) {
      return startOf(unpacked) == DUMP;
    }
  }

  private static FileKind startOf(InputStream in) throws IOException {
    // The marks are ASCII, which UTF-16 only pads with zeros.
    String head =
        new String(in.readNBytes(HEAD_BYTES), StandardCharsets.ISO_8859_1).replace("\0", "");
    return Arrays.stream(values())
        .filter(kind -> kind.mark.matcher(head).find())
        .findFirst()
        .orElseThrow();
  }
}
