package io.megatrace.evidence;

import com.github.luben.zstd.Zstd;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;

/**
 * A record as it is stored: self-describing binary Chronicle Wire, in one zstd frame. Equal
 * documents are one object, so the equal stacks of 10,000 ranks are held and opened once.
 */
public final class Document {
  /** The most that one may take once unpacked. */
  public static final int MAX_BYTES = 4 << 20;

  private static final Map<Document, WeakReference<Document>> KNOWN = new WeakHashMap<>();

  private final byte[] packed;
  private final int hash;
  private volatile Record opened;

  private Document(byte[] packed) {
    this.packed = packed;
    hash = Arrays.hashCode(packed);
  }

  /** The document of a record. */
  public static Document of(Record value) {
    return stored(Zstd.compress(WireRecords.write(value)));
  }

  /** The document with these bytes, which must not change any more. */
  public static Document stored(byte[] packed) {
    Document fresh = new Document(packed);
    synchronized (KNOWN) {
      WeakReference<Document> held = KNOWN.get(fresh);
      Document known = held == null ? null : held.get();
      if (known != null) {
        return known;
      }
      KNOWN.put(fresh, new WeakReference<>(fresh));
      return fresh;
    }
  }

  /** Its bytes, which must not be changed. */
  public byte[] bytes() {
    return packed;
  }

  /** Its record; empty if it is damaged, since a verdict stands without it. */
  <T extends Record> Optional<T> as(Class<T> type) {
    Record value = opened;
    if (!type.isInstance(value)) {
      try {
        long size = Zstd.getFrameContentSize(packed);
        if (size < 0 || size > MAX_BYTES) {
          return Optional.empty();
        }
        value = WireRecords.read(Zstd.decompress(packed, (int) size), type);
      } catch (RuntimeException damaged) {
        return Optional.empty();
      }
      opened = value;
    }
    return Optional.of(type.cast(value));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Document document && Arrays.equals(packed, document.packed);
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
