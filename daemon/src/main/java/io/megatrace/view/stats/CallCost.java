package io.megatrace.view.stats;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What one kind of call on one communicator costs one of its ranks in a step.
 *
 * @param nanos on the GPU; NaN if that was not seen
 */
record CallCost(double calls, double bytes, double nanos) {
  /** The cost of a call that a run does not make. */
  static final CallCost NONE = new CallCost(0, 0, 0);

  /** What comes in fewer steps than this share is start-up, logging or a checkpoint. */
  private static final double REGULAR = 0.5;

  /** A call, by names that last from run to run. */
  record Key(String comm, String operation) implements Comparable<Key> {
    @Override
    public int compareTo(Key other) {
      return comm.equals(other.comm)
          ? operation.compareTo(other.operation)
          : comm.compareTo(other.comm);
    }
  }

  /** The calls of a run's steps. */
  static Map<Key, CallCost> of(Stats stats) {
    Map<Key, List<StatsRow>> rows = new TreeMap<>();
    for (StatsRow row : stats.rows()) {
      stats
          .labels()
          .of(row.key.comm())
          .ifPresent(
              label ->
                  rows.computeIfAbsent(
                          new Key(label.name(), row.key.kind().label()), key -> new ArrayList<>())
                      .add(row));
    }
    Map<Key, CallCost> costs = new TreeMap<>();
    rows.forEach((key, own) -> costs.put(key, of(stats, own)));
    costs.values().removeIf(cost -> cost.calls < REGULAR);
    return costs;
  }

  private static CallCost of(Stats stats, List<StatsRow> rows) {
    int ranks =
        stats
            .job()
            .labels()
            .of(rows.get(0).key.comm())
            .map(label -> label.members().size())
            .orElse(1);
    double turns = (double) stats.job().steps().count() * ranks;
    List<StatsRow> regular = rows.stream().filter(row -> row.count >= REGULAR * turns).toList();
    double calls = 0;
    double bytes = 0;
    double nanos = 0;
    // If no size is regular, the sizes vary from step to step.
    for (StatsRow row : regular.isEmpty() ? rows : regular) {
      calls += row.count;
      bytes += row.bytes;
      nanos += row.inNccl.count() == 0 ? Double.NaN : row.count * row.inNccl.usualMean();
    }
    return new CallCost(calls / turns, bytes / turns, nanos / turns);
  }
}
