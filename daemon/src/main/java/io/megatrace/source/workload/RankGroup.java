package io.megatrace.source.workload;

import io.megatrace.event.RankInfo;
import io.megatrace.state.NodeState;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** The ranks of one workload, each with a number of its own. */
public final class RankGroup<F extends Filing> {
  private static final int MOST_RANGES = 8;
  private static final int MOST_ORIGINS = 16;

  private final List<F> all;
  private final List<Numbering> numberings;
  private final List<FiledRank> ranks;
  private final List<F> filings;
  private final String name;
  private final boolean whole;
  private final List<NodeState> nodes;

  /** {@code lowest} has the rank with the lowest number of each filing. */
  RankGroup(
      List<F> all, List<Numbering> numberings, boolean whole, Map<Integer, FiledRank> lowest) {
    this.whole = whole;
    this.all = all;
    this.numberings = numberings;
    ranks = numberings.stream().flatMap(numbering -> numbering.ranks().stream()).toList();
    // A filing that holds several workloads gives its name to that of its lowest rank.
    Optional<FiledRank> namer =
        ranks.stream().filter(rank -> lowest.get(rank.filing()) == rank).findFirst();
    FiledRank first = namer.orElse(ranks.get(0));
    name = all.get(first.filing()).name() + (namer.isPresent() ? "" : "#" + first.info().rank());
    filings =
        ranks.stream()
            .map(FiledRank::filing)
            .distinct()
            .sorted(Comparator.comparing(filing -> filing != first.filing()))
            .map(all::get)
            .toList();
    nodes = ownNodes();
    number();
  }

  /** Its first filing's name, with {@code #} and a rank if another workload has that. */
  public String name() {
    return name;
  }

  /** Where its ranks were found. */
  public List<F> filings() {
    return filings;
  }

  /** The states of its nodes, with its ranks alone. */
  public List<NodeState> nodes() {
    return nodes;
  }

  /** Whether it is all that one filing holds, and nothing else. */
  public boolean oneFiling() {
    return filings.size() == 1
        && ranks.size() == filings.get(0).nodes().stream().mapToInt(n -> n.ranks().size()).sum();
  }

  private List<NodeState> ownNodes() {
    Map<NodeState, List<NodeState.Rank>> own = new IdentityHashMap<>();
    ranks.forEach(
        rank -> own.computeIfAbsent(rank.node(), first -> new ArrayList<>()).add(rank.saved()));
    return filings.stream()
        .flatMap(filing -> filing.nodes().stream())
        .filter(own::containsKey)
        .map(node -> node.with(own.get(node)).of(name))
        .toList();
  }

  /** When its first rank began, in Unix nanoseconds. */
  public long started() {
    return numberings.stream().mapToLong(Numbering::started).min().orElseThrow();
  }

  /** Whether no launcher and no communicator has a rank that is not here. */
  public boolean whole() {
    return whole;
  }

  /** A sentence that leads from the new numbers to the logs, if any rank was renumbered. */
  public Optional<String> renumbering(Function<F, String> place) {
    Map<Integer, List<FiledRank>> moved = new LinkedHashMap<>();
    for (FiledRank rank : ranks) {
      if (rank.state().info().rank() != rank.info().rank()) {
        moved.computeIfAbsent(rank.filing(), first -> new ArrayList<>()).add(rank);
      }
    }
    List<String> origins =
        moved.entrySet().stream()
            .limit(MOST_ORIGINS)
            .map(from -> origin(from.getValue(), place.apply(all.get(from.getKey()))))
            .toList();
    return origins.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "Ranks of this run had the same numbers, so some have new ones here: "
                + String.join("; ", origins)
                + (moved.size() > MOST_ORIGINS ? "; and so on." : "."));
  }

  private static String origin(List<FiledRank> ranks, String place) {
    return Text.ranks(ranks.stream().map(rank -> rank.state().info().rank()).toList(), MOST_RANGES)
        + (ranks.size() == 1 ? " is " : " are ")
        + Text.ranks(ranks.stream().map(rank -> rank.info().rank()).toList(), MOST_RANGES)
        + " of "
        + place;
  }

  /**
   * If numbers clash, the largest series keeps its own and the others take the next free ones. A
   * gap in a launcher's series stands for a rank without a log, so it is not free.
   */
  private void number() {
    if (ranks.stream().map(rank -> rank.info().rank()).distinct().count() == ranks.size()) {
      ranks.forEach(rank -> rank.state().renumber(rank.info().rank(), rank.info().worldSize()));
      return;
    }
    Numbering largest = numberings.get(0);
    List<Integer> numbers = new ArrayList<>();
    largest.ranks().stream().map(FiledRank::info).map(RankInfo::rank).forEach(numbers::add);
    Set<Integer> taken = Set.copyOf(numbers);
    int first = largest.fromLauncher() ? Math.max(0, largest.size()) : 0;
    for (int next = first; numbers.size() < ranks.size(); next++) {
      if (!taken.contains(next)) {
        numbers.add(next);
      }
    }
    int size = Collections.max(numbers) + 1;
    for (int i = 0; i < ranks.size(); i++) {
      ranks.get(i).state().renumber(numbers.get(i), size);
    }
  }
}
