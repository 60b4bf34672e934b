package io.megatrace.export.timeline;

import io.megatrace.export.timeline.TraceEventFile.Args;
import io.megatrace.source.OperationKey;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;

/** One rank's part of the file. It takes times on the rank's own clock, and aligns them. */
final class Tracks {
  /** What is added to the name of something that had not ended when the recording did. */
  static final String UNFINISHED = " (unfinished)";

  /** What is added to the name of something that may have ended unseen. */
  static final String END_UNKNOWN = " (end not recorded)";

  private final TraceEventFile file;
  private final int rank;
  private final long offset;
  private final Map<String, Track> tracks = new HashMap<>();
  private Track lastHost;
  private int lastThread;

  Tracks(TraceEventFile file, int rank, long offset) {
    this.file = file;
    this.rank = rank;
    this.offset = offset;
  }

  /** The file's zero on the rank's clock. */
  long origin() {
    return file.origin() + offset;
  }

  Track named(Track.Kind kind, String name) {
    Track track = tracks.get(name);
    if (track == null) {
      track = new Track(rank, kind, name, tracks.size());
      tracks.put(name, track);
    }
    return track;
  }

  Track host(int thread) {
    if (lastHost == null || thread != lastThread) {
      lastHost = named(Track.Kind.HOST, ofThread("Host calls", thread));
      lastThread = thread;
    }
    return lastHost;
  }

  static String ofThread(String name, int thread) {
    return thread > 0 ? name + ", thread " + thread : name;
  }

  /** As {@link TraceEventFile#slice}, but unchecked, to pass through a replay. */
  void slice(Track track, String name, long start, long end, OperationKey meeting, Args args) {
    try {
      file.slice(track, name, start - offset, end - offset, meeting, args);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
