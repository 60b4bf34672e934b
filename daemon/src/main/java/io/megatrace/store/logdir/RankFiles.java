package io.megatrace.store.logdir;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.record.EventBatch;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.NewFiles;
import io.megatrace.store.history.HistoryWriter;
import io.megatrace.store.ranklog.RankLogWriter;
import java.io.Closeable;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * One rank's log and history in a run, kept within the size limit together.
 *
 * <p>Its user calls {@link #flush}, saves the position, and then calls {@link #trim}. Whatever is
 * written or left half done after a saved position, {@link #resume} puts right.
 */
public final class RankFiles implements Closeable {
  private static final long MAX_SEGMENT_BYTES = 2 << 20;

  /** A segment, and the growth between two trims, are each this fraction of the limit. */
  private static final int STEPS = 16;

  /**
   * Where a rank's files are and how far they are written.
   *
   * @param placedAs the rank's description when it took its place in the run
   * @param olderUntil the history segment that is as old as the end of the rotated log
   */
  public record Position(
      String run,
      RankInfo placedAs,
      RankLogWriter.Position log,
      HistoryWriter.Position history,
      int olderUntil) {}

  private final JobSettings settings;
  private final Path run;
  private final RankInfo placedAs;
  private final long limit;
  private final RankLogWriter log;
  private final HistoryWriter history;
  private final RankLinks links;
  private RankInfo info;
  private RankInfo savedInfo;
  private int olderUntil;
  private long trimmedBytes;

  private RankFiles(JobSettings settings, Path run, RankInfo info, Position from)
      throws IOException {
    this.settings = settings;
    this.run = run;
    this.info = info;
    placedAs = info;
    links = new RankLinks(run, info, settings.textLog());
    limit = settings.logLimit();
    olderUntil = from.olderUntil();
    log = new RankLogWriter(RunLayout.log(run, info.rank()), settings, info, limit / 2, from.log());
    history =
        new HistoryWriter(
            historyFolder(), Math.min(limit / STEPS, MAX_SEGMENT_BYTES), from.history());
    trimmedBytes = bytes();
  }

  /**
   * Gives a rank its place in a run.
   *
   * @param world the first communicator that spans the whole job, or 0 if none is known yet
   * @param now Unix nanoseconds
   */
  public static RankFiles create(JobSettings settings, RankInfo info, long world, long now)
      throws IOException {
    Path run = new RunPlacer(settings, info, world, now).place();
    Position start =
        new Position("", info, RankLogWriter.Position.START, HistoryWriter.Position.START, 0);
    RankFiles files = new RankFiles(settings, run, info, start);
    Optional<String> node = settings.variable("MY_NODE_NAME");
    if (node.isPresent()) {
      NewFiles.write(
          RunLayout.nodeFile(files.historyFolder()), node.get().getBytes(StandardCharsets.UTF_8));
    }
    // Readers take a history that has no log beside it for one whose log is turned off.
    try (RankLogWriter empty = files.log) {
      empty.flush();
    }
    return files;
  }

  /** Moves away any files that the rank has already, and returns where they are now. */
  public static Optional<Path> displace(JobSettings settings, RankInfo info) throws IOException {
    Optional<Path> run = new RunPlacer(settings, info, 0, 0).placed();
    return run.isEmpty() ? run : Optional.of(Displacement.moveRank(run.get(), info.rank()));
  }

  /**
   * Goes on from a saved position. The files move if {@code info} has renumbered the rank, and
   * begin anew if they were deleted. Save the position again before writing.
   */
  public static RankFiles resume(
      JobSettings settings, RankInfo info, long world, long now, Position from) throws IOException {
    Path run = settings.logPath().resolve(RunLayout.RUNS).resolve(from.run());
    RunPlacer placer = new RunPlacer(settings, info, world, now);
    int oldRank = from.placedAs().rank();
    boolean inPlace = RunPlacer.owns(info, RunLayout.history(run, oldRank));
    if (!renumbers(from.placedAs(), info)) {
      return new RankFiles(settings, inPlace ? run : placer.place(), info, from);
    }
    Path moved = Relocation.move(run, oldRank, info, placer, now);
    long length = AtomicFiles.sizeOrZero(RunLayout.log(moved, info.rank()));
    RankLogWriter.Position log = new RankLogWriter.Position(length, from.log().saveCount(), false);
    return new RankFiles(
        settings, moved, info, new Position("", info, log, from.history(), from.olderUntil()));
  }

  /** How many records may be written between two looks at {@link #trimDue}. */
  public static int batchLimit(JobSettings settings) {
    return (int) Math.max(4, Math.min(Integer.MAX_VALUE, settings.logLimit() / STEPS / 256));
  }

  /** The run's folder. */
  public Path run() {
    return run;
  }

  /** The folder of the rank's history. */
  public Path historyFolder() {
    return RunLayout.history(run, placedAs.rank());
  }

  /** Takes the rank's next events. */
  public void append(EventBatch batch) throws IOException {
    history.append(batch);
    log.append(batch);
    info = log.rank();
  }

  /** Writes all that it has taken. If that is the last for these files, stale lines are cut. */
  public Position flush(boolean last) throws IOException {
    if (!info.equals(savedInfo)) {
      requireOwnFolder();
      RunLayout.writeOwner(historyFolder(), info);
      if (savedInfo == null && info.rank() == 0) {
        NcclSettings.write(historyFolder(), settings);
      }
      savedInfo = info;
    }
    HistoryWriter.Position events = history.flush();
    if (last || mustMove()) {
      log.cut();
    }
    RankLogWriter.Position lines = log.flush();
    if (lines.full()) {
      olderUntil = history.segment();
    }
    return new Position(run.getFileName().toString(), placedAs, lines, events, olderUntil);
  }

  /** Whether the rank has been renumbered, so that its files must be resumed to move them. */
  public boolean mustMove() {
    return renumbers(placedAs, info);
  }

  /**
   * Checks that the files being written are still there, and the rank's own. After {@code rm -r},
   * the next job may have made others of the same names.
   *
   * @throws IOException if not; resuming then begins them anew, in a new place if need be
   */
  public void verify() throws IOException {
    boolean lines = log.intact();
    if (!history.intact() || !lines) {
      requireOwnFolder();
    }
  }

  /** Whether so much has been written that the limit needs a flush and a trim. */
  public boolean trimDue() {
    return bytes() - trimmedBytes >= limit / STEPS;
  }

  /** Deletes the oldest files until there is room for all that may come before the next trim. */
  public void trim() throws IOException {
    boolean more = true;
    while (more && bytes() > limit - 2 * (limit / STEPS)) {
      if (log.hasOlder() && history.oldestSegment() >= olderUntil) {
        log.dropOlder();
      } else {
        more = history.trim();
      }
    }
    trimmedBytes = bytes();
  }

  /** Points the log directory's link at this log, if its run is the newest. */
  public void link() throws IOException {
    links.ensure();
  }

  /** Gives back the descriptors. What was not flushed is dropped. */
  @Override
  public void close() throws IOException {
    try {
      log.close();
    } finally {
      history.close();
    }
  }

  private void requireOwnFolder() throws IOException {
    if (!RunPlacer.owns(info, historyFolder())) {
      throw new NoSuchFileException(historyFolder().toString());
    }
  }

  private long bytes() {
    return log.bytes() + history.bytes();
  }

  private static boolean renumbers(RankInfo before, RankInfo after) {
    return before.rank() != after.rank()
        || (before.worldSize() > 0 && before.worldSize() != after.worldSize());
  }
}
