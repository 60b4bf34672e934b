package io.megatrace.dump;

import io.megatrace.event.Recording;
import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.DoubleConsumer;
import java.util.function.Predicate;

/**
 * The Flight Recorder dumps of one job, as a recording. docs/flight-recorder.md has the rules.
 *
 * <p>Each file is read once into a {@link Dump}, and {@link DumpNames} finds its rank. A dump holds
 * only its rank's newest calls, or only the unfinished ones, so {@link ProcessGroup} and {@link
 * MessageLinks} then number the calls alike on all ranks. A {@link DumpReplay} yields the events.
 */
public final class FlightDumps implements Recording {
  /** PyTorch gives up on writing a dump well within this time after a timeout. */
  private static final long WRITING = TimeUnit.MINUTES.toNanos(2);

  /** Archives and some file systems round a file's date down. */
  private static final long ROUNDING = TimeUnit.SECONDS.toNanos(2);

  /** Each rank with no dump costs a state, and a list of so many suspects helps nobody. */
  private static final int MOST_ABSENT = 16_384;

  private final String name;
  private final int size;
  private final SortedMap<Integer, DumpedRank> ranks = new TreeMap<>();
  private final List<DumpedRank> dumped;
  private final List<String> problems = new ArrayList<>();
  private final boolean timed;
  private final long start;
  private final long newest;
  private final long written;

  private FlightDumps(String name, SortedMap<Integer, Dump> dumps, Rosters rosters, LeftOut left) {
    this.name = name;
    ProcessGroups finder = new ProcessGroups(dumps, rosters);
    finder.dropEarlierRuns(left);
    size = finder.jobSize();
    dumps.forEach((rank, dump) -> ranks.put(rank, new DumpedRank(rank, dump, this)));
    dumped = List.copyOf(ranks.values());
    for (int rank = 0; size - dumped.size() <= MOST_ABSENT && rank < size; rank++) {
      ranks.computeIfAbsent(rank, absent -> new DumpedRank(absent, new Dump(null), this));
    }
    Collection<ProcessGroup> groups = finder.join(ranks);
    groups.forEach(ProcessGroup::settle);
    // With nothing unfinished after it, what a rank has not finished is all there is to explain.
    if (!running() && dumped.stream().noneMatch(DumpedRank::unfinished)) {
      dumped.forEach(rank -> rank.overtakenAt = 0);
    }
    groups.forEach(MessageLinks::pair);
    timed = dumps.values().stream().anyMatch(dump -> dump.timed);
    LongSummaryStatistics times = new LongSummaryStatistics();
    for (Dump dump : dumps.values()) {
      for (DumpedLaunch launch : dump.launches) {
        times.accept(launch.time());
        times.accept(Math.max(launch.time(), launch.seenAt()));
      }
    }
    newest = Math.max(0, times.getMax());
    start = Math.min(newest, times.getMin());
    written = writtenAt(dumps.values());
    problems.addAll(left.notes());
    describeDamage();
  }

  /**
   * Reads these files.
   *
   * @param path what the user named
   * @param progress is told what share of them has been read, from 0 to 1
   * @throws IOException with a message for the user, if none can be used or a limit is passed
   */
  public static FlightDumps read(Path path, List<Path> files, DoubleConsumer progress)
      throws IOException {
    LeftOut left = new LeftOut();
    Rosters rosters = new Rosters();
    List<Dump> read = DumpFiles.read(files, left, progress);
    SortedMap<Integer, Dump> dumps =
        DumpNames.assign(ProcessGroups.ofNewestJob(read, rosters, left), rosters, left);
    if (dumps.isEmpty()) {
      throw new IOException(path + ": no dump could be read. " + String.join(" ", left.notes()));
    }
    Path name = path.toAbsolutePath().normalize().getFileName();
    return new FlightDumps(name == null ? "dumps" : name.toString(), dumps, rosters, left);
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public List<DumpedRank> streams() {
    return dumped;
  }

  /**
   * The ranks whose newest calls are not known, but not those with no dump if they are very many.
   */
  public List<DumpedRank> unknown() {
    return ranks.values().stream().filter(rank -> !rank.known()).toList();
  }

  /** Whether most dumps disagree on what has finished, as those of a job that is moving do. */
  public boolean running() {
    long odd = dumped.stream().filter(r -> r.outdated || r.ahead || r.overtakenAt != 0).count();
    return 2 * odd > dumped.size();
  }

  /** Whether {@link #end} is when the dumps were taken. They may say, or their files may. */
  public boolean dated() {
    return written != 0;
  }

  /** When the dumps were taken, or else the latest time in them. */
  public long end() {
    return Math.max(newest, written);
  }

  /**
   * How long the oldest unfinished call had waited, if the dumps seem to have been asked for: they
   * are dated before any timeout, and no rank lacks one, as after a crash.
   */
  public Optional<Duration> waitOnRequest() {
    long oldest =
        dumped.stream()
            .flatMap(rank -> rank.dump.launches.stream().filter(launch -> !rank.done(launch)))
            .mapToLong(DumpedLaunch::time)
            .min()
            .orElse(start);
    long wait = end() - oldest;
    return dated() && dumped.size() == size && wait < timeout()
        ? Optional.of(Duration.ofNanos(wait))
        : Optional.empty();
  }

  /** What was left out or is damaged, a sentence each. The first stream tells of it too. */
  public List<String> problems() {
    return List.copyOf(problems);
  }

  int size() {
    return size;
  }

  long start() {
    return start;
  }

  /** A rank whose GPU has started nothing does not show that starts are recorded. Others do. */
  boolean timed() {
    return timed;
  }

  /**
   * Dumps of a job that is moving mostly tell their own time; one alone may be that of a rank that
   * failed. The date of a file that was copied later is past any timeout, and is not used.
   */
  private long writtenAt(Collection<Dump> dumps) {
    LongSummaryStatistics taken =
        dumps.stream().mapToLong(dump -> dump.taken).filter(time -> time > 0).summaryStatistics();
    if (taken.getCount() > 1 && !running()) {
      return taken.getMax();
    }
    long latest = dumps.stream().mapToLong(dump -> dump.written).max().orElseThrow();
    boolean fits = latest >= newest - ROUNDING && latest <= newest + timeout() + WRITING;
    return fits && !running() ? latest : 0;
  }

  private long timeout() {
    return dumped.stream().mapToLong(rank -> rank.dump.timeoutNanos).max().orElseThrow();
  }

  private void describeDamage() {
    describe(
        rank -> rank.dump.torn,
        "The dump of %s is cut short or damaged; what precedes that was read.");
    describe(rank -> rank.dump.hasGloo, "The calls of %s through Gloo were left out.");
    if (!running()) {
      describe(
          rank -> rank.outdated,
          "The dump of %s is older than the others, which finished calls that it lacks.");
      describe(
          rank -> rank.overtakenAt != 0,
          "On %s, PyTorch did not see calls finish that the others finished. A CUDA error does"
              + " that, so look for one in the output there.");
    }
  }

  private void describe(Predicate<DumpedRank> test, String text) {
    List<Integer> found = dumped.stream().filter(test).map(rank -> rank.number).toList();
    if (!found.isEmpty()) {
      problems.add(text.formatted(Text.ranks(found, Text.MOST_RANGES)));
    }
  }
}
