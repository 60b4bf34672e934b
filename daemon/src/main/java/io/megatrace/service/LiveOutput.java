package io.megatrace.service;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import io.megatrace.store.file.Failures;
import io.megatrace.store.file.ShortenedFileException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** One output of one rank. It may be a user's code: whatever it throws stops it, and only it. */
final class LiveOutput {
  private interface Step {
    void run() throws IOException;
  }

  private final String name;
  private final Consumer<String> complaints;
  private Map<String, Long> lengths;
  private OutputFiles files;
  private Output.Writer writer;
  private boolean stopped;
  private ShortenedFileException shortened;

  private LiveOutput(String name, Map<String, Long> lengths, Consumer<String> complaints) {
    this.name = name;
    this.lengths = lengths;
    this.complaints = complaints;
  }

  /**
   * Starts an output if the job asks for it.
   *
   * @param saved the lengths of its files at the last checkpoint; if given, it starts muted
   */
  static Optional<LiveOutput> start(
      Output output,
      JobSettings job,
      RankInfo rank,
      Optional<Map<String, Long>> saved,
      CutFiles cuts,
      Consumer<String> complaints) {
    LiveOutput live = new LiveOutput(output.name(), saved.orElse(Map.of()), complaints);
    live.guard(
        () -> {
          Optional<Path> target = output.liveTarget(job);
          if (target.isPresent()) {
            Path place = job.directory().resolve(target.get());
            live.files = new OutputFiles(live.lengths, () -> live.carryOn(place, cuts));
            live.files.mute(saved.isPresent());
            live.writer = output.open(rank, place, live.files);
          }
        });
    boolean wanted = live.files != null || live.stopped || live.shortened != null;
    return wanted ? Optional.of(live) : Optional.empty();
  }

  String name() {
    return name;
  }

  boolean stopped() {
    return stopped;
  }

  void accept(Event event) {
    if (writer != null) {
      try {
        writer.accept(event);
      } catch (IOException
          | RuntimeException
          | LinkageError
          | StackOverflowError
          | AssertionError failure) {
        stop(failure);
      }
    }
  }

  /** Ends the replay that rebuilt the writer's memory; from now on its bytes count. */
  void unmute() {
    if (writer != null) {
      guard(
          () -> {
            writer.flush();
            files.mute(false);
          });
    }
  }

  /**
   * Writes all that is pending, and returns each file's length.
   *
   * @throws ShortenedFileException if the output must be started again from the last checkpoint
   */
  Map<String, Long> flush(boolean last) throws ShortenedFileException {
    if (writer != null) {
      guard(
          () -> {
            if (last) {
              writer.finish();
              writer = null;
            } else {
              writer.flush();
            }
            lengths = files.flush();
          });
    }
    if (shortened != null) {
      throw shortened;
    }
    return lengths;
  }

  void close() {
    writer = null;
    if (files != null) {
      Quietly.close(files);
    }
  }

  private boolean carryOn(Path place, CutFiles cuts) {
    boolean again = cuts.carryOn(name);
    if (again) {
      complaints.accept(
          "The output '"
              + name
              + "' lacks records, because something keeps cutting its files short at "
              + place
              + ". Does a second writer have that name? The history is not affected");
    }
    return again;
  }

  private void guard(Step step) {
    try {
      step.run();
    } catch (IOException
        | RuntimeException
        | LinkageError
        | StackOverflowError
        | AssertionError failure) {
      stop(failure);
    }
  }

  private void stop(Throwable failure) {
    close();
    for (Throwable cause : Arrays.asList(failure, failure.getCause())) {
      if (cause instanceof ShortenedFileException file) {
        shortened = file;
        return;
      }
    }
    stopped = true;
    String cause = failure instanceof IOException ? Failures.describe(failure) : failure.toString();
    complaints.accept(
        "The output '"
            + name
            + "' has stopped: "
            + cause
            + ". The history goes on, and megatrace export can write it later");
  }
}
