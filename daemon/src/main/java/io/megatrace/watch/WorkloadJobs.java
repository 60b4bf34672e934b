package io.megatrace.watch;

import io.megatrace.source.workload.Filing;
import io.megatrace.source.workload.RankGroup;
import io.megatrace.source.workload.Workloads;
import io.megatrace.state.NodeState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Sorts a source's jobs, which go by what launchers said, into workloads. */
final class WorkloadJobs {
  /** Sorting comes again only after this many times its own length. */
  private static final int REST = 4;

  /** A job of the source, as it was when it was last sorted. */
  private static final class Part implements Filing {
    final StateSource.FollowedJob job;
    List<NodeState> nodes = List.of();
    long revision = -1;

    /** Whether it is anything but one whole workload, so that others' news may concern it. */
    boolean open;

    Part(StateSource.FollowedJob job) {
      this.job = job;
    }

    @Override
    public String name() {
      return job.name();
    }

    @Override
    public List<NodeState> nodes() {
      return nodes;
    }

    boolean large() {
      return job.ranks() >= StateSource.LARGE_RANKS;
    }

    boolean changed() {
      return job.current() && job.revision() != revision;
    }
  }

  private record Key(Part namer, String name) {}

  private final Watcher.Clock clock;
  private final Duration stallAfter;
  private final Map<StateSource.FollowedJob, Part> parts = new LinkedHashMap<>();
  private Map<Key, WorkloadJob> jobs = Map.of();

  /** The workloads that are not simply one part. */
  private List<RankGroup<Part>> mixed = List.of();

  private long restUntil;

  WorkloadJobs(Watcher.Clock clock, Duration stallAfter) {
    this.clock = clock;
    this.stallAfter = stallAfter;
    restUntil = clock.nanos();
  }

  /** The workloads of the jobs that a source follows now. Each stays the same object. */
  Collection<? extends StateSource.FollowedJob> of(
      Collection<? extends StateSource.FollowedJob> polled) {
    Set<StateSource.FollowedJob> followed = new HashSet<>(polled);
    // A part that has ended and been forgotten is kept for as long as the rest goes on.
    mixed = mixed.stream().filter(group -> !sources(group, followed).isEmpty()).toList();
    Set<Part> inMixed = inMixed();
    parts.values().removeIf(part -> !followed.contains(part.job) && !inMixed.contains(part));
    polled.forEach(job -> parts.computeIfAbsent(job, Part::new));
    long start = clock.nanos();
    if (start - restUntil >= 0) {
      sort();
      restUntil = clock.nanos() + REST * (clock.nanos() - start);
    }
    return update(followed);
  }

  /** Decoding a large job is costly, so it takes part only once it stops and may have a partner. */
  private void sort() {
    boolean partners =
        parts.values().stream().filter(Part::large).count() > 1
            || parts.values().stream().anyMatch(part -> part.open && !part.large());
    List<Part> pool = new ArrayList<>();
    for (Part part : parts.values()) {
      boolean affordable =
          !part.large() || partners && !part.job.held() && !part.job.busy(stallAfter);
      if (affordable && (part.open || part.changed())) {
        pool.add(part);
      } else {
        part.nodes = List.of();
        part.open = false;
      }
    }
    if (pool.stream().noneMatch(Part::changed) && new HashSet<>(pool).containsAll(inMixed())) {
      return;
    }
    for (Part part : pool) {
      if (part.changed()) {
        part.revision = part.job.revision();
        part.nodes = part.job.states();
      }
      part.open = false;
    }
    mixed = new ArrayList<>();
    for (RankGroup<Part> group : Workloads.of(pool)) {
      if (!group.oneFiling()) {
        mixed.add(group);
      }
      if (!group.oneFiling() || !group.whole()) {
        group.filings().forEach(part -> part.open = true);
      }
    }
  }

  private Collection<WorkloadJob> update(Set<StateSource.FollowedJob> followed) {
    Map<Key, WorkloadJob> next = new LinkedHashMap<>();
    for (RankGroup<Part> group : mixed) {
      List<StateSource.FollowedJob> sources = sources(group, followed);
      if (!sources.stream().allMatch(StateSource.FollowedJob::bystander)) {
        carry(new Key(group.filings().get(0), group.name()), next).assign(sources, group);
      }
    }
    Set<Part> inMixed = inMixed();
    for (Part part : parts.values()) {
      if (followed.contains(part.job) && !inMixed.contains(part) && !part.job.bystander()) {
        carry(new Key(part, part.name()), next).equate(part.job);
      }
    }
    jobs = next;
    return jobs.values();
  }

  private WorkloadJob carry(Key key, Map<Key, WorkloadJob> next) {
    WorkloadJob job = jobs.containsKey(key) ? jobs.get(key) : new WorkloadJob(key.name());
    next.put(key, job);
    return job;
  }

  private Set<Part> inMixed() {
    Set<Part> found = new HashSet<>();
    mixed.forEach(group -> found.addAll(group.filings()));
    return found;
  }

  private static List<StateSource.FollowedJob> sources(
      RankGroup<Part> group, Set<StateSource.FollowedJob> followed) {
    return group.filings().stream().map(part -> part.job).filter(followed::contains).toList();
  }
}
