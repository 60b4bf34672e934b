package io.megatrace.sensor;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A process's or a thread's folder in /proc. Either may end at any moment, so what cannot be read
 * is empty.
 */
record ProcEntry(Path folder) {
  private static final Path PROC = Path.of("/proc");
  private static final int MAX_BYTES = 16 << 20;

  /** By queue. Reading the mappings of a process that is stuck in the kernel can block. */
  private static final Map<Path, ProcEntry> FOUND =
      Collections.synchronizedMap(new WeakHashMap<>());

  static ProcEntry of(long pid) {
    return new ProcEntry(PROC.resolve(Long.toString(pid)));
  }

  /**
   * A rank's process, if this one can see it. The pid that the rank gave is that of its own
   * namespace, so here it may be another's: only the process that has the queue mapped will do.
   */
  static Optional<ProcEntry> find(Subject rank) {
    Optional<ProcEntry> found = Optional.ofNullable(FOUND.get(rank.queue())).or(() -> search(rank));
    found.ifPresent(entry -> FOUND.put(rank.queue(), entry));
    return found;
  }

  private static Optional<ProcEntry> search(Subject rank) {
    ProcEntry named = of(rank.info().pid());
    if (named.holds(rank.queue())) {
      return Optional.of(named);
    }
    String innermostPid = "\t" + rank.info().pid();
    return ProcessHandle.allProcesses()
        .map(process -> of(process.pid()))
        .filter(entry -> field(entry.text("status"), "NSpid").endsWith(innermostPid))
        .filter(entry -> entry.holds(rank.queue()))
        .findFirst();
  }

  /** The text of a file of the kernel's. */
  static String read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(MAX_BYTES), StandardCharsets.UTF_8);
    } catch (IOException unreadable) {
      return "";
    }
  }

  /** The value in a line such as {@code wchar: 12} or {@code oom_kill 1}. */
  static String field(String text, String name) {
    return text.lines()
        .filter(line -> line.startsWith(name + ":") || line.startsWith(name + " "))
        .map(line -> line.substring(name.length() + 1).strip())
        .findFirst()
        .orElse("");
  }

  /** The same as a number, or 0. */
  static long count(String text, String name) {
    String value = field(text, name);
    return value.matches("[0-9]{1,18}") ? Long.parseLong(value) : 0;
  }

  long pid() {
    return Long.parseLong(folder.getFileName().toString());
  }

  String text(String name) {
    return read(folder.resolve(name));
  }

  Optional<Path> executable() {
    try {
      return Optional.of(Files.readSymbolicLink(folder.resolve("exe")));
    } catch (IOException unreadable) {
      return Optional.empty();
    }
  }

  /** The main one first. */
  List<ProcEntry> threads() {
    try (Stream<Path> tasks = Files.list(folder.resolve("task"))) {
      return tasks
          .map(ProcEntry::new)
          .sorted(Comparator.comparing(thread -> thread.pid() != pid()))
          .toList();
    } catch (IOException | UncheckedIOException unreadable) {
      return List.of();
    }
  }

  /** Its children, then theirs, and so on. */
  List<ProcEntry> descendants(int limit) {
    Map<Long, List<Long>> children =
        ProcessHandle.of(pid()).stream()
            .flatMap(ProcessHandle::descendants)
            .collect(
                Collectors.groupingBy(
                    child -> child.parent().map(ProcessHandle::pid).orElse(0L),
                    Collectors.mapping(ProcessHandle::pid, Collectors.toList())));
    List<Long> found = new ArrayList<>(List.of(pid()));
    for (int i = 0; i < found.size() && found.size() <= limit; i++) {
      found.addAll(children.getOrDefault(found.get(i), List.of()));
    }
    return found.stream().skip(1).limit(limit).map(ProcEntry::of).toList();
  }

  /** The queue's folder may be mounted elsewhere there, but its name is unique. */
  private boolean holds(Path queue) {
    return text("maps").contains("/" + queue.getFileName() + "/");
  }
}
