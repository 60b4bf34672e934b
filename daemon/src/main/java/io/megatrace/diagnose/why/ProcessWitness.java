package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.explain.Words;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.event.RankEnd;
import io.megatrace.evidence.CgroupState;
import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Suspensions;
import io.megatrace.text.Text;
import java.util.List;
import java.util.Optional;

/** Says what the kernel saw of a finding's culprits. */
final class ProcessWitness implements Witness {
  private static final int MAX_DESCRIBED = 3;

  @Override
  public void testify(Inquiry inquiry) {
    boolean concluded = false;
    for (JobRank member : inquiry.culprits().stream().limit(MAX_DESCRIBED).toList()) {
      String rank = "Rank " + member.rank() + "'s ";
      Optional<ProcessState> process =
          inquiry.during(member, ProcessState.TOPIC).map(Reading::value);
      boolean stoppedLater = stoppedLater(member, inquiry);
      Optional<Activity> activity =
          killedForMemory(member, inquiry.finding())
              .or(() -> process.filter(any -> !stoppedLater).flatMap(Activity::held))
              .or(() -> suspended(member, inquiry.finding()).filter(any -> !stoppedLater))
              .or(
                  () ->
                      process.filter(any -> onItsHost(inquiry.finding())).flatMap(Activity::busy));
      if (activity.isPresent() && !concluded) {
        concluded = true;
        inquiry.conclude(rank + activity.get().words() + ".");
        Optional.of(activity.get().advice())
            .filter(next -> !next.isEmpty())
            .ifPresent(inquiry::advise);
      } else {
        activity.ifPresent(other -> inquiry.add(rank + other.words() + "."));
      }
      process.ifPresent(state -> inquiry.add(rank + Activity.figures(state) + "."));
      cgroup(member, inquiry.finding()).forEach(fact -> inquiry.add(rank + fact + "."));
    }
    if (inquiry.culprits().size() > MAX_DESCRIBED) {
      List<JobRank> stopped =
          inquiry.culprits().stream().filter(one -> StoppedRanks.since(one).isPresent()).toList();
      if (stopped.size() > MAX_DESCRIBED) {
        inquiry.add(Words.sentence(Words.ranks(Words.numbers(stopped)) + " were all stopped"));
      }
    }
  }

  /** Whoever suspends or debugs a job that already hangs is not the cause. */
  private static boolean stoppedLater(JobRank member, Inquiry inquiry) {
    long hungAt = inquiry.finding().since() + inquiry.job().timeouts().clearly();
    return inquiry.finding().hang()
        && StoppedRanks.since(member).filter(since -> member.aligned(since) > hungAt).isPresent();
  }

  /** A host that waits for its GPU spins too, so being busy means something only in these. */
  private static boolean onItsHost(Finding finding) {
    return List.of(FindingKind.MISSING_CALL, FindingKind.INIT_STALL, FindingKind.PAUSE)
        .contains(finding.kind());
  }

  /** For a process that /proc does not show as stopped: it is frozen, or in another container. */
  private static Optional<Activity> suspended(JobRank member, Finding finding) {
    long from = finding.since() + member.offset();
    long to = from + finding.durationNanos();
    long nanos =
        Suspensions.of(member.state().readings()).spans().stream()
            .mapToLong(span -> Math.max(0, Math.min(to, span.to()) - Math.max(from, span.from())))
            .sum();
    long fault = finding.kind().slowdown() ? finding.lostNanos() : finding.durationNanos();
    return nanos > fault / 2 ? Optional.of(Activity.STOPPED) : Optional.empty();
  }

  private static Optional<Activity> killedForMemory(JobRank member, Finding finding) {
    Optional<RankEnd> death = member.state().end().filter(end -> end.how() == RankEnd.How.KILLED);
    boolean atOnce =
        finding.kind() == FindingKind.DEAD_RANK
            && death.isPresent()
            && latest(member)
                .filter(
                    group ->
                        Math.abs(group.killedAt() - death.get().time()) < Criteria.KILLED_WITHIN)
                .isPresent();
    return atOnce ? Optional.of(Activity.OUT_OF_MEMORY) : Optional.empty();
  }

  private static List<String> cgroup(JobRank member, Finding finding) {
    CgroupState group = latest(member).orElse(null);
    if (group == null) {
      return List.of();
    } else if (group.newKills() > 0) {
      return List.of(
          "control group has had "
              + Text.count(group.newKills(), "out-of-memory kill")
              + " since the rank began");
    } else if (group.memoryFile().isEmpty() && finding.kind() == FindingKind.DEAD_RANK) {
      return List.of("control group's out-of-memory kills are not readable");
    } else if (group.throttledShare() >= Criteria.THROTTLED_SHARE) {
      return List.of(
          "control group was at its processor limit, and throttled, in "
              + Math.round(100 * group.throttledShare())
              + "% of its last periods");
    }
    return List.of();
  }

  private static Optional<CgroupState> latest(JobRank member) {
    return member.state().readings().latest(CgroupState.TOPIC).map(Reading::value);
  }
}
