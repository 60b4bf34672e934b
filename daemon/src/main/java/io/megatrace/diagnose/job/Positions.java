package io.megatrace.diagnose.job;

import io.megatrace.event.CommEnd;
import io.megatrace.operation.Kernel;
import io.megatrace.state.Gpu;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Works out how far each participant has got: its host in making calls, and its GPU in them. */
final class Positions {
  private record SequenceKey(long comm, int key) {}

  private record Launch(long comm, long called) {}

  private Positions() {}

  static void settle(Job job) {
    job.members().forEach(Positions::measure);
    job.sequences().forEach(sequence -> discountLateCalls(sequence, job.timeouts()));
  }

  /** Brings the participants up to date with the rank's open group and its GPU. */
  private static void measure(JobRank member) {
    Optional<Long> group = member.state().host().openGroupSince();
    for (Participant participant :
        group.isPresent() ? member.participants : List.<Participant>of()) {
      participant.made =
          participant.state() == null ? 0 : participant.state().firstSince(group.get());
    }
    List<Gpu.Head> heads =
        member.state().gpu().seen() || anySeen(member) ? member.state().gpu().heads() : List.of();
    if (heads.isEmpty()) {
      return;
    }
    Map<SequenceKey, Participant> participants = new HashMap<>();
    member.participants.forEach(
        participant ->
            participants.put(
                new SequenceKey(participant.comm().id(), participant.key()), participant));
    // One kernel runs a group's work batch by batch, so it is running even if some has not begun.
    Set<Launch> launches = new HashSet<>();
    for (Gpu.Head head : heads) {
      if (head.state() == Kernel.State.RUNNING && head.op().group() != 0) {
        launches.add(new Launch(head.op().comm(), head.called()));
      }
    }
    for (Gpu.Head head : heads) {
      Participant participant = participants.get(new SequenceKey(head.op().comm(), head.lane()));
      boolean begun =
          head.state() == Kernel.State.QUEUED
              && launches.contains(new Launch(head.op().comm(), head.called()));
      if (participant != null
          && (head.state() != Kernel.State.UNLAUNCHED || blockedIn(member, head))) {
        participant.see(head, begun ? Kernel.State.RUNNING : head.state());
      }
    }
  }

  /** A rank whose very first kernel never starts has no report, but its partners have. */
  private static boolean anySeen(JobRank member) {
    return member.state().gpu().asked()
        && member.participants.stream()
            .flatMap(participant -> participant.sequence().participants().stream().limit(8))
            .anyMatch(participant -> participant.member().state().gpu().seen());
  }

  private static boolean blockedIn(JobRank member, Gpu.Head head) {
    return member.inCall()
        && head.called() / 1000 >= member.lastParticipant().get().lastCall() / 1000;
  }

  /** A call made after its partners timed out comes too late, and must not shift the blame. */
  private static void discountLateCalls(MatchedSequence sequence, Timeouts timeouts) {
    Participant first = null;
    long cut = Long.MAX_VALUE;
    for (Participant participant : sequence.participants()) {
      JobRank member = participant.member();
      boolean gone =
          member.presence == JobRank.Presence.ENDED || participant.comm().end().isPresent();
      long end = gone ? member.abortedAt().orElse(member.until()) : 0;
      if (gone
          && participant.comparable()
          && participant.made > participant.finished()
          && participant.comm().end().map(Positions::cutShort).orElse(!member.exitedCleanly())
          && end - member.state().lastCall() >= Math.max(timeouts.stall(), Timeouts.SECOND)
          && member.aligned(end) < cut) {
        first = participant;
        cut = member.aligned(end);
      }
    }
    for (Participant participant :
        first == null ? List.<Participant>of() : sequence.participants()) {
      long inTime =
          participant.state() == null
              ? 0
              : participant.state().firstSince(cut + participant.member().offset);
      if (inTime < Math.min(participant.made, first.made) && !first.eager(inTime)) {
        participant.made = inTime;
        participant.member().late = true;
      }
    }
  }

  private static boolean cutShort(CommEnd end) {
    return end.how() == CommEnd.How.ABORT || end.how() == CommEnd.How.REVOKE;
  }
}
