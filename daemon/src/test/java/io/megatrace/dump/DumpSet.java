package io.megatrace.dump;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.source.JudgedRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import net.razorvine.pickle.Unpickler;

/** A job's dumps, to be changed as PyTorch's settings and accidents would, and then judged. */
final class DumpSet {
  static final IntFunction<String> USUAL_NAME = rank -> "nccl_trace_rank_" + rank;

  final SortedMap<Integer, Map<String, Object>> dumps = new TreeMap<>();

  private DumpSet() {}

  /** The files of a real job, by rank. */
  static SortedMap<Integer, byte[]> files(String job) throws IOException {
    SortedMap<Integer, byte[]> files = new TreeMap<>();
    try (ZipInputStream zip =
        new ZipInputStream(DumpSet.class.getResourceAsStream("/recordings/flight-recorder.zip"))) {
      for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
        if (entry.getName().startsWith(job + "/")) {
          files.put(Integer.valueOf(entry.getName().replaceAll(".*_", "")), zip.readAllBytes());
        }
      }
    }
    return files;
  }

  @SuppressWarnings("unchecked")
  static DumpSet real(String job) throws IOException {
    DumpSet set = new DumpSet();
    for (Map.Entry<Integer, byte[]> file : files(job).entrySet()) {
      Map<String, Object> read = (Map<String, Object>) new Unpickler().loads(file.getValue());
      Map<String, Object> ordered = new LinkedHashMap<>();
      List.of("version", "pg_config", "pg_status", "entries")
          .forEach(key -> ordered.put(key, read.get(key)));
      set.dumps.put(file.getKey(), ordered);
    }
    return set;
  }

  /** Runs one program on each rank. */
  static DumpSet of(int size, Consumer<TorchRank> program) {
    DumpSet set = new DumpSet();
    for (int number = 0; number < size; number++) {
      TorchRank rank = new TorchRank(number);
      program.accept(rank);
      set.dumps.put(number, rank.dump());
    }
    return set;
  }

  /** As if the ring held only this many entries. */
  DumpSet wrapped(int kept) {
    dumps.keySet().stream()
        .map(this::entries)
        .forEach(entries -> entries.subList(0, Math.max(0, entries.size() - kept)).clear());
    return this;
  }

  /** As with PyTorch's {@code onlyActive}. */
  DumpSet onlyUnfinished() {
    dumps.keySet().forEach(rank -> entries(rank).removeIf(e -> "completed".equals(e.get("state"))));
    return this;
  }

  DumpSet without(int... ranks) {
    for (int rank : ranks) {
      dumps.remove(rank);
    }
    return this;
  }

  @SuppressWarnings("unchecked")
  List<Map<String, Object>> entries(int rank) {
    return (List<Map<String, Object>>) dumps.get(rank).get("entries");
  }

  SortedMap<Integer, byte[]> pickled() {
    SortedMap<Integer, byte[]> files = new TreeMap<>();
    dumps.forEach((rank, dump) -> files.put(rank, PickleWriter.of(dump)));
    return files;
  }

  /** As PyTorch writes JSON: sorted keys, no frames, 0 for no time, and the statuses as text. */
  SortedMap<Integer, byte[]> json() throws IOException {
    ObjectMapper mapper = new ObjectMapper().enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS);
    SortedMap<Integer, byte[]> files = new TreeMap<>();
    for (int rank : dumps.keySet()) {
      for (Map<String, Object> entry : entries(rank)) {
        entry.remove("frames");
        entry.replaceAll((key, value) -> value == null ? 0 : value);
      }
      String text = mapper.writeValueAsString(dumps.get(rank));
      files.put(rank, text.replaceAll("(_collective\":)(-?\\d+)", "$1\"$2\"").getBytes("UTF-8"));
    }
    return files;
  }

  /** Writes the files into a new folder of {@code temp}. */
  static Path write(Path temp, Map<Integer, byte[]> files, IntFunction<String> name)
      throws IOException {
    Path folder = Files.createTempDirectory(temp, "dumps");
    for (Map.Entry<Integer, byte[]> file : files.entrySet()) {
      Path path = folder.resolve(name.apply(file.getKey()));
      Files.createDirectories(path.getParent());
      Files.write(path, file.getValue());
    }
    return folder;
  }

  static Verdict judge(Path path) throws IOException {
    return JudgedRun.read(path, Thresholds.DEFAULT, share -> {}).verdict();
  }

  static Verdict judge(Path temp, Map<Integer, byte[]> files) throws IOException {
    return judge(write(temp, files, USUAL_NAME));
  }

  Verdict judgeIn(Path temp) throws IOException {
    return judge(temp, pickled());
  }

  /** For example {@code missing-call [2]}; empty with no finding. */
  static String brief(Verdict verdict) {
    List<String> findings = new ArrayList<>();
    for (Finding finding : verdict.findings()) {
      findings.add(finding.kind().label() + " " + finding.culprits());
    }
    return findings.stream().sorted().collect(Collectors.joining(", "));
  }
}
