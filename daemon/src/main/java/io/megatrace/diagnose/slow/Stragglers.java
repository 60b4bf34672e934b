package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Groups;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Weighs what ranks' episodes cost, and sorts the ranks into faults. */
final class Stragglers {
  private final Job job;
  private final List<Caveat> caveats;

  private Stragglers(Job job, List<Caveat> caveats) {
    this.job = job;
    this.caveats = caveats;
  }

  /** The faults that are worth a finding. Those that cannot be shown add to the caveats. */
  static List<Straggler> of(Job job, List<Episode> episodes, List<Caveat> caveats) {
    Stragglers stragglers = new Stragglers(job, caveats);
    return stragglers
        .together(
            episodes.stream()
                .collect(
                    Collectors.groupingBy(Episode::member, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .flatMap(own -> stragglers.weigh(own).stream())
                .toList())
        .stream()
        .flatMap(group -> stragglers.fault(group).stream())
        .toList();
  }

  /** One rank as a straggler, if its episodes cost enough. */
  private Optional<Straggler> weigh(List<Episode> episodes) {
    Map<Episode, Cost> costs = new IdentityHashMap<>();
    List<Episode> costly = new ArrayList<>();
    for (Episode episode : episodes) {
      costs.put(episode, Cost.of(episode, job.rhythm().step()));
      if (costs.get(episode).noticeable()) {
        costly.add(episode);
      }
    }
    Episode worst =
        Collections.max(
            costly.isEmpty() ? episodes : costly, Comparator.comparingLong(Episode::nanos));
    if (costly.isEmpty()) {
      long span = worst.to() - worst.from();
      if (worst.nanos() >= Math.max(Criteria.LEAST_COST, Criteria.NOTABLE_SHARE * span)) {
        caveats.add(
            new Caveat(
                Caveat.About.COST_NOT_SHOWN,
                List.of(worst.member()),
                worst.participant().sequence().comm(),
                worst.nanos()));
      }
      return Optional.empty();
    }
    Cost total =
        new Cost(
            costs.get(costly.get(0)).from(),
            costs.get(costly.get(costly.size() - 1)).to(),
            costly.stream().mapToLong(episode -> costs.get(episode).nanos()).sum(),
            0);
    // Short episodes far apart are chance, however many a long run has.
    long late =
        total.noticeable() ? costly.stream().mapToLong(Episode::nanos).sum() : worst.nanos();
    return Math.min(late, total.nanos()) >= Criteria.LEAST_COST
        ? Optional.of(new Straggler(Set.of(worst.member()), true, worst, costs.get(worst), total))
        : Optional.empty();
  }

  /** Ranks are one fault if they are all of a sequence, or all of a node. */
  private Collection<List<Straggler>> together(List<Straggler> singles) {
    Set<JobRank> late = members(singles);
    Groups groups = new Groups(job.members().size());
    for (MatchedSequence sequence :
        late.size() < 2 ? List.<MatchedSequence>of() : job.timedSequences()) {
      if (sequence.timed().stream().allMatch(participant -> late.contains(participant.member()))) {
        groups.join(sequence.timed());
      }
    }
    for (List<JobRank> node :
        job.members().stream().collect(Collectors.groupingBy(job.placement()::node)).values()) {
      if (late.containsAll(node)) {
        node.forEach(member -> groups.join(member.index(), node.get(0).index()));
      }
    }
    return singles.stream()
        .collect(
            Collectors.groupingBy(
                single -> groups.root(single.worst().member().index()),
                LinkedHashMap::new,
                Collectors.toList()))
        .values();
  }

  /**
   * Hosts that wait for each other's GPUs are all late if one GPU or one link among them is slow.
   */
  private Optional<Straggler> fault(List<Straggler> group) {
    List<Straggler> placed =
        group.stream().filter(single -> single.worst().place() != Delay.Place.UNKNOWN).toList();
    Set<JobRank> culprits = members(placed.isEmpty() ? group : placed);
    if (placed.isEmpty() && culprits.stream().map(job.placement()::node).distinct().count() > 1) {
      caveats.add(Caveat.on(Caveat.About.LATE_TOGETHER, culprits));
      return Optional.empty();
    }
    Straggler worst =
        Collections.max(
            placed.isEmpty() ? group : placed,
            Comparator.comparingLong(single -> single.worst().nanos()));
    boolean waitForEachOther =
        worst.worst().member().timed().stream()
            .map(side -> side.sequence().timed())
            .anyMatch(
                all ->
                    all.size() > 1
                        && all.stream().allMatch(side -> culprits.contains(side.member())));
    return Optional.of(
        new Straggler(
            culprits,
            !placed.isEmpty() || !waitForEachOther,
            worst.worst(),
            worst.cost(),
            worst.total()));
  }

  private static Set<JobRank> members(List<Straggler> singles) {
    return singles.stream().map(single -> single.worst().member()).collect(Collectors.toSet());
  }
}
