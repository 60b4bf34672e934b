package io.megatrace.source.workload;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.megatrace.diagnose.job.Groups;
import io.megatrace.event.RankInfo;
import io.megatrace.state.NodeState;
import io.megatrace.store.logdir.RunNames;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BiPredicate;
import java.util.function.Function;

/**
 * Sorts ranks into workloads. Those that share a communicator or a process are one, however they
 * were filed. Where communicators are silent, as for a rank that never joined one, ranks stay with
 * those of their filing or job id unless numbers or communicators speak against it.
 */
public final class Workloads {
  /** How far two hosts' clocks are assumed to differ at most, in nanoseconds. */
  public static final long CLOCK_SKEW = TimeUnit.MINUTES.toNanos(1);

  private record Identity(long process, int seat, long started) {}

  private final List<FiledRank> ranks = new ArrayList<>();
  private final Numbering[] numberings;
  private final Groups together;

  /** The ranks that have a communicator of which a member was not found. */
  private final BitSet lackPartners = new BitSet();

  private Workloads(List<? extends Filing> filings) {
    // A rank is found twice in two copies of a folder, or if it moved and its daemon then died.
    Map<Identity, FiledRank> newest = new LinkedHashMap<>();
    for (int filing = 0; filing < filings.size(); filing++) {
      for (NodeState node : filings.get(filing).nodes()) {
        for (NodeState.Rank rank : node.ranks()) {
          RankInfo info = rank.state().info();
          newest.merge(
              new Identity(info.process(), info.seat(), info.time()),
              new FiledRank(0, filing, node, rank),
              (a, b) -> b.node().heartbeat() > a.node().heartbeat() ? b : a);
        }
      }
    }
    for (FiledRank rank : newest.values()) {
      ranks.add(new FiledRank(ranks.size(), rank.filing(), rank.node(), rank.saved()));
    }
    numberings = ranks.stream().map(Numbering::new).toArray(Numbering[]::new);
    together = new Groups(ranks.size());
    join(filings);
  }

  /**
   * The workloads in these filings, the first to have started first. Where ranks of one have the
   * same numbers, their states are renumbered.
   */
  public static <F extends Filing> List<RankGroup<F>> of(List<F> filings) {
    Workloads sorting = new Workloads(filings);
    Map<Integer, FiledRank> lowest = new HashMap<>();
    for (FiledRank rank : sorting.ranks) {
      lowest.merge(rank.filing(), rank, (a, b) -> b.info().rank() < a.info().rank() ? b : a);
    }
    return by(sorting.ranks, rank -> sorting.together.root(rank.index())).stream()
        .map(
            members ->
                new RankGroup<>(
                    filings, sorting.numberings(members), sorting.whole(members), lowest))
        .sorted(Comparator.comparingLong(RankGroup::started))
        .toList();
  }

  /** Whether no rank can be filed elsewhere that belongs with these. It renumbers none. */
  public static boolean closed(Filing filing) {
    Workloads sorting = new Workloads(List.of(filing));
    return sorting.whole(sorting.ranks);
  }

  private boolean whole(List<FiledRank> members) {
    return members.stream()
        .map(FiledRank::index)
        .noneMatch(index -> lackPartners.get(index) || numberings[index].lacksRanks());
  }

  private void join(List<? extends Filing> filings) {
    List<SharedComm> comms = SharedComm.of(ranks);
    // A series is completed by its own communicator before one that reaches into another is seen.
    comms.sort(
        Comparator.comparing(SharedComm::numbersAll).thenComparingInt(SharedComm::size).reversed());
    for (SharedComm comm : comms) {
      for (List<FiledRank> members : comm.ties()) {
        merge(members, (one, other) -> true);
        tie(members);
        if (members.size() < comm.size()) {
          members.forEach(member -> lackPartners.set(member.index()));
        }
      }
    }
    by(ranks, rank -> rank.info().process()).forEach(this::tie);
    for (List<FiledRank> filed : by(ranks, FiledRank::filing)) {
      merge(filed, (one, other) -> !one.rivals(other));
    }
    List<FiledRank> lacking =
        ranks.stream().filter(rank -> numberings[rank.index()].lacksRanks()).toList();
    List<String> jobs = filings.stream().map(filing -> RunNames.job(filing.name())).toList();
    for (List<FiledRank> job : by(lacking, rank -> jobs.get(rank.filing()))) {
      merge(job, (one, other) -> !one.rivals(other) && one.overlaps(other));
    }
  }

  private void tie(List<FiledRank> members) {
    members.forEach(member -> together.join(member.index(), members.get(0).index()));
  }

  /** Merges each of these ranks' numberings into the first that fits it and passes the test. */
  private void merge(List<FiledRank> members, BiPredicate<Numbering, Numbering> test) {
    if (numberings[members.get(0).index()].ranks().size() == ranks.size()) {
      return;
    }
    List<Numbering> kept = new ArrayList<>();
    for (Numbering next : numberings(members)) {
      kept.stream()
          .filter(earlier -> earlier.fits(next) && test.test(earlier, next))
          .findFirst()
          .ifPresentOrElse(earlier -> absorb(earlier, next), () -> kept.add(next));
    }
  }

  private void absorb(Numbering into, Numbering from) {
    together.join(into.first().index(), from.first().index());
    from.ranks().forEach(rank -> numberings[rank.index()] = into);
    into.absorb(from);
  }

  /** Each once, the one with the most ranks first. */
  private List<Numbering> numberings(List<FiledRank> members) {
    return members.stream()
        .map(member -> numberings[member.index()])
        .distinct()
        .sorted(
            Comparator.comparingInt((Numbering numbering) -> -numbering.ranks().size())
                .thenComparingLong(Numbering::started)
                .thenComparingLong(numbering -> numbering.first().info().process()))
        .toList();
  }

  private static Collection<List<FiledRank>> by(
      List<FiledRank> ranks, Function<FiledRank, Object> key) {
    return ranks.stream().collect(groupingBy(key, LinkedHashMap::new, toList())).values();
  }
}
