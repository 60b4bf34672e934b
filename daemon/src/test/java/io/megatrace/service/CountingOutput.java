package io.megatrace.service;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Optional;

/**
 * Writes each operation's distance from the one before, so it depends on its memory, and keeps a
 * closing line after them.
 */
record CountingOutput(String name, Path target, Runnable atFlush) implements Output {
  @Override
  public Optional<Path> liveTarget(JobSettings settings) {
    return Optional.of(target);
  }

  @Override
  public Writer open(RankInfo rank, Path folder, Files files) throws IOException {
    Path file = folder.resolve(name + rank.rank());
    OutputStream out = files.open(file);
    files.setEnding(file, "end\n".getBytes(StandardCharsets.UTF_8));
    return new Writer() {
      private long last = -1;

      @Override
      public void accept(Event event) throws IOException {
        if (event instanceof Operation operation) {
          out.write((operation.opCount() - last + "\n").getBytes(StandardCharsets.UTF_8));
          last = operation.opCount();
        }
      }

      @Override
      public void flush() {
        atFlush.run();
      }
    };
  }
}
