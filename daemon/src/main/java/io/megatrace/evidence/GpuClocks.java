package io.megatrace.evidence;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * A GPU's clock while it was at work, over a run of any length. Neighbours that are alike are
 * merged first, so a slow stretch outlasts hours of steady samples.
 *
 * @param stretches the oldest first
 */
public record GpuClocks(List<ClockStretch> stretches) {
  /** Those of the rank's GPU. */
  public static final Topic<GpuClocks> TOPIC = new Topic<>("gpu-clocks", GpuClocks.class, 1);

  private static final int MAX_STRETCHES = 12;

  /**
   * Samples in a row. Times are Unix nanoseconds.
   *
   * @param megahertz the mean clock of the multiprocessors
   * @param celsius the highest temperature; 0 if the GPU does not tell
   * @param reasons the driver's bits for whatever held the clock down in any of the samples
   */
  public record ClockStretch(
      long from, long to, int samples, double megahertz, int celsius, long reasons) {
    /** These samples and later ones. */
    public ClockStretch and(ClockStretch next) {
      int both = samples + next.samples;
      double mean = (megahertz * samples + next.megahertz * next.samples) / both;
      return new ClockStretch(
          from, next.to, both, mean, Math.max(celsius, next.celsius), reasons | next.reasons);
    }

    /** What merging them adds to the squared error, by Ward's criterion. */
    private double blur(ClockStretch next) {
      double weight = (double) samples * next.samples / (samples + next.samples);
      return weight * Math.pow(megahertz - next.megahertz, 2);
    }
  }

  /** These and a newer sample. */
  public GpuClocks with(ClockStretch sample) {
    List<ClockStretch> all = new ArrayList<>(stretches);
    all.add(sample);
    if (all.size() > MAX_STRETCHES) {
      int at =
          IntStream.range(0, all.size() - 1)
              .boxed()
              .min(Comparator.comparingDouble(i -> all.get(i).blur(all.get(i + 1))))
              .orElseThrow();
      all.set(at, all.get(at).and(all.remove(at + 1)));
    }
    return new GpuClocks(all);
  }

  /** The samples of the stretches that overlap a time, as one. */
  public Optional<ClockStretch> during(long from, long to) {
    return stretches.stream()
        .filter(stretch -> stretch.to() >= from && stretch.from() <= to)
        .reduce(ClockStretch::and);
  }
}
