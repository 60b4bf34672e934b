package io.megatrace.diagnose.job;

import io.megatrace.event.CommEnd;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.SpanType;
import io.megatrace.state.CallSequence;
import io.megatrace.state.CommState;
import io.megatrace.state.NodeState;
import io.megatrace.state.OpenCalls;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** One rank of a {@link Job}. Its times are on its own clock unless {@link #aligned}. */
public final class JobRank {
  /** What is known of the process now. */
  public enum Presence {
    ALIVE,
    ENDED,
    /** Its node's heartbeat stopped when the rest of the job did. */
    SILENT,
    /** It may have gone on without being recorded, so its state proves nothing. */
    UNSEEN
  }

  final Job job;
  final List<Participant> participants = new ArrayList<>(4);
  final List<Participant> timed = new ArrayList<>(0);
  int index;
  long offset;
  Presence presence;
  boolean late;

  private final RankState state;
  private final NodeState node;
  private final int rank;
  private final long until;
  private final NodeState.Rank seen;

  /** Copied from its state, whose parts lie far apart in memory. */
  private final long lastProgress;

  private final Optional<Long> abortedAt;
  private KeptCalls calls;

  JobRank(Job job, NodeState node, NodeState.Rank seen) {
    this.job = job;
    this.node = node;
    state = seen.state();
    rank = state.info().rank();
    lastProgress = state.lastProgress();
    until = Math.max(state.end().map(RankEnd::time).orElse(seen.aliveAt()), lastProgress);
    this.seen = seen;
    presence = state.end().isPresent() ? Presence.ENDED : Presence.ALIVE;
    abortedAt = firstAbort();
  }

  /** Its place in {@link Job#members}. */
  public int index() {
    return index;
  }

  /** Its number in the job. */
  public int rank() {
    return rank;
  }

  /** What its daemon saved of it. */
  public RankState state() {
    return state;
  }

  /** The state that it was saved in. */
  public NodeState node() {
    return node;
  }

  /** The last moment that its state speaks of. */
  public long until() {
    return until;
  }

  /** When it last made a call or its GPU last moved on. */
  public long lastProgress() {
    return lastProgress;
  }

  /** How far its host's clock is ahead of the shared one. */
  public long offset() {
    return offset;
  }

  /** Whether it is still there. */
  public Presence presence() {
    return presence;
  }

  /**
   * Whether it makes calls that only the plugin sees, and NCCL has been told not to report them.
   */
  public boolean callsWithheld() {
    return eventsWithheld()
        && (state.operations() == 0 || state.comms().stream().anyMatch(CommState::bypassesPreload));
  }

  boolean eventsWithheld() {
    return state.info().withholds(SpanType.COLL) || state.info().withholds(SpanType.P2P);
  }

  /** Whether it made a call only after those who waited in it had given up. */
  public boolean late() {
    return late;
  }

  /** Its sides of {@link Job#sequences}. */
  public List<Participant> participants() {
    return participants;
  }

  /** Who it is and where it runs. */
  public RankInfo info() {
    return state.info();
  }

  /** The times that its state keeps. */
  public Timing timing() {
    return state.timing();
  }

  /** Its sides of the sequences whose times it keeps, in the order of {@link Timing#lanes}. */
  public List<Participant> timed() {
    job.timedSequences();
    return timed;
  }

  /** When it made its calls. Unpacking them is costly, so that waits until they are asked for. */
  public KeptCalls calls() {
    if (calls == null) {
      calls = new KeptCalls(this, timing().calls(job.callsARank()));
    }
    return calls;
  }

  /** No slowdown up to this time, on the shared clock, is held against it. */
  public long startUpEnd() {
    return job.rhythm().startUpEnd(this);
  }

  /** From when on every burst of calls of every rank is known, on the shared clock. */
  public long completeFrom() {
    return job.rhythm().completeFrom();
  }

  /** See {@link Placement#sharesGpu}. */
  public boolean sharesGpu() {
    return job.placement().sharesGpu(this);
  }

  /** Whether some other rank does the same work, and meets it in a collective. */
  public boolean twinned() {
    return job.cohorts().twinned(this);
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

  public boolean inCall() {
    return state.host().openCall().isPresent();
  }

  /** The call that ends a communicator, if it is inside one. */
  public Optional<OpenCalls.OpenCall> teardown() {
    return state.host().openCall().filter(OpenCalls.OpenCall::tearsDown);
  }

  /** Whether its GPU is seen, by marks or by NCCL's reports. */
  public boolean gpuSeen() {
    return state.launches().seen() || state.gpu().seen();
  }

  /** Whether its host is in no call, and its GPU is seen to have ended all that it made. */
  public boolean betweenCalls() {
    return gpuSeen()
        && !inCall()
        && !participants.isEmpty()
        && participants.stream().allMatch(side -> side.finished() >= side.made());
  }

  /** The error that its CUDA context cannot recover from, if the library has seen one. */
  public Optional<GpuStatus> gpuError() {
    return state.launches().status().filter(status -> status.sight() == GpuStatus.Sight.STICKY);
  }

  /**
   * Where marks show its GPU standing still. A process that is stopped, or whose driver does not
   * answer, reports no more; what it said last then counts only if it had already lasted long.
   */
  public List<GpuProgress> standstills() {
    List<GpuProgress> all = state.launches().positions();
    return seen.stillLooks(until)
        ? all
        : all.stream().filter(at -> seen.lookedAt() - at.time() >= job.timeouts().stall()).toList();
  }

  /** Whether it captured calls into a graph, and would not be seen to replay them. */
  public boolean replaysUnseen() {
    if (state.gpu().seen()) {
      return false;
    }
    boolean pluginAlone =
        state
            .lastOperation()
            .filter(op -> !op.is(Operation.PRELOAD | Operation.REPLAY))
            .isPresent();
    return (pluginAlone || !state.launches().seen())
        && state.comms().stream()
            .filter(comm -> comm.has(CommState.Trait.CAPTURED))
            .anyMatch(
                comm -> comm.lanes().stream().noneMatch(lane -> CallSequence.replays(lane.key())));
  }

  /** Its side of the sequence of its last operation, if that has one. */
  public Optional<Participant> lastParticipant() {
    Participant last = null;
    for (Participant participant : participants) {
      if (participant.state() != null
          && (last == null || participant.lastCall() > last.lastCall())) {
        last = participant;
      }
    }
    return Optional.ofNullable(last);
  }

  /** When it called the earliest operation that its GPU is known not to have begun. */
  public long firstQueued() {
    long first = Long.MAX_VALUE;
    for (Participant participant : participants) {
      first = participant.queued() == null ? first : Math.min(first, participant.queued().called());
    }
    return first;
  }
}
