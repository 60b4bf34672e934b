package io.megatrace.watch;

import io.megatrace.it.TracedJob;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Four traced ranks on the NCCL stand-in, spread over nodes. Each node has its own queue directory,
 * daemon and log directory, as if it shared no disk.
 */
public final class LiveJob implements AutoCloseable {
  /** Runs until it is stopped, and spends nearly all of its time outside NCCL. */
  public static final String ENDLESS = "loop { sleep 200ms; allreduce 64K; sync }";

  private static final int RANKS = 4;

  private final Path meetingPlace;
  private final List<TracedJob> nodes = new ArrayList<>();
  private final List<TracedJob.Started> ranks = new ArrayList<>();

  /** Starts nothing yet. Daemons and ranks all get the {@code variables}. */
  public LiveJob(Path directory, int nodeCount, Map<String, String> variables) throws IOException {
    meetingPlace = directory.resolve("meet");
    while (nodes.size() < nodeCount) {
      TracedJob node = new TracedJob(directory.resolve("node" + nodes.size()));
      variables.forEach(node::env);
      nodes.add(node);
    }
  }

  /** One of its nodes. */
  public TracedJob node(int number) {
    return nodes.get(number);
  }

  /** Starts the ranks on a script or a scenario of the stand-in. */
  public void start(String script) throws IOException {
    String program = TracedJob.SIM.resolve("megatrace-sim-job").toString();
    for (int rank = 0; rank < RANKS; rank++) {
      TracedJob node = nodeOf(rank).env("RANK", "" + rank).env("WORLD_SIZE", "" + RANKS);
      ranks.add(node.traced(program, "--meet", meetingPlace.toString(), script));
    }
  }

  /** How many lines a rank's log has so far. */
  public int logged(int rank) {
    return nodeOf(rank).lines(rank).size();
  }

  /** Sends a rank a signal: {@code STOP} plants a hang, and {@code CONT} ends it. */
  public void signal(int rank, String name) throws IOException, InterruptedException {
    ranks.get(rank).signal(name);
  }

  /** Kills every rank at once, as a scheduler does, and leaves the daemons. */
  public void kill() {
    ranks.forEach(rank -> rank.process().destroyForcibly());
  }

  @Override
  public void close() {
    nodes.forEach(TracedJob::close);
  }

  private TracedJob nodeOf(int rank) {
    return nodes.get(rank * nodes.size() / RANKS);
  }
}
