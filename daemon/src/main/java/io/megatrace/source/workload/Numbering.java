package io.megatrace.source.workload;

import io.megatrace.state.CommState;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** Ranks that count as one series: those of one launcher, or of one largest communicator. */
final class Numbering {
  private final SortedMap<Integer, FiledRank> ranks = new TreeMap<>();

  /** The ids of communicators that have as many ranks as the whole series. */
  private final Set<Long> worlds = new HashSet<>();

  private boolean worldReady;
  private int size;
  private boolean fromLauncher;
  private long started;
  private long lastSeen;

  Numbering(FiledRank rank) {
    ranks.put(rank.info().rank(), rank);
    size = rank.info().worldSize();
    fromLauncher = rank.info().fromLauncher();
    started = rank.info().time();
    lastSeen = rank.lastSeen();
    for (CommState comm : rank.state().comms()) {
      if (size > 0 && comm.size() == size) {
        worlds.add(comm.id());
        worldReady |= comm.has(CommState.Trait.READY);
      }
    }
  }

  /** By number. */
  Collection<FiledRank> ranks() {
    return ranks.values();
  }

  FiledRank first() {
    return ranks.get(ranks.firstKey());
  }

  /** How many ranks it should have, or less than 1 if that is not known. */
  int size() {
    return size;
  }

  boolean fromLauncher() {
    return fromLauncher;
  }

  long started() {
    return started;
  }

  /** Whether a launcher announced ranks that are not here. */
  boolean lacksRanks() {
    return fromLauncher && ranks.size() < size;
  }

  /** Whether the two could be one series, by their numbers alone. */
  boolean fits(Numbering other) {
    if (ranks.size() > other.ranks.size()) {
      return other.fits(this);
    }
    return (size == other.size || size < 1 || other.size < 1)
        && ranks.keySet().stream().noneMatch(other.ranks::containsKey);
  }

  /**
   * Whether each has a communicator of its whole job, and those differ. While none is ready, they
   * may be one job whose ranks were given different ids, and hang for that reason.
   */
  boolean rivals(Numbering other) {
    return (worldReady || other.worldReady)
        && !worlds.isEmpty()
        && !other.worlds.isEmpty()
        && Collections.disjoint(worlds, other.worlds);
  }

  boolean overlaps(Numbering other) {
    return started <= other.lastSeen + Workloads.CLOCK_SKEW
        && other.started <= lastSeen + Workloads.CLOCK_SKEW;
  }

  void absorb(Numbering other) {
    ranks.putAll(other.ranks);
    worlds.addAll(other.worlds);
    worldReady |= other.worldReady;
    size = Math.max(size, other.size);
    fromLauncher |= other.fromLauncher;
    started = Math.min(started, other.started);
    lastSeen = Math.max(lastSeen, other.lastSeen);
  }
}
