package io.megatrace.store.logdir;

import io.megatrace.event.RankInfo;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.NewFiles;
import io.megatrace.store.ranklog.RankLogWriter;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Moves a renumbered rank's files to its new number and run. The logs travel inside the history
 * folder, so one rename moves everything, and after a kill the same call finishes the job.
 */
final class Relocation {
  private static final String LUGGAGE = "moving.log";
  private static final Pattern RANK = Pattern.compile("\\[Rank -?[0-9]+]");

  private Relocation() {}

  /** Returns the new run. */
  static Path move(Path oldRun, int oldRank, RankInfo rank, RunPlacer placer, long now)
      throws IOException {
    Path history = RunLayout.history(oldRun, oldRank);
    Path run;
    if (RunPlacer.owns(rank, history)) {
      Path log = RunLayout.log(oldRun, oldRank);
      AtomicFiles.renameIfExists(log, history.resolve(LUGGAGE));
      AtomicFiles.renameIfExists(
          RankLogWriter.older(log), RankLogWriter.older(history.resolve(LUGGAGE)));
      RankLinks.remove(oldRun, oldRank);
      run = placer.place(history, now);
    } else {
      run = placer.place();
    }
    Path luggage = RunLayout.history(run, rank.rank()).resolve(LUGGAGE);
    Path log = RunLayout.log(run, rank.rank());
    unpack(RankLogWriter.older(luggage), RankLogWriter.older(log), rank.rank());
    unpack(luggage, log, rank.rank());
    removeIfDeserted(oldRun);
    return run;
  }

  private static void unpack(Path from, Path to, int rank) throws IOException {
    if (!Files.exists(from)) {
      return;
    }
    Path draft = AtomicFiles.draftOf(to);
    try (BufferedReader in = Files.newBufferedReader(from, StandardCharsets.ISO_8859_1);
        Writer out = new OutputStreamWriter(NewFiles.stream(draft), StandardCharsets.ISO_8859_1)) {
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        out.append(RANK.matcher(line).replaceFirst("[Rank " + rank + "]")).append('\n');
      }
    }
    AtomicFiles.rename(draft, to);
    Files.delete(from);
  }

  private static void removeIfDeserted(Path run) throws IOException {
    if (!RunLayout.ranksWithHistory(run).isEmpty()) {
      return;
    }
    List<Path> leftovers =
        AtomicFiles.list(run, "{" + RunLayout.STATE_FILES + ",.linked," + RunInfo.FILE + "}");
    for (Path file : leftovers) {
      Files.deleteIfExists(file);
    }
    AtomicFiles.deleteIfEmpty(run);
  }
}
