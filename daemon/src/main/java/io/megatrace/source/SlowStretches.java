package io.megatrace.source;

import io.megatrace.event.Operation;
import io.megatrace.event.Recording;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/**
 * Finds the stretches in which a long run went slowly. Whoever slows a job slows all its ranks, so
 * one rank's history shows when, and only those stretches need be replayed for all.
 */
final class SlowStretches {
  /** Calls are counted in parts of this many steps, so that it matters little where a part ends. */
  private static final int STEPS_A_PART = 8;

  private static final int MOST_PARTS = 100_000;

  /** A healthy job's counts vary by less than this share. */
  private static final double TOLERANCE = 0.1;

  private static final long LEAST_LOST = 1_000_000_000;

  /** A stretch, on the rank's clock, and about how many nanoseconds the job lost in it. */
  record Stretch(long from, long to, long lost) {}

  private final long start;
  private final long width;
  private final long[] calls;

  /** Counts the calls that a rank made between two times. */
  SlowStretches(Recording.Stream stream, long start, long end, long step) throws IOException {
    this.start = start;
    width = Math.max(STEPS_A_PART * step, (end - start) / MOST_PARTS);
    calls = new long[(int) Math.max(0, (end - start) / width)];
    stream.replay(
        event -> {
          long part = Math.floorDiv(event.time() - start, width);
          if (event instanceof Operation && part >= 0 && part < calls.length) {
            calls[(int) part]++;
          }
        },
        problem -> {});
  }

  /** The stretches, the costliest first. */
  List<Stretch> find() {
    double usual = usual();
    List<Stretch> stretches = new ArrayList<>();
    for (int first = 0; first < calls.length; first++) {
      double score = 0;
      double best = 0;
      int last = first;
      for (int part = first; part < calls.length && score >= 0; part++) {
        // A part with no call is a pause, which the saved states remember anyway.
        score += (calls[part] == 0 ? 0 : 1 - calls[part] / usual) - TOLERANCE;
        if (score > best) {
          best = score;
          last = part;
        }
        if (best == 0) {
          break;
        }
      }
      long lost = (long) (width * (best + TOLERANCE * (last + 1 - first)));
      if (best > 0 && lost >= LEAST_LOST) {
        stretches.add(new Stretch(start + first * width, start + (last + 1) * width, lost));
      }
      first = last;
    }
    stretches.sort(Comparator.comparingLong(Stretch::lost).reversed());
    return stretches;
  }

  /** The calls of a healthy part: the mean of the quicker half, without the very quickest. */
  private double usual() {
    long[] sorted = Arrays.stream(calls).filter(count -> count > 0).sorted().toArray();
    return Arrays.stream(sorted, sorted.length / 2, sorted.length - sorted.length / 10)
        .average()
        .orElse(1);
  }
}
