package io.megatrace.export.perftrace;

import io.megatrace.output.Output;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * One tracer's JSON array. Until it is closed, its ending on disk holds the annotations that are
 * still open and the closing bracket, so it is whole after every flush, hung job or not.
 */
final class PerfTraceFile {
  private static final byte[] FIRST = {'[', '\n'};
  private static final byte[] NEXT = {',', '\n'};
  private static final byte[] LAST = {'\n', ']', '\n'};

  /** Its annotations that have not been written. */
  final Set<PerfTraceMark> open = new LinkedHashSet<>();

  private final Path path;
  private final int rank;
  private final Output.Files files;
  private OutputStream out;
  private boolean begun;
  private boolean endingIsStale;

  PerfTraceFile(Path path, int rank, Output.Files files) throws IOException {
    this.path = path;
    this.rank = rank;
    this.files = files;
    if (files.resumed(path)) {
      // The restart cut off its ending, and there may never be another annotation.
      create();
      endingIsStale = true;
    }
  }

  void append(PerfTraceMark mark, long end, boolean ended) throws IOException {
    create();
    ByteArrayOutputStream entry = new ByteArrayOutputStream(256);
    entry.write(begun ? NEXT : FIRST);
    mark.write(entry, rank, end, ended);
    if (!endingIsStale) {
      files.setEnding(path, LAST);
    }
    // One write, so that a full buffer never parts an entry.
    entry.writeTo(out);
    begun = true;
    endingIsStale = true;
  }

  void flush(long now) throws IOException {
    if (open.isEmpty() && !endingIsStale) {
      return;
    }
    create();
    ByteArrayOutputStream ending = new ByteArrayOutputStream();
    for (PerfTraceMark mark : open) {
      ending.write(begun || ending.size() > 0 ? NEXT : FIRST);
      mark.write(ending, rank, now, false);
    }
    ending.write(LAST);
    files.setEnding(path, ending.toByteArray());
    endingIsStale = false;
    out.flush();
  }

  /** Ends the array. A tracer that had no records leaves no file. */
  void close() throws IOException {
    if (out != null) {
      out.write(LAST);
      files.setEnding(path, new byte[0]);
      out.close();
    }
  }

  private void create() throws IOException {
    if (out == null) {
      out = files.open(path);
      begun = files.resumed(path);
    }
  }
}
