package io.megatrace.view.stats;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.job.CommLabels;
import io.megatrace.diagnose.job.Job;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Recording;
import io.megatrace.event.SpanType;
import io.megatrace.export.Export;
import io.megatrace.operation.Execution;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.source.RunPart;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import io.megatrace.text.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.ToLongFunction;

/** A run's operations added up by communicator, operation and size, and by rank, and its steps. */
public final class Stats {
  /** Past this many sizes of one operation on one communicator, new ones go to powers of two. */
  static final int MAX_SIZES = 256;

  /** Past this many rows, new ones are pooled over communicators as well. */
  static final int MAX_ROWS = 1 << 15;

  private static final int MAX_PROBLEMS = 20;
  private static final int RANKS_SHOWN = 8;

  /** Steps are sampled so that about this many fit in all, or else as thinly as a daemon does. */
  private static final int SAMPLES = 1 << 12;

  private final String run;
  private final List<NodeState> nodes = new ArrayList<>();
  private final Map<Integer, RankTotals> byRank = new TreeMap<>();
  private Job job;
  private CommLabels labels;
  private Optional<Map<String, String>> settings = Optional.empty();
  private final Map<StatsRow.Key, StatsRow> rows = new HashMap<>();
  private final Map<CallsOfKind, Integer> sizes = new HashMap<>();
  private final Set<Integer> ranks = new TreeSet<>();
  private final Set<Integer> lossy = new TreeSet<>();
  private final Set<Integer> trimmed = new TreeSet<>();
  private final Set<Integer> untimed = new TreeSet<>();
  private final List<String> problems = new ArrayList<>();
  private long moreProblems;
  private long lostRecords;
  private long lostOperations;
  private long unknownTimes;
  private boolean guessed;
  private boolean hiddenBroadcasts;

  private Stats(String run) {
    this.run = run;
  }

  /** Reads the whole run. Damage becomes a note. */
  public static Stats of(Recording recording) throws IOException {
    Stats stats = new Stats(recording.name());
    int density =
        Math.max(
            Timing.Bounds.LIVE.density(),
            Math.min(
                Timing.Bounds.history(1).density(),
                SAMPLES / Math.max(1, recording.streams().size())));
    for (Recording.Stream stream : recording.streams()) {
      // No call's own time is needed, so the least is kept of those.
      stats.read(
          stream,
          new RankState(new Timing(new Timing.Bounds(Timing.Bounds.LIVE.lanes(), 2, 2, density))));
    }
    stats.job = Job.of(stats.nodes, Thresholds.DEFAULT);
    stats.labels = (recording instanceof RunPart.Part part ? part.whole() : stats.job).labels();
    if (!recording.streams().isEmpty()) {
      stats.settings = recording.streams().get(0).ncclSettings();
    }
    return stats;
  }

  private void read(Recording.Stream stream, RankState state) throws IOException {
    int rank = stream.info().rank();
    boolean timed = stream.info().records(SpanType.KERNEL_CH);
    ranks.add(rank);
    RankTotals totals = byRank.computeIfAbsent(rank, number -> new RankTotals());
    OperationAssembler assembler =
        new OperationAssembler(
            execution -> {
              totals.add(execution);
              add(execution, rank, timed);
            });
    state.accept(stream.info());
    Export.replay(
        stream,
        event -> {
          if (event instanceof Loss loss) {
            lostRecords += loss.records();
            lostOperations += loss.operations();
            (loss.cause() == Loss.Cause.TRIMMED ? trimmed : lossy).add(rank);
          }
          assembler.accept(event);
          state.accept(event);
        },
        this::problem);
    assembler.finish();
    long last = state.lastProgress();
    nodes.add(
        new NodeState(
            run,
            "rank-" + rank,
            stream.info().host(),
            last,
            0,
            true,
            List.of(new NodeState.Rank(state, last))));
  }

  private void problem(String problem) {
    if (problems.size() < MAX_PROBLEMS) {
      problems.add(problem);
    } else {
      moreProblems++;
    }
  }

