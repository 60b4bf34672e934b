package io.megatrace.source;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Operation;
import io.megatrace.event.Recording;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;

/**
 * A stretch of a run, replayed with room for all its times.
 *
 * @param from on the shared clock
 * @param job good for slowdowns only: its ranks are cut off in mid-step
 */
record CloseUp(long from, long to, Job job) {
  /** Replays what the ranks of a job did between two times on its shared clock. */
  static CloseUp of(Job whole, Recording recording, long from, long to) throws IOException {
    Map<List<Long>, Recording.Stream> streams = ReplayedStates.byRank(recording);
    Timing.Bounds bounds = Timing.Bounds.history(whole.members().size());
    List<NodeState> nodes = new ArrayList<>();
    for (JobRank member : whole.members()) {
      Recording.Stream stream = streams.get(ReplayedStates.key(member.info()));
      if (stream != null) {
        RankState state = new RankState(member.timing().again(bounds));
        state.accept(member.info());
        replay(stream, from + member.offset(), to + member.offset(), state);
        nodes.add(States.alone(recording.name(), state, state.lastProgress()));
      }
    }
    return new CloseUp(from, to, Job.of(nodes, Thresholds.DEFAULT, whole.offsets()));
  }

  private static void replay(Recording.Stream stream, long from, long to, RankState state)
      throws IOException {
    try {
      stream.replayFrom(
          from,
          event -> {
            if (event instanceof Operation && event.time() > to) {
              throw new CancellationException();
            }
            if (event.time() >= from || outlasts(event)) {
              state.accept(event);
            }
          },
          // Damage comes as a loss too, and no rank is judged across one.
          problem -> {});
    } catch (CancellationException pastTheEnd) {
      // That is how a replay is stopped.
    }
  }

  private static boolean outlasts(Event event) {
    return event instanceof GpuStatus || event instanceof CommReady || event instanceof CommEnd;
  }

  boolean covers(long time) {
    return time >= from && time <= to;
  }
}
