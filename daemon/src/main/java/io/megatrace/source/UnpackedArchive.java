package io.megatrace.source;

import io.megatrace.store.file.Failures;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.io.FileUtils;

/** A tar archive of logs, unpacked into a temporary folder that lasts as long as the process. */
final class UnpackedArchive {
  private static final Pattern NAME = Pattern.compile("(?is).*\\.(tar|tar\\.gz|tgz)");
  private static final Map<Path, UnpackedArchive> UNPACKED = new HashMap<>();

  private final Path file;
  private final Path folder;

  private UnpackedArchive(Path file, Path folder) {
    this.file = file;
    this.folder = folder;
  }

  /** The archive that a path names or leads into, as {@code logs.tar.gz/logs/runs/7} does. */
  static synchronized Optional<UnpackedArchive> at(Path path) throws IOException {
    Path file = path;
    while (file != null && !Files.exists(file)) {
      file = file.getParent();
    }
    if (file == null || !Files.isRegularFile(file) || !NAME.matcher(file.toString()).matches()) {
      return Optional.empty();
    }
    if (!UNPACKED.containsKey(file)) {
      UNPACKED.put(file, unpack(file));
    }
    return Optional.of(UNPACKED.get(file));
  }

  /** Where such a path is now. */
  Path resolve(Path path) {
    return folder.resolve(file.relativize(path));
  }

  /** A message with the paths that the user knows. */
  String reword(String message) {
    return message.replace(folder.toString(), file.toString());
  }

  private static UnpackedArchive unpack(Path file) throws IOException {
    Path temporary = Files.createTempDirectory("megatrace-");
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> FileUtils.deleteQuietly(temporary.toFile())));
    Path folder = Files.createDirectory(temporary.resolve(file.getFileName()));
    boolean plain = file.toString().matches("(?is).*\\.tar");
    try (InputStream raw = new BufferedInputStream(Files.newInputStream(file));
        InputStream content = plain ? raw : new GZIPInputStream(raw);
        TarArchiveInputStream tar = new TarArchiveInputStream(content)) {
      for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
        if (!entry.isCheckSumOK()) {
          throw new IOException("the header of a file in it is damaged");
        }
        // A log directory's links only repeat its files.
        if (entry.isFile() && !entry.isSymbolicLink() && !entry.isLink()) {
          // As tar itself does with an archive that was made with -P.
          entry.setName(entry.getName().replaceFirst("^/+", ""));
          copy(tar, entry, entry.resolveIn(folder));
        }
      }
      // The last entry comes before gzip's checksum.
      content.transferTo(OutputStream.nullOutputStream());
    } catch (IOException | InvalidPathException failure) {
      throw new IOException(file + " cannot be unpacked: " + Failures.describe(failure), failure);
    }
    return new UnpackedArchive(file, folder);
  }

  private static void copy(InputStream tar, TarArchiveEntry entry, Path target) throws IOException {
    Path parent = Files.createDirectories(target.getParent());
    if (entry.getRealSize() > parent.toFile().getUsableSpace() / 2) {
      throw new IOException("the temporary folder is too small. Unpack it elsewhere");
    }
    Files.copy(tar, target, StandardCopyOption.REPLACE_EXISTING);
    Files.setLastModifiedTime(target, entry.getLastModifiedTime());
  }
}
