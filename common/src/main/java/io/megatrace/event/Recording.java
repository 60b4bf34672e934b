package io.megatrace.event;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** One run's stored events, whatever format holds them. */
public interface Recording {
  /** The run's name. */
  String name();

  /** Its ranks, ascending. */
  List<? extends Stream> streams();

  /** One rank's events. */
  interface Stream {
    /** The latest that is known of the rank. */
    RankInfo info();

    /** The {@code NCCL_*} variables that the rank started with, if they were stored. */
    default Optional<Map<String, String>> ncclSettings() throws IOException {
      return Optional.empty();
    }

    /**
     * Hands every event to {@code sink} in order, in flat memory; it may be called again. Damage is
     * told to {@code problems} in a sentence that names the file, and all before it is delivered.
     */
    void replay(Consumer<Event> sink, Consumer<String> problems) throws IOException;

    /** The same, but events before this time may be left out, as if they had been trimmed. */
    default void replayFrom(long time, Consumer<Event> sink, Consumer<String> problems)
        throws IOException {
      replay(sink, problems);
    }
  }
}
