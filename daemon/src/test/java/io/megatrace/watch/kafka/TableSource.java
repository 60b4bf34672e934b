package io.megatrace.watch.kafka;

import io.megatrace.state.NodeState;
import io.megatrace.store.logdir.RunNames;
import io.megatrace.watch.StateSource;
import io.megatrace.watch.Watcher;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** A table of jobs as a source, with no broker. */
public final class TableSource implements StateSource {
  private final Supplier<JobTable> table;
  private final Watcher.Clock clock;

  TableSource(Supplier<JobTable> table, Watcher.Clock clock) {
    this.table = table;
    this.clock = clock;
  }

  /** One that has had a message from each of these nodes. */
  public static TableSource of(List<NodeState> nodes, Watcher.Clock clock) {
    JobTable table = new JobTable(JobTable.Limits.forHeap(), warning -> {});
    for (NodeState node : nodes) {
      byte[] message = SimulatedMessages.of(0, 0, node, RunNames.job(node.run())).value();
      table.accept(message, clock.unixMillis(), clock.nanos());
    }
    return new TableSource(() -> table, clock);
  }

  @Override
  public Collection<? extends FollowedJob> poll() {
    table.get().settle(clock.nanos(), 0);
    return table.get().jobs();
  }

  @Override
  public Optional<String> trouble() {
    return Optional.empty();
  }

  @Override
  public long rejected() {
    return table.get().rejected();
  }

  @Override
  public void close() {}
}
