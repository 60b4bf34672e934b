package io.megatrace.export.eventtext;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import java.nio.file.Path;
import java.util.Optional;

/** The minimal profiler plugin's files: a line of text for each event, a file a communicator. */
public final class EventTextOutput implements Output {
  @Override
  public String name() {
    return "events";
  }

  @Override
  public Optional<Path> liveTarget(JobSettings settings) {
    return settings.variable("MEGATRACE_OUTPUT_EVENTS").map(settings.directory()::resolve);
  }

  @Override
  public Writer open(RankInfo rank, Path directory, Files files) {
    return new EventTextWriter(rank.rank(), directory, files);
  }
}
