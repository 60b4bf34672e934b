package io.megatrace.source;

import java.io.IOException;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Sorts the files at a path that is no log directory by their kinds. */
final class FileSurvey extends SimpleFileVisitor<Path> {
  private static final int NEAR = 4;

  /** Enough for {@code gathered/node0/home/user/.cache/torch/<file>} in an archive. */
  private static final int FAR = 8;

  private final Map<FileKind, List<Path>> files = new EnumMap<>(FileKind.class);

  private FileSurvey() {}

  /** It looks far down only if there is nothing to read nearby. */
  static FileSurvey of(Path path) throws IOException {
    FileSurvey near = of(path, NEAR);
    boolean enough =
        near.files.containsKey(FileKind.DUMP) || near.files.containsKey(FileKind.TEXT_LOG);
    return enough ? near : of(path, FAR);
  }

  private static FileSurvey of(Path path, int depth) throws IOException {
    FileSurvey survey = new FileSurvey();
    Files.walkFileTree(path, Set.of(FileVisitOption.FOLLOW_LINKS), depth, survey);
    return survey;
  }

  /** The Flight Recorder dumps; none if there are rank logs too, which reach further back. */
  List<Path> dumps() {
    return files.containsKey(FileKind.TEXT_LOG) ? List.of() : found(FileKind.DUMP);
  }

  /** Where there are no dumps, a refusal that names a kind of file which is known and not read. */
  Optional<String> unread() {
    return files.keySet().stream()
        .filter(kind -> !files.containsKey(FileKind.TEXT_LOG))
        .findFirst()
        .map(
            kind ->
                found(kind).get(0)
                    + " is "
                    + kind.label
                    + (kind == FileKind.GZIPPED_DUMP
                        ? ", so unpack the dumps first"
                        : ", which Megatrace does not read. It reads its own log directories, rank"
                            + " logs, and PyTorch Flight Recorder dumps"));
  }

  private List<Path> found(FileKind kind) {
    return files.getOrDefault(kind, List.of()).stream().sorted().toList();
  }

  @Override
  public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
    FileKind kind = attributes.isRegularFile() ? FileKind.of(file) : FileKind.OTHER;
    if (kind != FileKind.OTHER) {
      files.computeIfAbsent(kind, first -> new ArrayList<>()).add(file);
    }
    return kind == FileKind.TEXT_LOG ? FileVisitResult.TERMINATE : FileVisitResult.CONTINUE;
  }

  /** The rest may do without it. If not, the reader of text logs says what is wrong. */
  @Override
  public FileVisitResult visitFileFailed(Path file, IOException failure) {
    return FileVisitResult.CONTINUE;
  }
}
