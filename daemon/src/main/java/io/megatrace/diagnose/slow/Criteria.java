package io.megatrace.diagnose.slow;

import static io.megatrace.diagnose.job.Numbers.MILLI;
import static io.megatrace.diagnose.job.Numbers.SECOND;

/** Every threshold that decides a slowdown. Times are in nanoseconds. */
final class Criteria {
  // Noise: what is measured on healthy ranks.

  /**
   * Clocks, schedulers, the polling of marks and one turn on a shared GPU move an arrival by less.
   */
  static final long NOISE = 10 * MILLI;

  /** A host that waits for a shared GPU waits for several turns on it. */
  static final long NOISE_OF_SHARED_CALLS = 3 * NOISE;

  /** What is left of clock offsets after they have been estimated. */
  static final long CLOCK_ERROR = 8 * MILLI;

  /** GPUs are compared over a step, or at least this long, so that polling errors average out. */
  static final long SHORTEST_STRETCH = 200 * MILLI;

  /** Waits are measured with error, so a rank is excused this many times what it waited. */
  static final double EXCUSE = 1.5;

  /**
   * A rank's steps differ more from each other than from its peers', so its past needs this margin.
   */
  static final double SLOWER_THAN_ITSELF = 1.15;

  /** A rank's past is cut into at least this many parts, of which the quickest sets its pace. */
  static final int PARTS_OF_THE_PAST = 6;

  /**
   * A stage's messages run ahead of its work by up to one for every two stages. Its usual pace is
   * taken from stretches with this many for each stage, in which that matters little.
   */
  static final int MESSAGES_A_STAGE = 8;

  // Cost: what is worth a finding.

  /** Nobody would act on less, and any job on a busy machine loses this much by chance. */
  static final long LEAST_COST = SECOND;

  /** The share of its time that a straggler must cost. Healthy GPUs differ by a few percent. */
  static final double STRAGGLER_SHARE = 0.05;

  /** The same for ranks that take turns. The last of many is always a little late. */
  static final double ROTATING_SHARE = 0.1;

  /**
   * Waits that may overlap computation get a note from this share on. Healthy jobs have smaller
   * ones.
   */
  static final double NOTABLE_SHARE = 0.3;

  /** A pace is measured over at least this many steps, because it changes within each. */
  static final int STEPS_FOR_A_PACE = 3;

  // Shape: which kind it is.

  /** Fewer delays of one rank are chance, or pauses. */
  static final int FEWEST_DELAYS = 5;

  /** A checkpoint makes many delays, but all within fewer steps than this. */
  static final int FEWEST_STEPS = 4;

  /** Delays that differ by this factor or more have different causes. */
  static final int UNLIKE = 3;

  /** A straggler has this share of the job's delays, unless it is late in nearly every step. */
  static final double MOST_OF_THEM = 0.75;

  /** A second, less what the others were still working when a pause of a second began. */
  static final long LEAST_PAUSE = LEAST_COST * 95 / 100;

  /** More stops of one rank are its routine, or a straggler's. */
  static final int MOST_PAUSES = 5;

  /** A busy machine's scheduler delays one healthy rank after another, but by less. */
  static final long LEAST_TURN = 30 * MILLI;

  /** Short delays rotate if there are this many. */
  static final int FEWEST_TURNS = 6;

  /** Pauses rotate if this many ranks have one. Fewer are more likely faults of their own. */
  static final int RANKS_IN_TURN = 4;

  // The whole job's steps.

  /** Clocks fall by a few percent as GPUs warm up. */
  static final double LONGER_STEPS = 1.1;

  /** Fewer steps, before a change or after it, are start-up or a passing disturbance. */
  static final int STEPS_FOR_A_LEVEL = 20;

  /** Steps whose calls or bytes differ by this factor do other work. */
  static final double OTHER_WORK = 1.05;

  /** A change is sudden if this share of it comes at once. A batch grows in stages. */
  static final double SUDDEN = 0.7;

  // Links.

  /** Well below the factor of 2 of a link at half its width, and well above what load does. */
  static final double SLOWER_LINK = 1.6;

  /** Smaller transfers measure latency, which rises with the distance between healthy nodes. */
  static final long LEAST_BYTES = 256 << 10;

  /** Any one transfer can meet congestion. */
  static final int FEWEST_TRANSFERS = 4;

  /** A link is judged as it is now, by this many transfers. */
  static final int NEWEST_TRANSFERS = 32;

  /** Half of a proxy's steps are compared, and fewer than eight have no steady rate. */
  static final int FEWEST_PROXY_STEPS = 16;

  private Criteria() {}
}
