package io.megatrace.cli;

import io.megatrace.event.Recording;
import io.megatrace.source.Moment;
import io.megatrace.source.RunPart;
import io.megatrace.source.Sources;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that choose a part of a run. */
final class PartOptions {
  @Mixin private RankOptions ranks;

  @Option(
      names = "--from",
      paramLabel = "TIME",
      converter = MomentConverter.class,
      description =
          "Begin here. 90s counts from the run's start, -30s back from its end, and"
              + " 2026-03-01T12:00:00Z is a time of day.")
  private Moment from;

  @Option(
      names = "--to",
      paramLabel = "TIME",
      converter = MomentConverter.class,
      description = "End here.")
  private Moment to;

  RunPart get() {
    return new RunPart(ranks, from, to);
  }

  RankOptions ranks() {
    return ranks;
  }

  /** The events of that part of the run at this path. */
  Recording recording(Path path) throws IOException {
    Recording whole = Sources.recording(path);
    return ranks.given() || from != null || to != null
        ? get().of(whole, Sources.states(path))
        : whole;
  }
}
