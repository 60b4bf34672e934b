package io.megatrace.store.logdir;

import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.NewFiles;
import io.megatrace.store.ranklog.RankLogWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;

/** Files that are in the way go to a log directory's {@code displaced} folder. */
final class Displacement {
  static final String FOLDER = "displaced";

  private Displacement() {}

  /** A name in that folder that is not taken. */
  static Path placeFor(Path logDirectory, String name) throws IOException {
    Path folder = NewFiles.commonFolder(logDirectory.resolve(FOLDER));
    Path kept = folder.resolve(name);
    for (int copy = 2; Files.exists(kept, LinkOption.NOFOLLOW_LINKS); copy++) {
      kept = folder.resolve(name + "~" + copy);
    }
    return kept;
  }

  /** Moves a rank's files into a run folder of their own. The history, its claim, goes last. */
  static Path moveRank(Path run, int rank) throws IOException {
    Path kept = placeFor(run.getParent().getParent(), run.getFileName() + "-rank_" + rank);
    NewFiles.folders(kept);
    NewFiles.write(kept.resolve(RunInfo.FILE), Files.readAllBytes(run.resolve(RunInfo.FILE)));
    Path log = RunLayout.log(run, rank);
    for (Path file : List.of(RankLogWriter.older(log), log, RunLayout.history(run, rank))) {
      AtomicFiles.renameIfExists(file, kept.resolve(file.getFileName()));
    }
    return kept;
  }
}
