package io.megatrace.diagnose.job;

import io.megatrace.diagnose.hang.Departure;
import io.megatrace.diagnose.hang.Node;
import io.megatrace.diagnose.hang.Wait;
import io.megatrace.diagnose.hang.WaitPoint;
import io.megatrace.event.CommEnd;
import io.megatrace.event.RankEnd;
import io.megatrace.state.CommState;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** One rank, as a diagnosis sees it. Times are on its own clock unless {@link #aligned}. */
public final class JobRank extends Node {
  /** What is known of the process now. */
  public enum Presence {
    ALIVE,
    ENDED,
    /** Its node's heartbeat stopped when the rest of the job did. */
    SILENT,
    /** It may have gone on without being recorded, so its state proves nothing. */
    UNSEEN
  }

  public final RankState state;
  public final NodeState node;
  public final int rank;

  /** The last moment that its state speaks of. */
  public final long until;

  /** Of its state, whose parts lie far apart in memory. */
  public final long lastProgress;

  public final long offset;
  public final List<Participant> participants = new ArrayList<>(4);
  public final List<Wait> waits = new ArrayList<>(0);

  /** The wait points that wait for it. */
  public final List<WaitPoint> awaitedAt = new ArrayList<>(0);

  private final Optional<Long> abortedAt;

  public Presence presence;

  /** Whether it made a call only after those who waited in it had given up. */
  public boolean late;

  /** Set if its failure or its end is what stopped others. */
  public Departure cause;

  JobRank(NodeState node, NodeState.Rank seen, long offset) {
    this.node = node;
    this.offset = offset;
    state = seen.state();
    rank = state.info().rank();
    lastProgress = state.lastProgress();
    until = Math.max(state.end().map(RankEnd::time).orElse(seen.aliveAt()), lastProgress);
    presence = state.end().isPresent() ? Presence.ENDED : Presence.ALIVE;
    abortedAt = firstAbort();
  }

  /** One of its times on the clock that the job's hosts share. */
  public long aligned(long time) {
    return time - offset;
  }

  /** For how long neither its host nor its GPU has done anything in NCCL. */
  public long still() {
    return until - lastProgress;
  }

  public boolean exitedCleanly() {
    return state
        .end()
        .filter(end -> end.how() == RankEnd.How.EXITED && end.status() <= 0)
        .isPresent();
  }

  /** When it began to abort its communicators, if it has made no call since. */
  public Optional<Long> abortedAt() {
    return abortedAt;
  }

  private Optional<Long> firstAbort() {
    Long first = null;
    for (CommState comm : state.comms()) {
      CommEnd end = comm.end().orElse(null);
      boolean aborted =
          end != null && (end.how() == CommEnd.How.ABORT || end.how() == CommEnd.How.REVOKE);
      if (aborted && end.time() >= state.lastCall() && (first == null || end.time() < first)) {
        first = end.time();
      }
    }
    return Optional.ofNullable(first);
  }

  /** Whether it ended every communicator that it had, as a job does that is done. */
  public boolean closedAll() {
    return !state.comms().isEmpty()
        && state.comms().stream().allMatch(comm -> comm.end().isPresent());
  }

  /** Whether it ended its work with NCCL or its process, and did not first give up on it. */
  public boolean leftInOrder() {
    return abortedAt.isEmpty() && (closedAll() || exitedCleanly());
  }

  public boolean surelyWaits() {
    return waits.stream().anyMatch(wait -> wait.strength() == Wait.Strength.SURE);
  }

  public boolean inCall() {
    return state.host().openCall().isPresent();
  }

  /** Its side of the sequence of its last operation, if that has one. */
  public Optional<Participant> lastParticipant() {
    Participant last = null;
    for (Participant participant : participants) {
      if (participant.state != null && (last == null || participant.lastCall() > last.lastCall())) {
        last = participant;
      }
    }
    return Optional.ofNullable(last);
  }

  /** When it called the earliest operation that its GPU is known not to have begun. */
  public long firstQueued() {
    long first = Long.MAX_VALUE;
    for (Participant participant : participants) {
      first = participant.queued == null ? first : Math.min(first, participant.queued.called());
    }
    return first;
  }

  public void await(WaitPoint point, Wait.Strength strength, long since) {
    if (waits.stream().noneMatch(wait -> wait.point() == point)) {
      add(new Wait(this, point, strength, since));
    }
  }

  public void add(Wait wait) {
    waits.add(wait);
    wait.point().waits.add(wait);
  }

  /** Makes it the end of every chain of waits that reaches it. */
  public void dropWaits() {
    waits.forEach(wait -> wait.point().waits.remove(wait));
    waits.clear();
  }

  @Override
  public List<? extends Node> next(boolean sureOnly) {
    List<WaitPoint> points = new ArrayList<>(waits.size());
    for (Wait wait : waits) {
      if (!sureOnly || wait.strength() == Wait.Strength.SURE) {
        points.add(wait.point());
      }
    }
    return points;
  }

  @Override
  public List<? extends Node> previous() {
    return awaitedAt;
  }
}
