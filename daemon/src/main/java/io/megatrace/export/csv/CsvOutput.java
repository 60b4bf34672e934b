package io.megatrace.export.csv;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Optional;

/** A table with one row for each operation. */
public final class CsvOutput implements Output {
  /** Its name for {@code export}. */
  public static final String NAME = "csv";

  private final boolean oneFile;
  private boolean headed;

  /** The output as the daemon writes it: a file for each rank, in the target directory. */
  public CsvOutput() {
    this(false);
  }

  private CsvOutput(boolean oneFile) {
    this.oneFile = oneFile;
  }

  /** An output that puts every rank, one after another, in the file that is its target. */
  public static CsvOutput oneFile() {
    return new CsvOutput(true);
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Optional<Path> liveTarget(JobSettings settings) {
    return settings.variable("MEGATRACE_OUTPUT_CSV").map(settings.directory()::resolve);
  }

  @Override
  public Writer open(RankInfo rank, Path target, Files files) throws IOException {
    Path file = oneFile ? target : target.resolve("operations_rank_" + rank.rank() + ".csv");
    OutputStream out = files.open(file);
    CsvWriter writer = new CsvWriter(rank, out);
    if (!headed && !files.resumed(file)) {
      writer.writeHeader();
    }
    headed = oneFile;
    return writer;
  }
}
