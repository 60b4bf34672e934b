package io.megatrace.watch.kafka;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.logdir.TestRuns;
import io.megatrace.watch.Beats;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/** What the daemons of a simulated job would publish. */
public final class SimulatedMessages {
  /**
   * One record.
   *
   * @param at nanoseconds since the job began
   */
  public record Message(long at, int host, byte[] key, byte[] value) {
    Message delayedTo(long time) {
      return new Message(time, host, key, value);
    }
  }

  private SimulatedMessages() {}

  /** The record of one save. The job's id is its run's name. */
  public static Message of(long at, int host, NodeState state) {
    return of(at, host, state, state.run());
  }

  static Message of(long at, int host, NodeState state, String id) {
    Envelope envelope =
        Envelope.of(
            state,
            StateCodec.encode(state),
            TestRuns.settings(Path.of("/logs"), id),
            state.node().hashCode() * 31L + id.hashCode(),
            state.heartbeat());
    return new Message(at, host, envelope.key(), envelope.toBytes());
  }

  /** A job of 16 nodes, one of which goes down with its daemon. */
  static JobSpec jobThatLosesANode() {
    return LongStream.range(1, 100)
        .mapToObj(
            seed ->
                JobSpec.of(16, 2, 1)
                    .ranksPerHost(2)
                    .steps(20)
                    .layers(2, 150_000_000)
                    .seed(seed)
                    .plant(FindingKind.DEAD_RANK))
        .filter(job -> JobSimulator.run(job, (rank, event) -> {}).silentHost() >= 0)
        .findFirst()
        .orElseThrow();
  }

  /** All of a job's records at the default window, until {@code tail} after its last event. */
  static List<Message> of(JobSpec job, String run, Duration tail) {
    List<Message> all = new ArrayList<>();
    new Beats(job, run, 3000, (at, host, state) -> all.add(of(at, host, state))).play(tail);
    return all;
  }
}
