package io.megatrace.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;

/** Runs a fuzzer's seeded rounds. One that throws, hangs or allocates without bound fails. */
public final class Fuzz {
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final long MAX_ALLOCATION = 256 << 20;
  private static final byte[] EDGES = {0, 1, 0x7f, (byte) 0x80, (byte) 0xfe, (byte) 0xff};

  /** One round. */
  public interface Trial {
    /** Returns whether the reader took the input, as against refusing it. */
    boolean run(SplittableRandom random) throws Exception;
  }

  private Fuzz() {}

  /**
   * Runs so many rounds, or those of {@code -Dfuzz.rounds}, from the seed {@code -Dfuzz.seed}.
   *
   * @return the share of them whose input was taken
   */
  public static double rounds(int usual, Trial trial) {
    int rounds = Integer.getInteger("fuzz.rounds", usual);
    int first = Integer.getInteger("fuzz.seed", 0);
    int taken = 0;
    for (int round = 0; round < rounds; round++) {
      int seed = first + round;
      taken += assertTimeoutPreemptively(PATIENCE, () -> run(trial, seed), "seed " + seed) ? 1 : 0;
    }
    return (double) taken / rounds;
  }

  /** A copy in which a few bytes or stretches are changed, or that is cut short. */
  public static byte[] mangle(byte[] original, SplittableRandom random) {
    byte[] bytes = original.clone();
    for (int left = random.nextInt(1, 4); left > 0 && bytes.length > 0; left--) {
      int at = random.nextInt(bytes.length);
      int length = Math.min(bytes.length - at, random.nextInt(1, 10));
      switch (random.nextInt(12)) {
        case 0 -> bytes = Arrays.copyOf(bytes, at);
        case 1, 2 -> Arrays.fill(bytes, at, at + length, EDGES[random.nextInt(EDGES.length)]);
        case 3, 4 ->
            System.arraycopy(bytes, random.nextInt(bytes.length - length + 1), bytes, at, length);
        case 5, 6, 7 -> bytes[at] ^= (byte) (1 << random.nextInt(Byte.SIZE));
        default -> bytes[at] = (byte) random.nextInt(256);
      }
    }
    return bytes;
  }

  private static boolean run(Trial trial, int seed) {
    long before = THREADS.getCurrentThreadAllocatedBytes();
    try {
      boolean taken = trial.run(new SplittableRandom(seed));
      assertThat(THREADS.getCurrentThreadAllocatedBytes() - before)
          .as("bytes allocated")
          .isLessThan(MAX_ALLOCATION);
      return taken;
    } catch (Exception | AssertionError | VirtualMachineError failure) {
      throw new AssertionError("seed " + seed + ": " + failure, failure);
    }
  }
}
