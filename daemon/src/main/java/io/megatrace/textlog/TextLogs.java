package io.megatrace.textlog;

import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.textlog.CommNames.Name;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.DoubleConsumer;

/**
 * Text logs with one line a call, from the original Megatrace or from this one, as a recording.
 *
 * <p>Text is parsed once into a {@link Spool}. Passes over that find what opCount counts ({@link
 * Dialect}), each rank's holes and tracks ({@link RankSurvey}), the communicators ({@link
 * NamedComms}, {@link GuessedComms}) and how the job ended ({@link Endings}). A {@link Replay} then
 * yields operations whose {@code sequence} is equal on all members of a communicator.
 */
public final class TextLogs implements Recording {
  private static final long MEMORY_BUDGET = 16 << 20;

  /** How many recent calls are kept of each track, shared out among the ranks. */
  private static final int WINDOW_BUDGET = 1 << 18;

  private static final int LARGEST_WINDOW = 2048;
  private static final int SMALLEST_WINDOW = 32;
  private static final long MUCH_SHORTER = 5_000_000_000L;

  private final String name;
  private final List<Stream> streams = new ArrayList<>();
  private final Endings endings;

  private TextLogs(String name, List<RankSurvey> ranks, List<String> notes) {
    this.name = name;
    int worldSize = ranks.get(ranks.size() - 1).log.rank + 1;
    List<LoggedSequence> tracks = ranks.stream().flatMap(rank -> rank.tracks.stream()).toList();
    List<LoggedSequence> unnamed = tracks.stream().filter(track -> !track.name.named()).toList();
    List<InferredCommunicator> comms =
        new ArrayList<>(
            NamedComms.of(tracks.stream().filter(track -> track.name.named()).toList()));
    comms.addAll(GuessedComms.of(unnamed, worldSize - ranks.size() + shortLogs(ranks)));
    endings = new Endings(comms);
    for (RankSurvey rank : ranks) {
      List<String> problems = streams.isEmpty() ? notes : List.of();
      streams.add(new RankStream(rank, info(rank.log, worldSize), problems));
    }
  }

  /**
   * Reads one file, or all in a directory.
   *
   * @param progress is told what share of the text has been read, from 0 to 1
   * @throws IOException with a message for the user, if there is no call or a limit is passed
   */
  public static TextLogs read(Path path, DoubleConsumer progress) throws IOException {
    return read(path, progress, MEMORY_BUDGET);
  }

  static TextLogs read(Path path, DoubleConsumer progress, long memoryBudget) throws IOException {
    List<String> notes = new ArrayList<>();
    List<RankLog> all = new LogFiles(new Spool(memoryBudget), progress, notes).read(path);
    List<RankLog> logs = NewestRun.of(all, notes);
    List<List<Name>> names = CommNames.of(logs);
    Dialect dialect = Dialect.of(logs, names);
    int share = Integer.highestOneBit(WINDOW_BUDGET / logs.size());
    int window = Math.max(SMALLEST_WINDOW, Math.min(LARGEST_WINDOW, share));
    List<RankSurvey> ranks = new ArrayList<>();
    for (int i = 0; i < logs.size(); i++) {
      ranks.add(new RankSurvey(logs.get(i), names.get(i), dialect, window));
    }
    Path name = path.toAbsolutePath().normalize().getFileName();
    return new TextLogs(name == null ? "logs" : name.toString(), ranks, notes);
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public List<Stream> streams() {
    return List.copyOf(streams);
  }

  /** Whether the logs end with ranks stopped short of their peers, beyond one lost last line. */
  public boolean standstill() {
    return endings.standstill();
  }

  /** The ranks that lack two calls or more, where their peers came to rest. */
  public List<Integer> farBehind() {
    return endings.farBehind();
  }

  /** The ranks whose logs stop although their peers show that they went on. */
  public List<Integer> cutShort() {
    return List.copyOf(endings.cutShort);
  }

  /** The other ranks whose logs end before calls that their peers made. */
  public List<Integer> behind() {
    return List.copyOf(endings.behind);
  }

  /** How many logs span so much less time than the longest that their ends match nobody's. */
  private static int shortLogs(List<RankSurvey> ranks) {
    long[] spans = ranks.stream().mapToLong(r -> r.log.lastTime() - r.log.firstTime()).toArray();
    long longest = Arrays.stream(spans).max().orElseThrow();
    return (int) Arrays.stream(spans).filter(span -> span < longest - MUCH_SHORTER).count();
  }

  private static RankInfo info(RankLog log, int worldSize) {
    LineOrigin origin = log.lastPart().origin;
    return new RankInfo(
        log.firstTime(),
        Mixer.of(log.rank, log.firstTime()),
        0,
        log.rank,
        worldSize,
        true,
        0,
        origin.host(),
        origin.address(),
        origin.pid(),
        origin.pci(),
        "",
        0);
  }

  /** A file that was left out belongs to no rank, so the first stream tells of all files. */
  private record RankStream(RankSurvey rank, RankInfo info, List<String> notes) implements Stream {
    @Override
    public void replay(Consumer<Event> sink, Consumer<String> problems) throws IOException {
      notes.forEach(problems);
      new Replay(rank, sink).run(info);
    }
  }
}
