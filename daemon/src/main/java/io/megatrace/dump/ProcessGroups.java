package io.megatrace.dump;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Finds a job's process groups and their members. A group in which no dump has a call is none. */
final class ProcessGroups {
  private static final String WORLD = "0";

  /** For hosts' clocks that differ, and for a watchdog that is late. */
  private static final long SLACK = TimeUnit.MINUTES.toNanos(1);

  /** Groups of one name may have different members. */
  private record Key(String name, String ranks) {}

  private final SortedMap<Integer, Dump> dumps;
  private final Rosters rosters;

  /** By name, every list of members that a dump gives. */
  private final Map<String, List<String>> listed = new HashMap<>();

  private final Map<String, String> guessed = new HashMap<>();

  ProcessGroups(SortedMap<Integer, Dump> dumps, Rosters rosters) {
    this.dumps = dumps;
    this.rosters = rosters;
    dumps.values().stream()
        .flatMap(dump -> dump.members.entrySet().stream())
        .distinct()
        .filter(group -> !rosters.of(group.getValue()).isEmpty())
        .forEach(
            group ->
                listed
                    .computeIfAbsent(group.getKey(), name -> new ArrayList<>())
                    .add(group.getValue()));
  }

  /** Without the files of earlier jobs of another size, which a smaller job does not replace. */
  static List<Dump> ofNewestJob(List<Dump> all, Rosters rosters, LeftOut leftOut) {
    ToIntFunction<Dump> size = dump -> rosters.of(dump.members.getOrDefault(WORLD, "")).size();
    Optional<Dump> newest =
        all.stream()
            .filter(dump -> size.applyAsInt(dump) > 0)
            .max(Comparator.comparingLong(dump -> dump.newest));
    List<Dump> kept = new ArrayList<>();
    for (Dump dump : all) {
      int own = size.applyAsInt(dump);
      if (own > 0 && own != size.applyAsInt(newest.orElseThrow())) {
        leftOut.add(dump.file, "it is of an earlier run, with another number of ranks");
      } else {
        kept.add(dump);
      }
    }
    return kept;
  }

  /** How many ranks the job has, at least. */
  int jobSize() {
    int highest =
        listed.values().stream()
            .flatMap(List::stream)
            .flatMap(ranks -> rosters.of(ranks).keySet().stream())
            .reduce(dumps.lastKey(), Math::max);
    return highest + 1;
  }

  /**
   * Takes out the files of an earlier run, which stay if a rank writes no new one. Their groups
   * finished a collective later than any call of theirs could have waited.
   */
  void dropEarlierRuns(LeftOut leftOut) {
    Map<String, Long> finishedAt = new HashMap<>();
    for (Dump dump : dumps.values()) {
      dump.byGroup.forEach((name, all) -> finishedAt.merge(name, lastProof(all), Math::max));
    }
    dumps
        .values()
        .removeIf(
            dump -> {
              long latest = dump.newest + dump.timeoutNanos + SLACK;
              boolean earlier =
                  !dump.cut
                      && dump.localIds.keySet().stream()
                          .anyMatch(name -> finishedAt.getOrDefault(name, 0L) > latest);
              if (earlier) {
                leftOut.add(
                    dump.file, "it is of an earlier run, or its host's clock is far behind");
              }
              return earlier;
            });
  }

  private static long lastProof(List<DumpedLaunch> launches) {
    for (int i = launches.size() - 1; i >= 0; i--) {
      if (launches.get(i).done() && launches.get(i).needsEveryRank()) {
        return launches.get(i).time();
      }
    }
    return 0;
  }

  /** Makes the groups, and gives each of these ranks its parts in them. */
  Collection<ProcessGroup> join(Map<Integer, DumpedRank> ranks) {
    Map<Key, ProcessGroup> groups = new LinkedHashMap<>();
    dumps.forEach(
        (rank, dump) -> {
          for (String name : dump.byGroup.keySet()) {
            ProcessGroup group =
                groups.computeIfAbsent(new Key(name, members(name, rank)), key -> make(key, ranks));
            group.description = dump.descriptions.getOrDefault(name, group.description);
          }
        });
    return groups.values();
  }

  private ProcessGroup make(Key key, Map<Integer, DumpedRank> ranks) {
    Map<Integer, Integer> roster = rosters.of(key.ranks());
    ProcessGroup group =
        new ProcessGroup(key.name(), roster.keySet().iterator().next(), roster.size());
    roster.forEach(
        (number, index) -> {
          DumpedRank rank = ranks.get(number);
          if (rank != null && members(key.name(), number).equals(key.ranks())) {
            GroupMember member = new GroupMember(rank, group, index);
            group.members.put(index, member);
            rank.memberships.put(key.name(), member);
          }
        });
    return group;
  }

  /** A torn dump may lack the list, and some versions print an empty one for the default group. */
  private String members(String name, int rank) {
    return listed.getOrDefault(name, List.of()).stream()
        .filter(ranks -> rosters.of(ranks).containsKey(rank))
        .findFirst()
        .orElseGet(() -> guessed.computeIfAbsent(name, this::guessMembers));
  }

  private String guessMembers(String name) {
    IntStream ranks =
        name.equals(WORLD)
            ? IntStream.range(0, jobSize())
            : dumps.keySet().stream()
                .mapToInt(Integer::intValue)
                .filter(rank -> dumps.get(rank).localIds.containsKey(name));
    return ranks.mapToObj(Integer::toString).collect(Collectors.joining(","));
  }
}
