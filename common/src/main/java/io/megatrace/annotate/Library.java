package io.megatrace.annotate;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;
import java.util.Optional;

/** The link to libmegatrace.so. Nothing but {@link #ON} may be used while that is false. */
final class Library {
  static final int TRACER = 0;
  static final int RECORD = 1;
  static final int INTERVAL = 2;
  static final int POINT = 3;

  private static final int API_VERSION = 1;
  private static final int TEXT_LIMIT = 1024;

  /** A constant, so the compiler removes annotations that are off. */
  static final boolean ON = load();

  private Library() {}

  static long begin(int kind, long parent, String name, int seqNum, int peer) {
    byte[] text = bytes(name);
    return begin(kind, parent, text, text.length, seqNum, peer);
  }

  private static native long begin(
      int kind, long parent, byte[] name, int length, int seqNum, int peer);

  static void meta(long id, String key, String value) {
    byte[] keyText = bytes(key);
    byte[] valueText = bytes(value);
    meta(id, keyText, keyText.length, valueText, valueText.length);
  }

  private static native void meta(
      long id, byte[] key, int keyLength, byte[] value, int valueLength);

  static native void end(long id);

  static void warnUnknown(String name, int seqNum) {
    byte[] text = bytes(name);
    warnUnknown(text, text.length, seqNum);
  }

  private static native void warnUnknown(byte[] name, int length, int seqNum);

  static void warnTooMany(String name) {
    byte[] text = bytes(name);
    warnTooMany(text, text.length);
  }

  private static native void warnTooMany(byte[] name, int length);

  private static native boolean connect(int version);

  private static byte[] bytes(String text) {
    String kept = text == null ? "" : text.substring(0, Math.min(text.length(), TEXT_LIMIT + 1));
    return kept.replace('\0', '?').getBytes(StandardCharsets.UTF_8);
  }

  private static boolean load() {
    if (System.getenv("MEGATRACE_ANNOTATIONS") == null
        && System.getenv("NCCL_CTRAN_ENABLE_PERFTRACE") == null) {
      return false;
    }
    try {
      preloaded()
          .or(Library::installed)
          .ifPresentOrElse(
              file -> System.load(file.toString()), () -> System.loadLibrary("megatrace"));
      return connect(API_VERSION);
    } catch (UnsatisfiedLinkError absent) {
      return false;
    }
  }

  /** The JVM binds native methods only to libraries that it was told of, even preloaded ones. */
  private static Optional<Path> preloaded() {
    try {
      return Files.readAllLines(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1).stream()
          .filter(line -> line.endsWith("/libmegatrace.so") || line.endsWith("/libncclprof.so"))
          .map(line -> Path.of(line.substring(line.indexOf('/'))))
          .filter(Files::exists)
          .findFirst();
    } catch (IOException | IllegalArgumentException unreadable) {
      return Optional.empty();
    }
  }

  /** The library of the tree whose lib/java holds this class. */
  private static Optional<Path> installed() {
    CodeSource source = Library.class.getProtectionDomain().getCodeSource();
    if (source == null || !"file".equals(source.getLocation().getProtocol())) {
      return Optional.empty();
    }
    try {
      Path jar = Path.of(source.getLocation().toURI());
      return Optional.of(jar.resolveSibling("../libmegatrace.so")).filter(Files::exists);
    } catch (URISyntaxException | IllegalArgumentException unusable) {
      return Optional.empty();
    }
  }
}
