package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Groups;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Sorts suspects into faults: ranks that are late together are one, or cannot be told apart. */
public final class Stragglers {
  private static final int RANKS_IN_A_NOTE = 12;

  private final Job job;
  private final Supplier<Waits> waits;
  private final List<String> notes;

  Stragglers(Job job, Supplier<Waits> waits, List<String> notes) {
    this.waits = waits;
    this.job = job;
    this.notes = notes;
  }

  /** The episodes of each fault. */
  List<List<Episode>> faults(List<Episode> suspects) {
    List<Episode> episodes = withoutUnseenVictims(suspects);
    Set<JobRank> late = members(episodes);
    Groups together = new Groups(job.members().size());
    for (MatchedSequence matched : job.timedSequences()) {
      if (matched.timed().stream().allMatch(participant -> late.contains(participant.member()))) {
        together.join(matched.timed());
      }
    }
    joinWholeNodes(late, together);
    Map<Integer, List<Episode>> groups = new LinkedHashMap<>();
    episodes.forEach(
        episode ->
            groups
                .computeIfAbsent(together.root(episode.member().index()), root -> new ArrayList<>())
                .add(episode));
    return groups.values().stream()
        .map(Stragglers::withoutHeldUpStages)
        .filter(this::toldApart)
        .toList();
  }

  /**
   * A host that waits for each exchange is late whenever a GPU of its pipeline is slow, and its own
   * kernels cannot clear it, as that wait is not timed. The slow GPU explains it.
   */
  private static List<Episode> withoutHeldUpStages(List<Episode> group) {
    List<Episode> slowGpus =
        group.stream().filter(episode -> episode.source() == Episode.Source.SLOW_GPU).toList();
    return group.stream()
        .filter(
            episode ->
                episode.source() != Episode.Source.CALLS
                    || episode.member().timed().stream()
                        .noneMatch(side -> side.times().exchangesRegularly())
                    || slowGpus.stream().noneMatch(episode::overlaps))
        .toList();
  }

  private void joinWholeNodes(Set<JobRank> late, Groups together) {
    Map<String, List<JobRank>> nodes = new HashMap<>();
    job.members()
        .forEach(
            member ->
                nodes
                    .computeIfAbsent(job.placement().node(member), node -> new ArrayList<>())
                    .add(member));
    for (List<JobRank> node : nodes.values()) {
      if (late.containsAll(node)) {
        node.forEach(member -> together.join(member.index(), node.get(0).index()));
      }
    }
  }

  /**
   * Hosts that wait for each other's GPUs are all late if one GPU or one link among them is slow.
   */
  private boolean toldApart(List<Episode> group) {
    Set<JobRank> members = members(group);
    boolean oneNode = members.stream().map(job.placement()::node).distinct().count() == 1;
    if (oneNode || group.stream().allMatch(episode -> episode.source() != Episode.Source.CALLS)) {
      return true;
    }
    notes.add(
        ranks(members)
            + " are late together again and again. They wait for each other, and their calls do not"
            + " show which is slow; MEGATRACE_DETAIL=gpu would.");
    return false;
  }

  /**
   * A rank whose sends and receives name no peer may be late because its neighbour in the pipeline
   * is. Among several such ranks, the one at fault also takes longer where it cannot be waiting.
   */
  private List<Episode> withoutUnseenVictims(List<Episode> suspects) {
    List<Episode> blind =
        suspects.stream()
            .filter(
                episode ->
                    episode.member().calls().waitsUnseen()
                        && suspects.stream()
                            .anyMatch(
                                other ->
                                    other.member() != episode.member() && other.overlaps(episode)))
            .toList();
    if (blind.isEmpty()) {
      return suspects;
    }
    Set<JobRank> late = members(suspects);
    Set<JobRank> proven = members(blind.stream().filter(episode -> proven(episode, late)).toList());
    if (proven.isEmpty()) {
      notes.add(
          ranks(members(blind))
              + " are late again and again, but the logs name no peers for their sends and"
              + " receives, so they do not show who waits for whom.");
    }
    return suspects.stream()
        .filter(episode -> proven.contains(episode.member()) || !blind.contains(episode))
        .toList();
  }

  private boolean proven(Episode episode, Set<JobRank> late) {
    return episode.member().timed().stream()
        .filter(participant -> !job.cohorts().spansStages(participant.sequence()))
        .flatMap(participant -> participant.sequence().timed().stream())
        .filter(twin -> !late.contains(twin.member()))
        .findFirst()
        .filter(
            twin ->
                certainWork(episode.member(), episode) - certainWork(twin.member(), episode)
                    >= episode.nanos() / 3)
        .isPresent();
  }

  private long certainWork(JobRank member, Episode episode) {
    long work = 0;
    for (int point = member.calls().pointFrom(episode.from()) + 1;
        point < member.calls().points().size() && member.calls().time(point) <= episode.to();
        point++) {
      if (!member.calls().waitsUnseenBefore(point)) {
        work +=
            member.calls().time(point)
                - member.calls().time(point - 1)
                - waits.get().atMostBefore(member, point);
      }
    }
    return work;
  }

  /** The member that is twice as late as any other, or null. */
  static JobRank byFar(List<Episode> episodes) {
    Map<JobRank, Long> scores = new LinkedHashMap<>();
    episodes.forEach(episode -> scores.merge(episode.member(), episode.nanos(), Long::sum));
    List<JobRank> ranked =
        scores.keySet().stream()
            .sorted(Comparator.comparingLong(member -> -scores.get(member)))
            .toList();
    long second = ranked.size() < 2 ? 0 : scores.get(ranked.get(1));
    return scores.get(ranked.get(0)) > 2 * second ? ranked.get(0) : null;
  }

  public static Set<JobRank> members(Collection<Episode> episodes) {
    Set<JobRank> members = new HashSet<>();
    episodes.forEach(episode -> members.add(episode.member()));
    return members;
  }

  private static String ranks(Collection<JobRank> members) {
    return "Ranks " + Text.ranges(members.stream().map(JobRank::rank).toList(), RANKS_IN_A_NOTE);
  }
}
