package io.megatrace.it;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Works out from a tape's text which lines its rank log must have. It shares no code with the
 * library or the daemon.
 */
final class TapeOperations {
  private static final Set<String> OPERATIONS =
      Set.of(
          "AllReduce",
          "AllGather",
          "ReduceScatter",
          "Reduce",
          "Broadcast",
          "Bcast",
          "AlltoAll",
          "Send",
          "Recv");

  private final boolean preload;
  private final boolean plugin;
  private final List<Entry> entries = new ArrayList<>();
  private final Map<String, Long> commOfContext = new HashMap<>();
  private final Map<String, Long> commOfHandle = new HashMap<>();
  private final Map<String, Map<String, String>> apiEvents = new HashMap<>();
  private final Map<String, Integer> depthOfThread = new HashMap<>();
  private long newestComm;

  /** NCCL launches a group in an order of its own, so the time is that of the call. */
  private record Entry(String time, String function, String count, long comm, String peer) {}

  private TapeOperations(boolean preload, boolean plugin) {
    this.preload = preload;
    this.plugin = plugin;
  }

  /** Each line from {@code Fun} on, less its stream. */
  static List<String> expected(Path tape, boolean preload, boolean plugin) throws IOException {
    TapeOperations operations = new TapeOperations(preload, plugin);
    Files.readAllLines(tape).forEach(line -> operations.read(line.split(" ")));
    Map<String, Integer> counters = new HashMap<>();
    List<String> lines = new ArrayList<>();
    operations.entries.sort(Comparator.comparing(Entry::time));
    for (Entry entry : operations.entries) {
      String counter = entry.comm + (entry.peer == null ? "" : entry.function + entry.peer);
      lines.add(
          String.format(
              "Fun %s Data %s opCount %d groupHash %d%s",
              entry.function,
              entry.count,
              counters.merge(counter, 1, Integer::sum) - 1,
              entry.comm,
              entry.peer == null ? "" : " peer " + entry.peer));
    }
    return lines;
  }

  private void read(String[] words) {
    Map<String, String> fields = new HashMap<>();
    fields.put("time", words[0]);
    for (String word : words) {
      String[] pair = word.split("=");
      fields.put(pair[0], pair[pair.length - 1]);
    }
    switch (words[2]) {
      case "init" -> {
        newestComm = Long.parseUnsignedLong(fields.get("commId").substring(2), 16);
        commOfContext.put(fields.get("ctx"), newestComm);
      }
      case "enter" -> enter(words[3].substring("nccl".length()), fields);
      case "exit" -> {
        depthOfThread.merge(fields.get("tid"), -1, Integer::sum);
        if (fields.containsKey("out")) {
          commOfHandle.put(fields.get("out"), newestComm);
        }
      }
      case "start" -> start(words[3], fields);
      default -> {}
    }
  }

  private void enter(String function, Map<String, String> fields) {
    boolean outermost = depthOfThread.merge(fields.get("tid"), 1, Integer::sum) == 1;
    if (preload && outermost && OPERATIONS.contains(function)) {
      String name = function.equals("Bcast") ? "Broadcast" : function;
      long comm = commOfHandle.get(fields.get("comm"));
      entries.add(
          new Entry(fields.get("time"), name, fields.get("count"), comm, fields.get("peer")));
    }
  }

  private void start(String type, Map<String, String> fields) {
    if (type.equals("CollApi") || type.equals("P2pApi")) {
      apiEvents.put(fields.get("id"), fields);
      if (preload && plugin && fields.get("graph").equals("1")) {
        // Only the plugin can tell that the call just seen was a capture.
        entries.remove(entries.size() - 1);
      }
    } else if (plugin && (type.equals("Coll") || type.equals("P2p"))) {
      Map<String, String> api = apiEvents.get(fields.get("parent"));
      boolean replay = api.get("graph").equals("1");
      if (!preload || replay) {
        String time = (replay ? fields : api).get("time");
        long comm = commOfContext.get(fields.get("ctx"));
        entries.add(
            new Entry(time, fields.get("func"), api.get("count"), comm, fields.get("peer")));
      }
    }
  }
}
