package io.megatrace.watch;

import io.megatrace.event.Event;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Plays a simulated job as its daemons would save it: each node once a window, in turn. */
public final class Beats {
  /** Takes one save. */
  public interface Sink {
    /**
     * The state is valid only during the call.
     *
     * @param elapsed true nanoseconds since the job began
     */
    void accept(long elapsed, int host, NodeState state);
  }

  private final JobSpec job;
  private final String run;
  private final int windowMillis;
  private final Sink sink;
  private final RankState[] ranks;
  private final long[] offsets;
  private final List<List<RankState>> hosts = new ArrayList<>();
  private int silentHost = -1;
  private long beat;

  /** Nothing happens until {@link #play}. */
  public Beats(JobSpec job, String run, int windowMillis, Sink sink) {
    this.job = job;
    this.run = run;
    this.windowMillis = windowMillis;
    this.sink = sink;
    ranks = new RankState[job.ranks()];
    offsets = new long[job.ranks()];
    for (int rank = 0; rank < offsets.length; rank++) {
      offsets[rank] = job.clockOffset(rank);
    }
    while (hosts.size() <= job.host(job.ranks() - 1)) {
      hosts.add(new ArrayList<>());
    }
  }

  /** Runs the job, and goes on saving for {@code tail} after its last event. */
  public JobSimulator.Outcome play(Duration tail) {
    JobSimulator.Outcome outcome = JobSimulator.run(job, this::accept);
    silentHost = outcome.silentHost();
    beatUntil(outcome.last() - JobSimulator.START + tail.toNanos());
    return outcome;
  }

  /** When a rank last made progress, in true nanoseconds since the job began. */
  public long lastProgress(int rank) {
    return ranks[rank].lastProgress() - offsets[rank] - JobSimulator.START;
  }

  private void accept(int rank, Event event) {
    beatUntil(event.time() - offsets[rank] - JobSimulator.START);
    if (ranks[rank] == null) {
      ranks[rank] = new RankState();
      hosts.get(job.host(rank)).add(ranks[rank]);
    }
    ranks[rank].accept(event);
  }

  private void beatUntil(long limit) {
    for (; due() <= limit; beat++) {
      int host = (int) (beat % hosts.size());
      if (host != silentHost && !hosts.get(host).isEmpty()) {
        sink.accept(due(), host, state(hosts.get(host)));
      }
    }
  }

  private long due() {
    return (beat + 1) * TimeUnit.MILLISECONDS.toNanos(windowMillis) / hosts.size();
  }

  private NodeState state(List<RankState> onHost) {
    String host = onHost.get(0).info().host();
    long heartbeat = JobSimulator.START + due() + offsets[onHost.get(0).info().rank()];
    List<NodeState.Rank> alive =
        onHost.stream().map(rank -> new NodeState.Rank(rank, heartbeat)).toList();
    return new NodeState(run, host, host, heartbeat, windowMillis, false, alive);
  }
}
