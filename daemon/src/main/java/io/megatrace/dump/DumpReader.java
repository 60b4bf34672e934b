package io.megatrace.dump;

import static io.megatrace.dump.DataTree.list;
import static io.megatrace.dump.DataTree.map;
import static io.megatrace.dump.DataTree.number;
import static io.megatrace.dump.DataTree.text;

import io.megatrace.dump.GroupEntries.Draft;
import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CodeLine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import net.razorvine.pickle.Opcodes;

/** Reads one file, pickled or JSON, and keeps the little that is needed of it. */
final class DumpReader {
  private static final String ENTRIES = "entries";
  private static final long LONGEST_TIMEOUT_MILLIS = TimeUnit.DAYS.toMillis(365);

  private final Dump dump;
  private final DumpLimits limits = new DumpLimits();
  private final TorchCalls calls = new TorchCalls(limits);
  private final Map<String, GroupEntries> groups = new HashMap<>();
  private final List<Draft> drafts = new ArrayList<>();

  /** The job's ranks and frames are in every dump, and kept once. */
  private final Map<String, String> texts;

  private DumpReader(Path file, Map<String, String> texts) {
    dump = new Dump(file);
    this.texts = texts;
  }

  /**
   * Reads a file.
   *
   * @param texts is shared by the readers of a job's files
   * @throws IOException with the reason why nothing of it can be used
   */
  static Dump read(Path file, Map<String, String> texts) throws IOException {
    DumpLimits.checkSize(Files.size(file));
    DumpReader reader = new DumpReader(file, texts);
    reader.dump.written = Files.getLastModifiedTime(file).to(TimeUnit.NANOSECONDS);
    reader.read(Files.readAllBytes(file));
    return reader.dump;
  }

  private void read(byte[] bytes) throws IOException {
    boolean pickled = bytes.length > 0 && (bytes[0] & 0xff) == Opcodes.PROTO;
    DataTree tree =
        pickled ? DataUnpickler.read(bytes, limits) : JsonTreeReader.read(bytes, limits);
    Map<?, ?> root = tree.root();
    dump.torn = tree.tornIn() != null;
    dump.cut = dump.torn && (tree.tornIn().equals(ENTRIES) || !root.containsKey(ENTRIES));
    readGroups(root, tree.tornIn());
    List<?> entries = list(root.get(ENTRIES));
    readEntries(dump.cut && !entries.isEmpty() ? entries.subList(0, entries.size() - 1) : entries);
    if (entries.isEmpty() && !dump.cut) {
      dump.omitted = dump.statuses.values().stream().mapToLong(Dump.Status::enqueued).sum();
    }
    makeLaunches();
    if (dump.launches.isEmpty() && (dump.members.isEmpty() || dump.hasGloo)) {
      throw new IOException(whyEmpty());
    }
  }

  private String whyEmpty() {
    if (dump.hasGloo) {
      return "it holds only Gloo's calls, and none of NCCL";
    }
    return dump.torn
        ? "it is damaged before its first entry"
        : "it holds no entry and no process group, as when TORCH_FR_BUFFER_SIZE is 0";
  }

  private void readGroups(Map<?, ?> root, String tornIn) {
    map(root.get("pg_config"))
        .forEach(
            (name, config) -> {
              if (map(config).get("ranks") instanceof String ranks) {
                dump.members.put(text(name), shared(ranks));
                describe(text(name), map(config).get("desc"));
              }
            });
    map("pg_status".equals(tornIn) ? null : root.get("pg_status"))
        .forEach(
            (id, status) -> {
              Map<?, ?> last = map(status);
              dump.timed |= number(last.get("last_started_collective"), 0) > 0;
              dump.statuses.put(
                  number(id, -1),
                  new Dump.Status(
                      GroupEntries.count(last.get("last_enqueued_collective")),
                      GroupEntries.count(last.get("last_completed_collective"))));
            });
  }

  private void describe(String group, Object description) {
    if (!text(description).isEmpty() && !text(description).equals("undefined")) {
      dump.descriptions.put(group, shared(text(description)));
    }
  }

  private void readEntries(List<?> entries) throws IOException {
    long next = 0;
    for (Object item : entries) {
      Map<?, ?> entry = map(item);
      if (!entry.containsKey("collective_seq_id")) {
        throw new IOException(
            "an entry has no collective_seq_id; dumps of PyTorch before 2.4 are not read");
      }
      long id = Math.max(next, GroupEntries.count(entry.get("record_id")));
      dump.omitted += id - next;
      readEntry(entry, id == next);
      next = id + 1;
    }
  }

  private void readEntry(Map<?, ?> entry, boolean follows) throws IOException {
    String title = text(entry.get("profiling_name"));
    if (title.startsWith("gloo")) {
      dump.hasGloo = true;
      return;
    }
    List<?> names = list(entry.get("process_group"));
    String name = names.isEmpty() ? "" : text(names.get(0));
    GroupEntries group = groups.get(name);
    boolean known = group != null;
    if (!known) {
      group = new GroupEntries(shared(name), number(entry.get("pg_id"), -1));
      groups.put(name, group);
      dump.localIds.put(group.name, group.localId);
      describe(name, names.size() < 2 ? null : names.get(1));
    }
    DumpedCall call = calls.of(title, entry);
    boolean closes = call == null && title.endsWith("coalesced");
    Draft begun = group.add(entry, call, closes, follows && (known || dump.omitted == 0));
    // The ring may have overwritten the calls of the batch that its oldest entry closes.
    if (begun != null && (follows || !closes || Boolean.FALSE.equals(entry.get("retired")))) {
      drafts.add(begun);
    }
    long timeout = Math.min(LONGEST_TIMEOUT_MILLIS, number(entry.get("timeout_ms"), 0));
    dump.timeoutNanos = Math.max(dump.timeoutNanos, TimeUnit.MILLISECONDS.toNanos(timeout));
    dump.timed |= number(entry.get("time_discovered_started_ns"), 0) > 0;
  }

  private void makeLaunches() {
    boolean onlyUnfinished =
        dump.omitted > 0
            && drafts.stream().noneMatch(draft -> "completed".equals(draft.last.get("state")));
    Map<List<DumpedCall>, List<DumpedCall>> repeated = new HashMap<>();
    Draft unfinished = null;
    dump.launches.ensureCapacity(drafts.size());
    for (Draft draft : drafts) {
      Dump.Status status = onlyUnfinished ? dump.statuses.get(draft.group.localId) : null;
      DumpedLaunch launch = draft.group.launch(draft, status, repeated);
      dump.launches.add(launch);
      unfinished = unfinished == null && !launch.done() ? draft : unfinished;
    }
    dump.unfinishedFrom = stack(unfinished);
    dump.lastFrom = stack(drafts.isEmpty() ? null : drafts.get(drafts.size() - 1));
    dump.miscounted =
        groups.values().stream()
            .filter(group -> group.countsBatches() && dump.omitted > 0)
            .map(group -> group.name)
            .collect(Collectors.toUnmodifiableSet());
  }

  private CallStack stack(Draft draft) {
    List<?> frames = draft == null ? List.of() : list(draft.first.get("frames"));
    return new CallStack(frames.stream().map(DataTree::map).map(this::line).toList());
  }

  private CodeLine line(Map<?, ?> frame) {
    return new CodeLine(
        shared(text(frame.get("name"))),
        shared(text(frame.get("filename"))),
        (int) number(frame.get("line"), 0));
  }

  private String shared(String text) {
    return texts.computeIfAbsent(text, same -> same);
  }
}
