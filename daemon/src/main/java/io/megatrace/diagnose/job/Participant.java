package io.megatrace.diagnose.job;

import io.megatrace.event.GpuProgress;
import io.megatrace.event.OpKind;
import io.megatrace.operation.Kernel;
import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import io.megatrace.state.CommState;
import io.megatrace.state.Gpu;
import io.megatrace.state.timing.SequenceTiming;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * One rank's side of a {@link MatchedSequence}: how many calls it made, and how far its GPU has
 * got.
 */
public final class Participant {
  long made;
  GpuProgress unplaced;
  SequenceTiming timing;
  private final MatchedSequence sequence;
  private final JobRank member;
  private final CommState comm;
  private final int key;
  private final CallSequence state;
  private final boolean comparable;
  private long finished;
  private Gpu.Head running;
  private Gpu.Head lastRunning;
  private Gpu.Head queued;
  private CallTimes times;

  Participant(MatchedSequence sequence, JobCommunicator.Seat seat, int key, boolean comparable) {
    this.sequence = sequence;
    this.key = key;
    member = seat.member();
    comm = seat.state();
    state = comm == null ? null : comm.lane(key);
    this.comparable = comparable && (state == null || state.aligned());
    made = state == null ? 0 : state.calls();
    finished = state == null ? 0 : state.finished();
  }

  /** What it takes part in. */
  public MatchedSequence sequence() {
    return sequence;
  }

  /** Whose side it is. */
  public JobRank member() {
    return member;
  }

  /** The rank's state of the communicator; null only outside {@link Job#sequences}. */
  public CommState comm() {
    return comm;
  }

  /** Its {@link CallSequence#key}. */
  public int key() {
    return key;
  }

  /** Its calls, or null if none was seen. */
  public CallSequence state() {
    return state;
  }

  /** Whether its indexes mean the same as the others'. */
  public boolean comparable() {
    return comparable;
  }

  /** How many calls it made that were launched, and in time. */
  public long made() {
    return made;
  }

  /** How many of them the GPU is known to have ended. */
  public long finished() {
    return finished;
  }

  /** Its first call that the GPU is running, or null. */
  public Gpu.Head running() {
    return running;
  }

  /** Its last call that the GPU is running, or null. */
  public Gpu.Head lastRunning() {
    return lastRunning;
  }

  /** Its first call that the GPU is known not to have begun, or null. */
  public Gpu.Head queued() {
    return queued;
  }

  /** The times that are kept of it, if it is among {@link JobRank#timed}. */
  public SequenceTiming timing() {
    return timing;
  }

  /** When it made its calls, if it is among {@link JobRank#timed}. */
  public CallTimes times() {
    if (times == null) {
      times = new CallTimes(this);
    }
    return times;
  }

  /** By how much each of its kept calls came after a partner's. */
  public LongStream lags(Participant partner) {
    if (!member.timed().contains(this) || !partner.member.timed().contains(partner)) {
      return LongStream.empty();
    }
    return IntStream.range(0, times().size())
        .boxed()
        .flatMapToLong(
            place ->
                LongStream.of(partner.times().exact(times().number(place)))
                    .filter(time -> time != CallTimes.NONE)
                    .map(time -> times().time(place) - time));
  }

  /** Whether it is known to have made no call beyond {@link #made}. */
  public boolean certain() {
    return comparable
        && member.presence != JobRank.Presence.UNSEEN
        && !member.state().mayLack(comm, state);
  }

  /** How many calls may have reached the GPU. */
  public long arrived() {
    return queued == null ? made : Math.min(made, queued.index());
  }

  /** Whether its GPU is known not to have begun a call that it made. */
  public boolean gpuBehind() {
    return arrived() < made;
  }

  /** The report that its GPU stands still on the communicator, at no known operation; or null. */
  public GpuProgress unplaced() {
    return unplaced;
  }

  /** Whether its GPU stands still in work of which one of its calls may be a part. */
  public boolean mayBeInside() {
    return unplaced != null && blindAt(finished);
  }

  /** Whether the call has been made, and may or may not be on the GPU still. */
  public boolean blindAt(long index) {
    return running == null && index >= finished && index < arrived();
  }

  public long lastCall() {
    return state == null ? 0 : state.madeBy(state.calls() - 1);
  }

  /** Whether the call may end before its partners make theirs. */
  public boolean eager(long index) {
    return arguments(index)
            .filter(call -> gives(call.kind()) && call.bytes() <= Criteria.EAGER_BYTES)
            .isPresent()
        && !member.inCall();
  }

  private boolean gives(OpKind kind) {
    return CallSequence.sends(key) || kind.rooted();
  }

  public Optional<Arguments> arguments(long index) {
    if (running != null && running.index() == index) {
      return Optional.of(Arguments.of(running.op()));
    }
    if (queued != null && queued.index() == index) {
      return Optional.of(Arguments.of(queued.op()));
    }
    return state == null ? Optional.empty() : state.arguments(index);
  }

  /** Takes a head that marks show, whatever a stale report of NCCL's has said of it. */
  void seeMark(Gpu.Head head) {
    finished = Math.min(finished, head.index());
    see(head, head.state());
  }

  /** Decides on a mark that follows unmarked launches, given how many calls a partner has ended. */
  void bridgeGap(long ended) {
    // A root can be done with its part long before the last rank has got it.
    if (queued != null
        && queued.index() <= ended
        && arguments(queued.index() - 1).filter(call -> call.kind().rooted()).isEmpty()) {
      finished = queued.index();
    } else {
      queued = null;
    }
  }

  /** Takes the next of its GPU's heads on this sequence. */
  void see(Gpu.Head head, Kernel.State kernel) {
    if (head.index() < finished || head.index() >= made) {
      return;
    }
    if (kernel == Kernel.State.FINISHED) {
      finished = head.index() + 1;
      running = null;
      lastRunning = null;
      queued = null;
    } else if (kernel == Kernel.State.RUNNING) {
      running = running == null ? head : running;
      lastRunning = head;
      queued = null;
    } else if (queued == null) {
      queued = head;
    }
  }
}
