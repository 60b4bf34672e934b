package io.megatrace.sensor;

import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Stacks;
import io.megatrace.evidence.Topic;
import io.megatrace.sensor.PySpy.PythonThread;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Takes the Python stacks of a quiet rank and of its child processes. */
final class StackSensor implements Sensor<Stacks> {
  private static final Duration LIMIT = Duration.ofSeconds(10);
  private static final int MAX_CHILDREN = 64;

  /** The rank's own stack waits for its children's, so these get little time together. */
  private static final Duration CHILDREN_LIMIT = Duration.ofSeconds(3);

  private final Path home;
  private final String searchPath;
  private final boolean allowed;

  /** {@code allowed} is the daemon's own setting; each job has one too. */
  StackSensor(Path home, String searchPath, boolean allowed) {
    this.home = home;
    this.searchPath = searchPath;
    this.allowed = allowed;
  }

  @Override
  public Topic<Stacks> topic() {
    return Stacks.TOPIC;
  }

  @Override
  public boolean wants(Occasion occasion) {
    return occasion == Occasion.QUIET || occasion == Occasion.ASKED;
  }

  @Override
  public Optional<Stacks> read(Subject rank, Occasion occasion, Optional<Reading<Stacks>> earlier)
      throws InterruptedException {
    Optional<Stacks> before = rank.inThisSpell(earlier).filter(stacks -> !stacks.main().isEmpty());
    // A process that is being killed fails in many ways, and must not lose the stacks that it has.
    return take(rank, occasion, before)
        .filter(taken -> before.isEmpty() || !taken.main().isEmpty());
  }

  private Optional<Stacks> take(Subject rank, Occasion occasion, Optional<Stacks> before)
      throws InterruptedException {
    if (!allowed || rank.settings().variable(Sensors.STACKS_SETTING).isPresent()) {
      return unwanted(occasion, Sensors.STACKS_SETTING + " turns them off");
    }
    try {
      ProcEntry process =
          ProcEntry.find(rank)
              .orElseThrow(() -> new IOException("the daemon cannot see the process"));
      if (!runsPython(process)) {
        return unwanted(occasion, "the process runs no Python");
      }
      PySpy spy =
          PySpy.find(home, searchPath)
              .or(() -> PySpy.find(home, jobPath(process)))
              .orElseThrow(() -> new IOException("py-spy is not installed"));
      List<PythonThread> threads = spy.dump(process.pid(), LIMIT);
      return Optional.of(
          ThreadStacks.join(threads, children(spy, process), before, new PeerWaits(process)));
    } catch (IOException failure) {
      return Optional.of(Stacks.missing(failure.getMessage()));
    }
  }

  @Override
  public Stacks settled(Stacks stacks) {
    return stacks.mainOnly();
  }

  /** Only a user who asks is told of what is no fault. */
  private static Optional<Stacks> unwanted(Occasion occasion, String why) {
    return occasion == Occasion.ASKED ? Optional.of(Stacks.missing(why)) : Optional.empty();
  }

  /** The main thread of each. py-spy's own option for children does not work with JSON. */
  private static List<PythonThread> children(PySpy spy, ProcEntry process)
      throws InterruptedException {
    List<PythonThread> found = new ArrayList<>();
    long deadline = System.nanoTime() + CHILDREN_LIMIT.toNanos();
    for (ProcEntry child : process.descendants(MAX_CHILDREN)) {
      Duration left = Duration.ofNanos(deadline - System.nanoTime());
      try {
        if (!left.isNegative() && runsPython(child)) {
          spy.dump(child.pid(), left).stream().limit(1).forEach(found::add);
        }
      } catch (IOException unreadable) {
        continue; // children come and go
      }
    }
    return found;
  }

  private static boolean runsPython(ProcEntry process) {
    return process
            .executable()
            .filter(file -> file.toString().matches(".*/python[^/]*"))
            .isPresent()
        || process.text("maps").contains("/libpython");
  }

  /** The job's PATH, and the folder of its interpreter, where pip and conda put programs. */
  private static String jobPath(ProcEntry process) {
    Stream<String> path =
        Arrays.stream(process.text("environ").split("\0"))
            .filter(variable -> variable.startsWith("PATH="))
            .map(variable -> variable.substring("PATH=".length()));
    // That of a virtual environment is a link, which only the command line still names.
    String started = process.text("cmdline").split("\0", 2)[0];
    Path directory = process.folder().resolve("cwd");
    Stream<String> beside =
        Stream.concat(
                Stream.of(started).filter(name -> name.contains("/")).map(directory::resolve),
                process.executable().stream())
            .map(file -> file.resolveSibling("").toString());
    return Stream.concat(beside, path).collect(Collectors.joining(":"));
  }
}
