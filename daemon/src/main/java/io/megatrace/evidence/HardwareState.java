package io.megatrace.evidence;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The values of a rank's GPU, or of its host's network ports, when first and when last read.
 *
 * @param unreadable why the last reading failed, or empty
 */
public record HardwareState(String unreadable, List<Gauge> gauges) {
  /** The rank's own GPU. */
  public static final Topic<HardwareState> GPU = new Topic<>("gpu", HardwareState.class, 1);

  /** Every InfiniBand or RoCE port of its host, as nothing tells which of them it uses. */
  public static final Topic<HardwareState> PORTS = new Topic<>("ports", HardwareState.class, 1);

  /** The value of {@link Measure#GPU_RESPONSE} for a GPU that is there. */
  public static final String ANSWERS = "answers";

  /**
   * One value. Both texts are a number for a counter.
   *
   * @param part a port such as {@code mlx5_0:1}; empty for the GPU
   * @param changedBy when the last value was first seen, in Unix nanoseconds; 0 if it never changed
   */
  public record Gauge(String part, Measure measure, String first, String last, long changedBy) {
    /** A value that has been read once. */
    public static Gauge of(String part, Measure measure, Object value) {
      return new Gauge(part, measure, value.toString(), value.toString(), 0);
    }

    private boolean sameAs(Gauge other) {
      return part.equals(other.part) && measure == other.measure;
    }
  }

  /** Nothing has been read. */
  public static HardwareState none() {
    return new HardwareState("", List.of());
  }

  /** After another reading. A value that it lacks stays as it was last read. */
  public HardwareState then(List<Gauge> read, long time) {
    List<Gauge> all = new ArrayList<>();
    for (Gauge old : gauges) {
      String last = find(read, old).orElse(old).last();
      all.add(
          last.equals(old.last())
              ? old
              : new Gauge(old.part(), old.measure(), old.first(), last, time));
    }
    read.stream().filter(gauge -> find(gauges, gauge).isEmpty()).forEach(all::add);
    return new HardwareState("", all);
  }

  /** After a reading that failed. */
  public HardwareState thenUnreadable(String why) {
    return new HardwareState(why, gauges);
  }

  /** This state's gauge for the same thing as another state's. */
  public Optional<Gauge> counterpart(Gauge other) {
    return find(gauges, other);
  }

  private static Optional<Gauge> find(List<Gauge> among, Gauge like) {
    return among.stream().filter(like::sameAs).findFirst();
  }
}
