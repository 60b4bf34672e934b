package io.megatrace.dump;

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

  /** The job's lists of ranks and names of files are in every dump, and kept once. */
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
    Dict root = tree.root();
    dump.torn = tree.tornIn() != null;
    dump.cut = dump.torn && (tree.tornIn().equals(ENTRIES) || root.get(ENTRIES) == null);
    readGroups(root, tree.tornIn());
    List<?> entries = root.list(ENTRIES);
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

  private void readGroups(Dict root, String tornIn) {
    Dict.of(root.get("pg_config")).forEachDict(this::readGroup);
    if (!"pg_status".equals(tornIn)) {
      Dict.of(root.get("pg_status")).forEachDict(this::readStatus);
    }
  }

  private void readGroup(String name, Dict config) {
    if (config.get("ranks") instanceof String ranks) {
      dump.members.put(name, shared(ranks));
      describe(name, config.text("desc"));
    }
  }

  private void readStatus(String localId, Dict status) {
    dump.timed |= status.number("last_started_collective") > 0;
    dump.statuses.put(
        DataTree.number(localId),
        new Dump.Status(
            status.count("last_enqueued_collective"), status.count("last_completed_collective")));
  }

  private void describe(String group, String description) {
    if (!description.isEmpty() && !description.equals("undefined")) {
      dump.descriptions.put(group, shared(description));
    }
  }

  private void readEntries(List<?> entries) throws IOException {
    long next = 0;
    for (Object item : entries) {
      Dict entry = Dict.of(item);
      if (entry.get("collective_seq_id") == null) {
        throw new IOException(
            "an entry has no collective_seq_id; dumps of PyTorch before 2.4 are not read");
      }
      long id = Math.max(next, entry.count("record_id"));
      dump.omitted += id - next;
      readEntry(entry, id == next);
      next = id + 1;
    }
  }

  private void readEntry(Dict entry, boolean follows) throws IOException {
    String title = entry.text("profiling_name");
    if (title.startsWith("gloo")) {
      dump.hasGloo = true;
      return;
    }
    List<?> names = entry.list("process_group");
    String name = names.isEmpty() ? "" : DataTree.text(names.get(0));
    GroupEntries group = groups.get(name);
    boolean known = group != null;
    if (!known) {
      group = new GroupEntries(shared(name), entry.number("pg_id"));
      groups.put(name, group);
      dump.localIds.put(group.name, group.localId);
      describe(name, names.size() < 2 ? "" : DataTree.text(names.get(1)));
    }
    DumpedCall call = calls.of(title, entry);
    boolean closes = call == null && title.endsWith("coalesced");
    Draft begun = group.add(entry, call, closes, follows && (known || dump.omitted == 0));
    // The ring may have overwritten the calls of the batch that its oldest entry closes.
    if (begun != null && (follows || !closes || Boolean.FALSE.equals(entry.get("retired")))) {
      drafts.add(begun);
    }
    long timeout = Math.min(LONGEST_TIMEOUT_MILLIS, entry.number("timeout_ms"));
    dump.timeoutNanos = Math.max(dump.timeoutNanos, TimeUnit.MILLISECONDS.toNanos(timeout));
    dump.timed |= entry.number("time_discovered_started_ns") > 0;
    // The watchdog retires what it sees end, ten times a second.
    if (Boolean.FALSE.equals(entry.get("retired"))) {
      dump.taken = Math.max(dump.taken, entry.number("time_discovered_completed_ns"));
    }
  }

  private void makeLaunches() {
    boolean onlyUnfinished =
        dump.omitted > 0
            && drafts.stream().noneMatch(draft -> draft.last.text("state").equals("completed"));
    Map<List<DumpedCall>, List<DumpedCall>> repeated = new HashMap<>();
    Draft unfinished = null;
    dump.launches.ensureCapacity(drafts.size());
    for (Draft draft : drafts) {
      Dump.Status status = onlyUnfinished ? dump.statuses.get(draft.group.localId) : null;
      DumpedLaunch launch = draft.group.launch(draft, status, repeated);
      dump.launches.add(launch);
      dump.byGroup.computeIfAbsent(launch.group(), name -> new ArrayList<>()).add(launch);
      dump.newest = Math.max(dump.newest, launch.time());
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
    List<?> frames = draft == null ? List.of() : draft.first.list("frames");
    return new CallStack(frames.stream().map(Dict::of).map(this::line).toList());
  }

  private CodeLine line(Dict frame) {
    return new CodeLine(
        shared(frame.text("name")), shared(frame.text("filename")), (int) frame.number("line"));
  }

  private String shared(String text) {
    return texts.computeIfAbsent(text, same -> same);
  }
}
