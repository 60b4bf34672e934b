package io.megatrace.dump;

import io.megatrace.text.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The files that were not used. Thousands may share one reason, which is told once. */
final class LeftOut {
  private final Map<String, List<Path>> byReason = new LinkedHashMap<>();

  void add(Path file, String reason) {
    byReason.computeIfAbsent(reason, first -> new ArrayList<>()).add(file);
  }

  List<String> notes() {
    List<String> notes = new ArrayList<>();
    byReason.forEach(
        (reason, files) -> {
          int more = files.size() - 1;
          String others = more == 0 ? "" : " The same goes for " + Text.count(more, "other") + ".";
          notes.add(files.get(0) + " was left out: " + reason + "." + others);
        });
    return notes;
  }
}
