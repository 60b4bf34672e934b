package io.megatrace.diagnose.job;

import io.megatrace.event.CommEnd;
import io.megatrace.event.GpuProgress;
import io.megatrace.operation.Kernel;
import io.megatrace.state.Gpu;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Works out how far each participant has got: its host in making calls, and its GPU in them. */
final class Positions {
  private record SequenceKey(long comm, int key) {}

  private record Launch(long comm, long called) {}

  /** NCCL's reports, for the ranks that have any. */
  private final Map<JobRank, List<Gpu.Head>> reported = new HashMap<>();

  /** The communicators on which NCCL reports a kernel running on some rank. */
  private final Set<Long> running = new HashSet<>();

  /** The participants whose GPU has not reached a launch, and may still be in unmarked ones. */
  private final Set<Participant> afterGap = new HashSet<>();

  private Positions() {}

  static void settle(Job job) {
    Positions positions = new Positions();
    job.members().forEach(positions::gatherReports);
    job.members().forEach(positions::measure);
    for (MatchedSequence sequence : job.sequences()) {
      positions.bridgeGaps(sequence);
      discountLateCalls(sequence, job.timeouts());
    }
  }

  private void gatherReports(JobRank member) {
    if (member.state().gpu().seen() || anySeen(member)) {
      List<Gpu.Head> heads = member.state().gpu().heads();
      reported.put(member, heads);
      heads.stream().filter(Positions::runs).forEach(head -> running.add(head.op().comm()));
    }
  }

  /** Brings the participants up to date with the rank's open group and its GPU. */
  private void measure(JobRank member) {
    member.state().host().openGroupSince().ifPresent(since -> discountOpenGroup(member, since));
    List<Gpu.Head> reports = reported.getOrDefault(member, List.of());
    List<GpuProgress> standstills = member.standstills();
    if (reports.isEmpty() && standstills.isEmpty()) {
      return;
    }
    Map<Long, GpuProgress> byMarks = new HashMap<>();
    for (GpuProgress at : standstills) {
      if (!reportsAreFiner(at, reports)) {
        byMarks.put(at.comm(), at);
      }
    }
    Map<SequenceKey, Participant> sides = new HashMap<>();
    for (Participant side : member.participants) {
      sides.put(new SequenceKey(side.comm().id(), side.key()), side);
      GpuProgress at = byMarks.get(side.comm().id());
      side.unplaced = at != null && at.mayHideOperation() ? at : null;
    }
    Function<Gpu.Head, Participant> sideOf =
        head -> sides.get(new SequenceKey(head.op().comm(), head.lane()));
    seeReports(
        member,
        reports.stream().filter(head -> !byMarks.containsKey(head.op().comm())).toList(),
        sideOf);
    for (Gpu.Head head :
        byMarks.isEmpty() ? List.<Gpu.Head>of() : member.state().launches().heads()) {
      Participant side = sideOf.apply(head);
      GpuProgress at = byMarks.get(head.op().comm());
      if (side != null && at != null) {
        side.seeMark(head);
        if (at.state() == GpuProgress.State.WAITING && at.is(GpuProgress.AFTER_GAP)) {
          afterGap.add(side);
        }
      }
    }
  }

  private static void discountOpenGroup(JobRank member, long since) {
    for (Participant side : member.participants) {
      side.made = side.state() == null ? 0 : side.state().firstSince(since);
    }
  }

  /**
   * Marks are never stale, so they decide. But only NCCL sees into a graph or an unmarked launch,
   * and that a kernel which its stream has reached cannot start, while the peers' have.
   */
  private boolean reportsAreFiner(GpuProgress at, List<Gpu.Head> reports) {
    List<Gpu.Head> own = reports.stream().filter(head -> head.op().comm() == at.comm()).toList();
    boolean ownRuns = own.stream().anyMatch(Positions::runs);
    if (!at.exact()) {
      return ownRuns;
    }
    return at.state() == GpuProgress.State.INSIDE
        && !ownRuns
        && running.contains(at.comm())
        && own.stream()
            .anyMatch(head -> head.op().id() == at.first() && head.state() == Kernel.State.QUEUED);
  }

  private static void seeReports(
      JobRank member, List<Gpu.Head> heads, Function<Gpu.Head, Participant> sideOf) {
    // One kernel runs a group's work batch by batch, so it is running even if some has not begun.
    Set<Launch> launches = new HashSet<>();
    for (Gpu.Head head : heads) {
      if (runs(head) && head.op().group() != 0) {
        launches.add(new Launch(head.op().comm(), head.called()));
      }
    }
    for (Gpu.Head head : heads) {
      Participant side = sideOf.apply(head);
      boolean begun =
          head.state() == Kernel.State.QUEUED
              && launches.contains(new Launch(head.op().comm(), head.called()));
      if (side != null && (head.state() != Kernel.State.UNLAUNCHED || blockedIn(member, head))) {
        side.see(head, begun ? Kernel.State.RUNNING : head.state());
      }
    }
  }

  private static boolean runs(Gpu.Head head) {
    return head.state() == Kernel.State.RUNNING;
  }

  /** A rank whose very first kernel never starts has no report, but its partners have. */
  private static boolean anySeen(JobRank member) {
    return member.state().gpu().asked()
        && member.participants.stream()
            .flatMap(side -> side.sequence().participants().stream().limit(Criteria.PARTNERS_ASKED))
            .anyMatch(side -> side.member().state().gpu().seen());
  }

  private static boolean blockedIn(JobRank member, Gpu.Head head) {
    return member.inCall()
        && head.called() / 1000 >= member.lastParticipant().get().lastCall() / 1000;
  }

  /**
   * Ranks mark different launches, so the first mark that a GPU has not reached does not say that
   * it is behind another. It does if a partner has ended all that came before.
   */
  private void bridgeGaps(MatchedSequence sequence) {
    if (afterGap.isEmpty()) {
      return;
    }
    long ended = sequence.participants().stream().mapToLong(Participant::finished).max().orElse(0);
    for (Participant side : sequence.participants()) {
      if (afterGap.contains(side)) {
        side.bridgeGap(ended);
      }
    }
  }

  /** A call made after its partners timed out comes too late, and must not shift the blame. */
  private static void discountLateCalls(MatchedSequence sequence, Timeouts timeouts) {
    Participant first = null;
    long cut = Long.MAX_VALUE;
    for (Participant side : sequence.participants()) {
      JobRank member = side.member();
      boolean gone = member.presence == JobRank.Presence.ENDED || side.comm().end().isPresent();
      long end = gone ? member.abortedAt().orElse(member.until()) : 0;
      if (gone
          && side.comparable()
          && side.made > side.finished()
          && side.comm().end().map(Positions::cutShort).orElse(!member.exitedCleanly())
          && end - member.state().lastCall() >= timeouts.clearly()
          && member.aligned(end) < cut) {
        first = side;
        cut = member.aligned(end);
      }
    }
    for (Participant side : first == null ? List.<Participant>of() : sequence.participants()) {
      long inTime = side.state() == null ? 0 : side.state().firstSince(cut + side.member().offset);
      if (inTime < Math.min(side.made, first.made) && !first.eager(inTime)) {
        side.made = inTime;
        side.member().late = true;
      }
    }
  }

  private static boolean cutShort(CommEnd end) {
    return end.how() == CommEnd.How.ABORT || end.how() == CommEnd.How.REVOKE;
  }
}
