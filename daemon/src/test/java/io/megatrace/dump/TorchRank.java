package io.megatrace.dump;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Records one rank's calls as PyTorch's Flight Recorder would. */
public final class TorchRank {
  private static final long START = 1_700_000_000_000_000_000L;
  private static final long PACE = 5_000_000;

  /** The rank's number in the job. */
  public final int rank;

  private final List<Map<String, Object>> entries = new ArrayList<>();
  private final Map<String, Object> config = new LinkedHashMap<>();
  private final Map<String, Map<String, Object>> statuses = new LinkedHashMap<>();
  private List<Map<String, Object>> frames = List.of();
  private String state = "completed";
  private boolean timed;
  private boolean countsBatches;
  private long now = START;

  /** A rank that has made no call. */
  public TorchRank(int rank) {
    this.rank = rank;
  }

  /** One of its process groups. */
  public final class Group {
    private final String name;
    private final String description;
    private final int localId = config.size();
    private final int index;
    private long collectives;
    private long messages;

    private Group(String name, String description, int index) {
      this.name = name;
      this.description = description;
      this.index = index;
    }

    /** A collective whose input and output are equally large. */
    public Group call(String title, long count) {
      return call(title, List.of(count), List.of(count));
    }

    /** A collective with tensors of these sizes. */
    public Group call(String title, List<Long> inputs, List<Long> outputs) {
      collectives++;
      return launched(entry(title, inputs, outputs), collectives);
    }

    /** Collectives that share one number, and the entry that closes them. */
    public Group coalesce(String title, String closer, long... counts) {
      collectives++;
      Arrays.stream(counts).forEach(count -> entry(title, List.of(count), List.of(count)));
      return launched(entry(closer, List.of(), List.of()), collectives);
    }

    /** A lone send or receive, such as {@code ->1} or {@code <-0}. */
    public Group message(String way, long count) {
      messages++;
      return launched(entry(title(way), List.of(count), List.of(count)), messages);
    }

    /** A batch of them. */
    public Group batch(long count, String... ways) {
      long number = countsBatches ? ++collectives : ++messages;
      Arrays.stream(ways).forEach(way -> entry(title(way), List.of(count), List.of(count)));
      return launched(entry("coalesced", List.of(), List.of()), number);
    }

    private String title(String way) {
      return (way.startsWith("->") ? "send " : "recv ") + index + way;
    }

    private Group launched(Map<String, Object> entry, long number) {
      Map<String, Object> status =
          statuses.computeIfAbsent(Integer.toString(localId), id -> new LinkedHashMap<>());
      status.put("last_enqueued_collective", number);
      status.putIfAbsent("last_started_collective", -1);
      status.putIfAbsent("last_completed_collective", -1);
      entry.put("state", state);
      if (timed && !state.equals("scheduled")) {
        entry.put("time_discovered_started_ns", now + 1);
      }
      if (state.equals("completed")) {
        status.put("last_completed_collective", number);
        entry.put("time_discovered_completed_ns", now + 2);
        entry.put("retired", true);
      }
      now += PACE;
      return this;
    }

    private Map<String, Object> entry(String title, List<Long> inputs, List<Long> outputs) {
      Map<String, Object> entry = new LinkedHashMap<>();
      entry.put("frames", frames);
      entry.put("record_id", entries.size());
      entry.put("pg_id", localId);
      entry.put("process_group", new Object[] {name, description});
      entry.put("thread_name", "python3");
      entry.put("thread_id", "140152891959104");
      entry.put("collective_seq_id", collectives);
      entry.put("p2p_seq_id", messages);
      entry.put("op_id", collectives + messages);
      entry.put("profiling_name", "nccl:" + title);
      entry.put("time_created_ns", now);
      entry.put("input_sizes", inputs.stream().map(List::of).toList());
      entry.put("input_dtypes", inputs.stream().map(size -> "Float").toList());
      entry.put("output_sizes", outputs.stream().map(List::of).toList());
      entry.put("output_dtypes", outputs.stream().map(size -> "Float").toList());
      entry.put("state", "scheduled");
      entry.put("time_discovered_started_ns", null);
      entry.put("time_discovered_completed_ns", null);
      entry.put("retired", false);
      entry.put("timeout_ms", 600_000);
      entry.put("is_p2p", title.contains("-"));
      entries.add(entry);
      return entry;
    }
  }

  /** Joins a group. */
  public Group group(String name, String description, List<Integer> ranks) {
    Group group = new Group(name, description, ranks.indexOf(rank));
    config.put(name, Map.of("name", name, "desc", description, "ranks", ranks.toString()));
    return group;
  }

  /** From now on its launches stay {@code scheduled} or {@code started}. */
  public TorchRank leave(String unfinished) {
    state = unfinished;
    return this;
  }

  /** As with TORCH_NCCL_ENABLE_TIMING. */
  public TorchRank timed() {
    timed = true;
    return this;
  }

  /** As PyTorch 2.4 and 2.5, which count a batch of messages as a collective. */
  public TorchRank countBatches() {
    countsBatches = true;
    return this;
  }

  /** From now on it calls from a stack of this depth. */
  public TorchRank from(String function, int depth) {
    frames = new ArrayList<>();
    for (int line = 1; line <= depth; line++) {
      frames.add(
          new LinkedHashMap<>(Map.of("name", function, "filename", "/job/t.py", "line", line)));
    }
    return this;
  }

  /** Lets time pass. */
  public TorchRank sleep(long nanos) {
    now += nanos;
    return this;
  }

  /** Its dump, with every entry. */
  public Map<String, Object> dump() {
    Map<String, Object> dump = new LinkedHashMap<>();
    dump.put("version", "2.10");
    dump.put("pg_config", config);
    dump.put("pg_status", statuses);
    dump.put("entries", new ArrayList<>(entries));
    return dump;
  }
}
