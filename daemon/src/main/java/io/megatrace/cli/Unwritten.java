package io.megatrace.cli;

import io.megatrace.diagnose.Verdict;
import io.megatrace.queue.QueueSurvey;
import io.megatrace.queue.QueueSurvey.Queued;
import io.megatrace.source.Heartbeats;
import io.megatrace.source.StoredRun;
import io.megatrace.state.NodeState;
import io.megatrace.store.file.Failures;
import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Records that have not reached the logs, because their daemon was killed or cannot write. A
 * verdict must not pass for the whole story while there are any.
 */
final class Unwritten {
  private static final int MOST_HOSTS = 8;

  /** Reads the run that a path means. */
  interface RunReader {
    StoredRun read() throws IOException;
  }

  private final Instant madeAt = Instant.now();

  /** This user's queues on this host that nobody is writing out. */
  private final List<Queued> stranded = new ArrayList<>();

  /** Those of them that are bound for the path or below. */
  private final List<Queued> bound = new ArrayList<>();

  /** Looks at the queues. That comes before the logs are read, so that no record slips between. */
  Unwritten(Path logs) throws IOException {
    for (Path directory : QueueSurvey.candidates()) {
      if (Files.isDirectory(directory) && Files.isReadable(directory)) {
        for (Queued queued : QueueSurvey.queues(directory)) {
          if (!queued.trouble().isEmpty() || !queued.alive() && !QueueSurvey.served(queued)) {
            stranded.add(queued);
          }
        }
      }
    }
    Path named = logs.toAbsolutePath().normalize();
    Path real = Files.exists(logs) ? logs.toRealPath() : named;
    stranded.stream()
        .filter(queued -> queued.logPath().startsWith(named) || queued.logPath().startsWith(real))
        .forEach(bound::add);
  }

  /**
   * The run, unless it would be mistaken for a job whose logs are missing.
   *
   * @throws IOException then, with what to do
   */
  StoredRun open(RunReader reading) throws IOException {
    StoredRun run;
    try {
      run = reading.read();
    } catch (IOException failure) {
      throw bound.isEmpty()
          ? failure
          : new IOException(Failures.describe(failure) + ". " + missing(bound), failure);
    }
    Map<Long, Boolean> ended = endedByProcess(run);
    boolean foreign = run.anotherUsers();
    List<Queued> apart =
        bound.stream()
            .filter(queued -> !ended.containsKey(queued.process()))
            .filter(queued -> foreign || run.whole() && queued.started() > run.lastSeen())
            .toList();
    if (!apart.isEmpty() && !run.folders().isEmpty()) {
      throw new IOException(
          missing(apart)
              + " To judge the other job that is there, name "
              + run.folders().get(0).path()
              + ".");
    }
    return run;
  }

  /** The verdict, saying where the run's records stop short if they do. */
  Verdict qualify(StoredRun run, Verdict verdict) throws InterruptedException {
    Map<Long, Boolean> ended = endedByProcess(run);
    List<Queued> own =
        stranded.stream()
            .filter(
                queued ->
                    ended.containsKey(queued.process())
                        ? !ended.get(queued.process())
                        : !run.whole() && bound.contains(queued) && !run.folders().isEmpty())
            .toList();
    boolean fault = verdict.findings().stream().anyMatch(found -> !found.kind().slowdown());
    SortedSet<String> hosts = new TreeSet<>();
    own.forEach(queued -> hosts.add(queued.host()));
    if (!fault) {
      // What is known of this host's processes needs no watching.
      Heartbeats.stopped(run, madeAt, node -> !hosts.contains(node.host()))
          .forEach(node -> hosts.add(node.host()));
    }
    if (hosts.isEmpty()) {
      return verdict;
    }
    String gap = "the records stop short on " + names(hosts);
    List<String> notes = new ArrayList<>(verdict.notes());
    notes.add(0, "The logs are incomplete: " + gap + ". " + remedy(own, hosts.size() > 1));
    String doubt =
        fault
            ? verdict.doubt()
            : gap + (verdict.doubt().isEmpty() ? "" : ", and " + verdict.doubt());
    return new Verdict(verdict.findings(), notes, doubt, verdict.run());
  }

  private static String missing(List<Queued> queues) {
    return "The records of a job of yours (%s) are not in %s. %s"
        .formatted(
            Text.count(queues.size(), "queue"), queues.get(0).logPath(), remedy(queues, false));
  }

  private static String remedy(List<Queued> here, boolean severalHosts) {
    if (here.isEmpty()) {
      return "The daemon stopped while ranks were alive, as when a scheduler kills it with the job,"
          + " or this is a copy from before their end. To write what is still queued, run"
          + " \"megatrace-daemon --once\" there as the job's user, with the job's MEGATRACE_QUEUE_DIR if it set one.";
    }
    Queued first =
        here.stream().filter(queued -> !queued.trouble().isEmpty()).findFirst().orElse(here.get(0));
    String command =
        "run \"megatrace-daemon --once --queue-dir "
            + quoted(first.queue().getParent())
            + "\""
            + (severalHosts ? " on each host." : ".");
    return first.trouble().isEmpty()
        ? "The daemon ended with the job. To write what is still queued, " + command
        : "The daemon cannot write them ("
            + first.trouble()
            + "), so they are still queued. Put that right, and "
            + command;
  }

  private static String quoted(Path path) {
    String text = path.toString();
    return text.matches("[\\w/.-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
  }

  private static String names(SortedSet<String> hosts) {
    return hosts.stream().limit(MOST_HOSTS).collect(Collectors.joining(", "))
        + (hosts.size() > MOST_HOSTS ? " and " + (hosts.size() - MOST_HOSTS) + " more" : "");
  }

  private static Map<Long, Boolean> endedByProcess(StoredRun run) {
    Map<Long, Boolean> ended = new HashMap<>();
    for (NodeState node : run.states().nodes()) {
      for (NodeState.Rank rank : node.ranks()) {
        ended.put(rank.state().info().process(), rank.state().end().isPresent());
      }
    }
    return ended;
  }
}
