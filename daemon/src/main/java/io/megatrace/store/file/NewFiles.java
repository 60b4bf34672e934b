package io.megatrace.store.file;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import io.megatrace.event.Event;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Makes a job's files and folders with the job's own mode. One daemon serves jobs with different
 * umasks, so here each thread has one.
 */
public final class NewFiles {
  private static final int FILE = 0666;
  private static final int FOLDER = 0777;
  private static final int OWNER = 0700;
  private static final int GROUP_WRITE = 0020;
  private static final int STICKY = 01000;
  private static final int SPECIAL = 07000;
  private static final int OWN_UMASK = readOwnUmask();
  private static final ThreadLocal<Integer> UMASK = ThreadLocal.withInitial(() -> OWN_UMASK);

  private NewFiles() {}

  /** Gives the calling thread a job's umask, if that is known. */
  public static void useUmask(int umask) {
    UMASK.set(umask == Event.UNKNOWN ? OWN_UMASK : umask);
  }

  /** Opens a file, making it if need be. */
  public static FileChannel open(Path file, OpenOption... options) throws IOException {
    int mode = FILE & ~UMASK.get();
    if ((mode & OWN_UMASK) != 0 && UMASK.get() != OWN_UMASK) {
      try {
        FileChannel channel = FileChannel.open(file, with(CREATE_NEW, options), attribute(mode));
        set(file, "unix:mode", mode);
        return channel;
      } catch (FileAlreadyExistsException keepsItsMode) {
        return FileChannel.open(file, with(CREATE, options), attribute(mode));
      }
    }
    return FileChannel.open(file, with(CREATE, options), attribute(masked(FILE)));
  }

  /** A file that is made or emptied. */
  public static OutputStream stream(Path file) throws IOException {
    return Channels.newOutputStream(open(file, TRUNCATE_EXISTING, WRITE));
  }

  /** Gives a file this content. */
  public static void write(Path file, byte[] bytes) throws IOException {
    try (OutputStream out = stream(file)) {
      out.write(bytes);
    }
  }

  /** Makes a folder and those above it, unless they are there. */
  public static Path folders(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      folders(folder.toAbsolutePath().getParent());
      if (make(folder, masked(FOLDER)) && (~UMASK.get() & OWN_UMASK) != 0) {
        setMode(folder, FOLDER & ~UMASK.get());
      }
    }
    return folder;
  }

  /**
   * Makes a folder in a log directory that all its jobs use. It belongs to no job, and so admits
   * whom the log directory admits: the first user's umask must not lock the others out.
   */
  public static Path commonFolder(Path folder) throws IOException {
    if (Files.isDirectory(folder)) {
      return folder;
    }
    Map<String, Object> above =
        Files.readAttributes(folders(folder.toAbsolutePath().getParent()), "unix:mode,gid");
    int mode = (Integer) above.get("mode") & (STICKY | FOLDER) | OWNER;
    if (make(folder, mode & FOLDER)) {
      boolean sameGroup =
          Files.getAttribute(folder, "unix:gid").equals(above.get("gid"))
              || (mode & GROUP_WRITE) != 0 && set(folder, "unix:gid", above.get("gid"));
      // Another group gets what everyone gets.
      setMode(folder, sameGroup ? mode : mode & ~0070 | (mode & 0007) << 3);
    }
    return folder;
  }

  /** The kernel applies the process's own umask, or the folder's default ACL in its place. */
  private static int masked(int mode) {
    return UMASK.get() == OWN_UMASK ? mode : mode & ~UMASK.get();
  }

  /** False if someone else just did. */
  private static boolean make(Path folder, int mode) throws IOException {
    try {
      Files.createDirectory(folder, attribute(mode));
      return true;
    } catch (FileAlreadyExistsException taken) {
      if (Files.isDirectory(folder)) {
        return false;
      }
      throw new FileSystemException(folder.toString(), null, "Not a directory");
    }
  }

  /** Keeps the set-group-ID bit, which a folder has from its parent. */
  private static void setMode(Path folder, int mode) throws IOException {
    int now = (Integer) Files.getAttribute(folder, "unix:mode") & (SPECIAL | FOLDER);
    int wanted = now & SPECIAL | mode;
    if (now != wanted) {
      set(folder, "unix:mode", wanted);
    }
  }

  /** Some file systems have no modes, and logs are worth having there too. */
  private static boolean set(Path path, String attribute, Object value) {
    try {
      Files.setAttribute(path, attribute, value);
      return true;
    } catch (IOException refused) {
      return false;
    }
  }

  private static Set<OpenOption> with(OpenOption one, OpenOption... others) {
    Set<OpenOption> all = new HashSet<>(List.of(others));
    all.add(one);
    return all;
  }

  private static FileAttribute<?> attribute(int mode) {
    Set<PosixFilePermission> permissions = EnumSet.allOf(PosixFilePermission.class);
    permissions.removeIf(permission -> (mode & 0400 >> permission.ordinal()) == 0);
    return PosixFilePermissions.asFileAttribute(permissions);
  }

  /** A kernel that does not tell gives no job's either. */
  private static int readOwnUmask() {
    try {
      Matcher line =
          Pattern.compile("\nUmask:\\s+([0-7]+)")
              .matcher(Files.readString(Path.of("/proc/self/status"), StandardCharsets.ISO_8859_1));
      return line.find() ? Integer.parseInt(line.group(1), 8) : 0;
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
