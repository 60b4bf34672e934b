package io.megatrace.export.perftrace;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** Ctran PerfTrace's files: each tracer's annotations as an array of Chrome trace events. */
public final class PerfTraceOutput implements Output {
  @Override
  public String name() {
    return "perftrace";
  }

  @Override
  public Optional<Path> liveTarget(JobSettings settings) {
    return settings.variable("NCCL_CTRAN_PERFTRACE_DIR").map(settings.directory()::resolve);
  }

  @Override
  public Writer open(RankInfo rank, Path directory, Files files) throws IOException {
    return new PerfTraceWriter(rank, directory, files);
  }
}
