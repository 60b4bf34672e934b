package io.megatrace.output;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Optional;

/** A format that is written rank by rank, live or by export. ServiceLoader finds each one. */
public interface Output {
  /** Its name for {@code megatrace export --format}. */
  String name();

  /** Where the daemon should write it for this job, or empty if the job did not ask for it. */
  Optional<Path> liveTarget(JobSettings settings);

  /** Starts one rank's output at or under {@code target}. The first event will be a RankInfo. */
  Writer open(RankInfo rank, Path target, Files files) throws IOException;

  /** Writes one rank's events. One thread uses it. */
  interface Writer {
    /** Takes the next event. */
    void accept(Event event) throws IOException;

    /** Hands over all that it has formatted, leaving its files valid as they stand. */
    default void flush() throws IOException {}

    /** The stream is over: writes what is still unfinished, and flushes. */
    default void finish() throws IOException {
      flush();
    }
  }

  /**
   * A writer's only way to the disk. The daemon remembers each file's length with its place in the
   * queue. After a restart it cuts the files back, and rebuilds a writer's memory by replaying
   * recent history with the bytes thrown away, so each event is written once.
   */
  interface Files {
    /** Opens a buffered, append-only file. A writer may close it early; else its owner does. */
    OutputStream open(Path file) throws IOException;

    /** Whether a file, open or not, holds bytes of this stream from before a daemon's restart. */
    default boolean resumed(Path file) {
      return false;
    }

    /**
     * Sets the bytes that follow an open file's appended ones on disk, such as a closing bracket.
     * They are not part of its length: what is appended next takes their place. An export, which
     * nobody reads before it ends, ignores them.
     */
    default void setEnding(Path file, byte[] ending) throws IOException {}
  }
}
