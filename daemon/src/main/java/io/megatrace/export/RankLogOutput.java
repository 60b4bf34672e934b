package io.megatrace.export;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.output.Output;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.store.ranklog.PlainLines;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Optional;

/** The rank logs, for a run that was recorded without them. */
public final class RankLogOutput implements Output {
  /** Its name as a format. */
  public static final String NAME = "log";

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public Optional<Path> liveTarget(JobSettings settings) {
    return Optional.empty();
  }

  @Override
  public Writer open(RankInfo rank, Path directory, Files files) throws IOException {
    OutputStream out = files.open(RunLayout.log(directory, rank.rank()));
    PlainLines lines = new PlainLines(rank.rank());
    return event -> {
      if (PlainLines.has(event)) {
        out.write(lines.of(event));
      }
    };
  }
}
