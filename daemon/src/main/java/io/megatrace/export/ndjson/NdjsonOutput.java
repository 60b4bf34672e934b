package io.megatrace.export.ndjson;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** NCCLTrace's files: one JSON object for each profiler event, compressed with zstd. */
public final class NdjsonOutput implements Output {
  /** Its name for {@code export}. */
  public static final String NAME = "ndjson";

  /** The level that keeps up with a running job. */
  public static final int LIVE_LEVEL = 1;

  /** The level that NCCLTrace promises. */
  public static final int EXPORT_LEVEL = 15;

  private static final String DEFAULT_PREFIX = "nccl_trace_log";

  private final int level;
  private final Naming naming;

  /** The output as the daemon writes it. */
  public NdjsonOutput() {
    this(LIVE_LEVEL, Naming.README);
  }

  /** The output at a zstd level of one's choice. */
  public NdjsonOutput(int level, Naming naming) {
    this.level = level;
    this.naming = naming;
  }

  /** The prefix that a user's text stands for: a directory gets the default name. */
  public static Path prefix(Path base, String text) {
    Path path = base.resolve(text);
    return text.endsWith("/") || path.toFile().isDirectory() ? path.resolve(DEFAULT_PREFIX) : path;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Optional<Path> liveTarget(JobSettings settings) {
    return settings
        .variable("NCCL_TRACER_DUMP_FILE_NAME")
        .map(text -> prefix(settings.directory(), text));
  }

  @Override
  public Writer open(RankInfo rank, Path prefix, Files files) throws IOException {
    Path file = prefix.resolveSibling(prefix.getFileName() + ".rank_" + rank.rank() + ".zst");
    return new NdjsonWriter(rank.rank(), naming, new ZstdFrames(files.open(file), level));
  }
}