  private void add(Execution execution, int rank, boolean timed) {
    Operation operation = execution.operation();
    boolean inElements = execution.bytes() == Event.UNKNOWN;
    long size = inElements ? operation.count() : execution.bytes();
    row(new StatsRow.Key(operation.comm(), operation.kind(), inElements, size, false))
        .add(execution);
    guessed |= operation.is(Operation.GUESSED_COMM);
    if (!timed) {
      untimed.add(rank);
    } else if (!execution.kernel().timed() && !execution.unfinished() && !execution.failed()) {
      unknownTimes++;
      hiddenBroadcasts |=
          operation.kind() == OpKind.BROADCAST
              && execution.protocol().isEmpty()
              && execution.ranks() > 1
              && operation.count() > 0;
    }
  }

  private StatsRow row(StatsRow.Key exact) {
    StatsRow row = rows.get(exact);
    if (row != null) {
      return row;
    }
    StatsRow.Key key = exact.roundedUp(exact.comm());
    CallsOfKind series = new CallsOfKind(exact.comm(), exact.kind());
    if (rows.size() >= MAX_ROWS) {
      key = rows.containsKey(key) ? key : exact.roundedUp(0);
    } else if (sizes.getOrDefault(series, 0) < MAX_SIZES) {
      sizes.merge(series, 1, Integer::sum);
      key = exact;
    }
    return rows.computeIfAbsent(key, StatsRow::new);
  }

  String run() {
    return run;
  }

  /** Its ranks, steps and communicators. */
  Job job() {
    return job;
  }

  CommLabels labels() {
    return labels;
  }

  Optional<Map<String, String>> settings() {
    return settings;
  }

  RankTotals totals(int rank) {
    return byRank.getOrDefault(rank, new RankTotals());
  }

  int ranks() {
    return ranks.size();
  }

  long lostRecords() {
    return lostRecords;
  }

  long lostOperations() {
    return lostOperations;
  }

  long total(ToLongFunction<StatsRow> figure) {
    return rows.values().stream().mapToLong(figure).sum();
  }

  List<StatsRow> rows() {
    return rows.values().stream()
        .sorted(Comparator.comparing(row -> row.key, StatsRow.Key.ORDER))
        .toList();
  }

  /** What could not be read. */
  List<String> gaps() {
    List<String> notes = new ArrayList<>(problems);
    note(notes, moreProblems, "problem", " more with the history");
    if (!lossy.isEmpty()) {
      notes.add("records were lost on " + which(lossy));
    }
    if (!trimmed.isEmpty()) {
      notes.add("the size limit removed the oldest history of " + which(trimmed));
    }
    if (lostRecords + lostOperations > 0) {
      notes.add(
          "missing from the figures: "
              + Text.count(lostOperations, "operation")
              + ", "
              + Text.count(lostRecords, "record"));
    }
    return notes;
  }

  /** What the figures leave out, and why. */
  List<String> notes() {
    List<String> notes = gaps();
    if (!untimed.isEmpty()) {
      notes.add(
          "no GPU time, so no bandwidth, on " + which(untimed) + ": it needs MEGATRACE_DETAIL=gpu");
    }
    note(
        notes,
        unknownTimes,
        "operation",
        " with unknown GPU time: NCCL's reports were stale, early or missing");
    if (hiddenBroadcasts) {
      notes.add(
          "NCCL reported no broadcasts, which can void later GPU times: set NCCL_ALLGATHERV_ENABLE=0");
    }
    note(notes, total(row -> row.shared), "operation", " launched in groups, which share GPU time");
    note(notes, total(row -> row.unfinished), "operation", " unfinished");
    note(notes, total(row -> row.failed), "operation", " failed");
    note(
        notes,
        total(row -> row.key.inElements() ? row.count : 0),
        "operation",
        " sized in elements: the data type or the rank count was not seen");
    if (guessed) {
      notes.add("the logs name no communicators, so those shown are guesses");
    }
    return notes;
  }

  private static void note(List<String> notes, long count, String noun, String rest) {
    if (count > 0) {
      notes.add(Text.count(count, noun) + rest);
    }
  }

  private static String which(Set<Integer> ranks) {
    return Text.ranks(ranks, RANKS_SHOWN);
  }

  private record CallsOfKind(long comm, OpKind kind) {}
}
