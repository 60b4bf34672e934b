package io.megatrace.store.logdir;

import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.history.EventList;
import io.megatrace.store.history.HistoryCursor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The names inside a run's folder. */
public final class RunLayout {
  /** The variable by which {@code megatrace run} marks the ranks of its own job. */
  public static final String LAUNCH_VARIABLE = "MEGATRACE_LAUNCH";

  /** The folder of a log directory that keeps its runs' verdicts. */
  public static final String VERDICTS = ".verdicts";

  static final String RUNS = "runs";
  static final String STATE_FILES = "node_*.state";
  static final String OWN_FILES = "{rank_*.history," + STATE_FILES + "}";

  private static final Pattern RANK_FILE = Pattern.compile("rank_(0|-?[1-9][0-9]{0,8})\\..*");
  private static final int MAX_OWNER_BYTES = 1 << 20;

  private RunLayout() {}

  /** A rank's log, or in a log directory the link to it. */
  public static Path log(Path run, int rank) {
    return run.resolve("rank_" + rank + ".log");
  }

  /** The folder of a rank's history. Whoever creates it owns the rank in this run. */
  public static Path history(Path run, int rank) {
    return run.resolve("rank_" + rank + ".history");
  }

  /** A node's state file. */
  public static Path state(Path run, String node) {
    return run.resolve("node_" + RunNames.safe(node) + ".state");
  }

  /** The file by which a user asks the run's daemons for its stacks. */
  public static Path stacksRequest(Path run) {
    return run.resolve("stacks.request");
  }

  /** Every node's state file, by name. */
  public static List<Path> stateFiles(Path run) throws IOException {
    return AtomicFiles.list(run, STATE_FILES).stream().sorted().toList();
  }

  /** The ranks that have a log, or a link to one, in a directory. */
  public static SortedSet<Integer> ranksWithLog(Path directory) throws IOException {
    return ranks(directory, "rank_*.log");
  }

  /** The ranks of a run that have lines: in a log, or to be made from their history. */
  public static SortedSet<Integer> ranksWithLines(Path run) throws IOException {
    SortedSet<Integer> ranks = ranksWithLog(run);
    for (int rank : ranksWithHistory(run)) {
      if (!ranks.contains(rank) && HistoryCursor.begun(history(run, rank))) {
        ranks.add(rank);
      }
    }
    return ranks;
  }

  static SortedSet<Integer> ranksWithHistory(Path run) throws IOException {
    return ranks(run, "rank_*.history");
  }

  static Path launchFile(Path history) {
    return history.resolve("launch");
  }

  static Path nodeFile(Path history) {
    return history.resolve("node");
  }

  static Path ownerFile(Path history) {
    return history.resolve("owner");
  }

  /** The latest description of the rank that owns a history, unless it is missing or damaged. */
  static Optional<RankInfo> owner(Path history) throws IOException {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(ownerFile(history))) {
      bytes = in.readNBytes(MAX_OWNER_BYTES);
    } catch (NoSuchFileException absent) {
      return Optional.empty();
    }
    List<Event> events;
    try {
      events = EventList.decode(bytes);
    } catch (IOException damaged) {
      return Optional.empty();
    }
    return events.stream().filter(RankInfo.class::isInstance).map(RankInfo.class::cast).findFirst();
  }

  static void writeOwner(Path history, RankInfo info) throws IOException {
    AtomicFiles.replace(ownerFile(history), EventList.encode(List.of(info)));
  }

  private static SortedSet<Integer> ranks(Path directory, String glob) throws IOException {
    SortedSet<Integer> ranks = new TreeSet<>();
    for (Path file : AtomicFiles.list(directory, glob)) {
      Matcher name = RANK_FILE.matcher(file.getFileName().toString());
      if (name.matches()) {
        ranks.add(Integer.parseInt(name.group(1)));
      }
    }
    return ranks;
  }
}
