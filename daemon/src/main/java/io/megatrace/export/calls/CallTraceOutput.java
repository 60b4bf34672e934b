package io.megatrace.export.calls;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The NCCL call tracer's files: one line for each call, with its arguments, times and result. */
public final class CallTraceOutput implements Output {
  private static final String DEFAULT_PREFIX = "nccl_trace";

  @Override
  public String name() {
    return "calls";
  }

  @Override
  public Optional<Path> liveTarget(JobSettings settings) {
    return settings
        .variable("NCCL_TRACE_PREFIX")
        .map(text -> text.endsWith("/") ? text + DEFAULT_PREFIX : text)
        .map(settings.directory()::resolve);
  }

  /** The target is a directory if one of that name exists, and otherwise a prefix. */
  @Override
  public Writer open(RankInfo rank, Path target, Files files) throws IOException {
    Path prefix = target.toFile().isDirectory() ? target.resolve(DEFAULT_PREFIX) : target;
    return new CallTraceWriter(
        files.open(prefix.resolveSibling(prefix.getFileName() + "_" + rank.rank() + ".txt")));
  }
}
