package io.megatrace.diagnose.job;

import io.megatrace.evidence.CodeLine;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Stacks;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** What a rank's stacks say that it is doing, for where its calls allow two readings. */
public record Whereabouts(Stacks stacks) {
  private static final List<String> LOADERS =
      List.of(
          "torch/utils/data/",
          "datasets/arrow_dataset.py",
          "datasets/iterable_dataset.py",
          "webdataset/");

  private static final Pattern LOADING =
      Pattern.compile("__getitems?__|_?(load|read)_(next_)?(batch|sample|shard)\\w*");

  private static final Pattern TRAINING = Pattern.compile("(^|/)_?(pre)?train[^/]*$");
  private static final Pattern SAVING = Pattern.compile("_?save(_\\w+)?");

  /** The file and the function in which each of Python's usual servers runs. */
  private static final Map<String, String> SERVERS =
      Map.of(
          "socketserver.py", "serve_forever",
          "uvicorn/server.py", "run",
          "aiohttp/web.py", "run_app",
          "grpc/_server.py", "wait_for_termination");

  /** A thread that has nothing to do is only in these. */
  private static final List<String> RESTING =
      List.of(
          "selectors.py",
          "asyncio/",
          "uvloop/",
          "uvicorn/_compat.py",
          "threading.py",
          "queue.py",
          "multiprocessing/",
          "concurrent/futures/",
          "ray/_private/",
          "grpc/_common.py");

  /** Those of a rank whose stack was taken since it last made progress. */
  public static Optional<Whereabouts> of(JobRank member) {
    return member
        .state()
        .readings()
        .between(Stacks.TOPIC, member.lastProgress(), Long.MAX_VALUE)
        .map(Reading::value)
        .filter(stacks -> stacks.origin() == Stacks.Origin.SAMPLE && !stacks.main().isEmpty())
        .map(Whereabouts::new);
  }

  /** Whether it is fetching a batch. */
  public boolean loadsData() {
    return frames().stream()
        .anyMatch(
            frame ->
                LOADERS.stream().anyMatch(frame::under)
                    || frame.own() && LOADING.matcher(frame.function()).matches());
  }

  /** Whether it is in a job that has its own data to get through, and waits for no request. */
  public boolean trains() {
    return loadsData()
        || frames().stream()
            .anyMatch(
                frame ->
                    TRAINING.matcher(frame.function()).find()
                        || SAVING.matcher(frame.function()).matches()
                        || TRAINING.matcher(frame.file()).find());
  }

  /** Whether its main thread rests in a server's loop. */
  public boolean serves() {
    return stacks.main().inner().stream()
        .dropWhile(Whereabouts::rests)
        .limit(1)
        .anyMatch(
            frame ->
                SERVERS.entrySet().stream()
                    .anyMatch(
                        server ->
                            frame.under(server.getKey())
                                && frame.function().equals(server.getValue())));
  }

  /** Whether it serves, and none of its other threads has a request in hand. */
  public boolean listens() {
    return serves() && !worksAside();
  }

  /**
   * Whether it has left the work that the other is still in, and only waits. That a rank stands on
   * a later line is not enough: it may be stuck at the end of a step while the other began the
   * next.
   */
  public boolean isDoneWith(Whereabouts other) {
    if (loadsData() || !stacks.steady()) {
      return false;
    }
    if (stacks.awaitsPeers() || listens()) {
      return true;
    }
    if (!stacks.main().inner().stream().allMatch(Whereabouts::rests) || worksAside()) {
      return false;
    }
    return stacks.main().reachesOwnCode()
        ? returnedFrom(other)
        : other.stacks.main().reachesOwnCode();
  }

  /** Whether its innermost line follows, in one function, a call that the other is still in. */
  private boolean returnedFrom(Whereabouts other) {
    int lead = stacks.main().lead();
    int theirs = other.frames().size() - (frames().size() - lead);
    if (theirs <= other.stacks.main().lead()) {
      return false;
    }
    CodeLine own = frames().get(lead);
    CodeLine call = other.frames().get(theirs);
    return own.file().equals(call.file())
        && own.function().equals(call.function())
        && own.line() > call.line();
  }

  /** A request may be stuck in another thread, and a trainer may serve its metrics on the side. */
  private boolean worksAside() {
    return stacks.others().stream()
        .filter(thread -> !thread.child())
        .anyMatch(thread -> thread.stack().reachesOwnCode() || thread.name().equals("MainThread"));
  }

  private static boolean rests(CodeLine frame) {
    return RESTING.stream().anyMatch(frame::under);
  }

  private List<CodeLine> frames() {
    return stacks.main().frames();
  }
}
