package io.megatrace.diagnose;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** A training loop of four ranks that all do the same, with marks on their GPUs. */
public final class Trainer implements Recording {
  /** Its communicators: all ranks, pairs of neighbours, and pairs across those. */
  public enum Group {
    WORLD,
    NEIGHBOURS,
    ACROSS
  }

  private static final int RANKS = 4;
  private static final long MILLI = 1_000_000;

  private record Own(RankInfo info, List<Event> events) implements Recording.Stream {
    @Override
    public void replay(Consumer<Event> sink, Consumer<String> problems) {
      events.forEach(sink);
    }
  }

  private final List<Own> ranks = new ArrayList<>();
  private final Map<Group, Long> sequences = new HashMap<>();
  private long host = JobSimulator.START;
  private long gpu = host;
  private long id;

  /** Two ranks run on each of the hosts {@code prefix0} and {@code prefix1}. */
  public Trainer(String prefix) {
    for (int rank = 0; rank < RANKS; rank++) {
      RankInfo info =
          new RankInfo(
              host, rank + 1, 0, rank, RANKS, true, 0, prefix + rank / 2, "", 1, "", "", 0);
      List<Event> events =
          new ArrayList<>(List.of(info, new GpuStatus(host, GpuStatus.Sight.SEEN, 0)));
      for (Group group : Group.values()) {
        int[] own = {rank, rank % 2, rank / 2};
        int size = group == Group.WORLD ? RANKS : 2;
        events.add(
            new CommReady(host, comm(group, rank), size, own[group.ordinal()], 1, 0, 0, "", true));
      }
      ranks.add(new Own(info, events));
    }
  }

  /** The id of a rank's communicator. */
  public static long comm(Group group, int rank) {
    return -100 + 10 * group.ordinal() + new int[] {0, rank / 2, rank % 2}[group.ordinal()];
  }

  /** Runs the body for steps 1 to {@code count}. The hosts wait for their GPUs after each. */
  public Trainer steps(int count, IntConsumer body) {
    for (int step = 1; step <= count; step++) {
      body.accept(step);
      host = Math.max(host, gpu);
    }
    return this;
  }

  /** The hosts work. */
  public Trainer host(double millis) {
    host += (long) (millis * MILLI);
    return this;
  }

  /** The GPUs work. */
  public Trainer compute(double millis) {
    gpu = Math.max(gpu, host) + (long) (millis * MILLI);
    return this;
  }

  /** An all-reduce of all ranks. */
  public Trainer reduce(long count, double millis) {
    return call(Group.WORLD, OpKind.ALL_REDUCE, count, millis);
  }

  /** A collective that keeps the GPUs for so long. */
  public Trainer call(Group group, OpKind kind, long count, double millis) {
    long number = sequences.merge(group, 1L, Long::sum) - 1;
    long start = Math.max(gpu, host);
    compute(millis);
    id++;
    for (Own own : ranks) {
      long comm = comm(group, own.info.rank());
      own.events.add(
          new Operation(host, id, 1, comm, kind, number, number, count, 7, 0, -1, 0, 0, 0, 0, 0));
      own.events.add(
          new GpuProgress(gpu, comm, id, id, GpuProgress.State.DONE, 0, start, start, gpu, 0));
    }
    return host(0.05);
  }

  /** Begins the record of a step with this number. */
  public Trainer annotate(long number) {
    id++;
    for (Own own : ranks) {
      own.events.add(new MarkBegin(host, id, 0, 1, MarkBegin.Kind.RECORD, "step", 0, -1));
      own.events.add(new MarkMeta(host, id, "n", Long.toString(number)));
    }
    return this;
  }

  /** The hosts' clock. */
  public long now() {
    return host;
  }

  /** The states that a daemon would have saved. */
  public List<NodeState> nodes() {
    return IntStream.range(0, RANKS).mapToObj(this::node).toList();
  }

  private NodeState node(int rank) {
    RankState state = new RankState();
    ranks.get(rank).events.forEach(state);
    return new NodeState(
        name(), "node" + rank, "", host, 0, true, List.of(new NodeState.Rank(state, host)));
  }

  @Override
  public String name() {
    return "trainer";
  }

  @Override
  public List<? extends Stream> streams() {
    return ranks;
  }
}
