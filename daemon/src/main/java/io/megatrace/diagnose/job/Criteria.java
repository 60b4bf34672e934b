package io.megatrace.diagnose.job;

import static io.megatrace.diagnose.job.Numbers.MILLI;
import static io.megatrace.diagnose.job.Numbers.SECOND;

/** The thresholds that decide a verdict, each with its reason. Times are in nanoseconds. */
public final class Criteria {
  // Hangs and deaths.

  /** The end of a killed process is known to about 100 ms. */
  public static final long SAME_MOMENT = 150 * MILLI;

  /** A process gives a sign of life this often at least, so ends this far apart have an order. */
  public static final long SIGN_OF_LIFE = 100 * MILLI;

  /** One daemon looks at all ranks of its host at once, and one signal ends them sooner. */
  public static final long ONE_SWEEP = 25 * MILLI;

  /** A test that is made for every rank asks this many partners, lest it cost their square. */
  public static final int PARTNERS_ASKED = 64;

  /** NCCL's buffers hold this much on any transport, so a sender need not wait for its peer. */
  public static final long EAGER_BYTES = 512 << 10;

  /** Frameworks make a barrier of a collective of one number. */
  public static final long BARRIER_BYTES = 8;

  /** Up to this size a message is a header, a flag or a few metrics, and no tensor. */
  public static final long SMALL_BYTES = 4 << 10;

  /** Gradients are as large as activations, and a server's tokens are hundreds of times smaller. */
  public static final int REQUEST_OVER_REPLY = 8;

  /** Gradients are reduced in buckets of so many elements or more, and tokens in fewer. */
  public static final long BUCKET_ELEMENTS = 256 << 10;

  /** No loader or scheduler leaves ranks waiting this long again and again at no steady pace. */
  public static final long IDLE_SPELL = SECOND;

  /** Twice can be chance. */
  public static final int STEPS_OF_A_HABIT = 3;

  /**
   * A pause between steps must be this much longer than any gap within one, which jitter is not.
   */
  public static final int PAUSE_OVER_GAP = 2;

  /** NCCL's buffers can carry a job this many calls past a mismatch before it stops. */
  public static final int CALLS_PAST_MISMATCH = 32;

  /** CUDA lets a host enqueue about this many kernels ahead of its GPU. */
  public static final int CALLS_AHEAD = 1024;

  /** Signals, launchers and clocks spread the ends of one job over this long. */
  public static final long JITTER_OF_ENDS = SECOND;

  /** A rank that a launcher or a signal ends was still at work within this time. */
  public static final long SETTLED = 2 * SECOND;

  /** Buffers hide a mismatch for a few calls, which take no longer than this. */
  public static final long AFTER_MISMATCH = 10 * SECOND;

  /** A large, healthy job takes up to a minute to connect, which is so many default stalls. */
  public static final int STALLS_TO_SET_UP = 6;

  /** More faults of one kind at once than this have a common cause. */
  public static final int MOST_OF_A_KIND = 8;

  /** A shorter look could fall between two calls of a job that goes on. */
  public static final long LEAST_WATCHED = SECOND;

  /** Signals reach the ranks one by one, and a daemon notices a little later. */
  public static final long SUSPENSION_SLACK = 3 * SECOND;

  // Steps and start-up.

  /** A shorter step could not be told from noise. */
  public static final long SHORTEST_STEP = 10 * MILLI;

  /** What comes more rarely is evaluation or a checkpoint. */
  public static final long LONGEST_STEP = 30 * SECOND;

  /** A cycle that a run has fewer of is too coarse to be taken for its step. */
  public static final int STEPS_OF_A_RUN = 16;

  /** Where calls come in no bursts, so many of them connect and tune a communicator. */
  public static final int FIRST_CALLS = 16;

  /** Caches and allocators are still filling in this share of a run. */
  public static final double ALWAYS_START_UP = 0.05;

  /** The same after a slow start, since a job that compiles does so again for new shapes. */
  public static final double SLOW_START_UP = 0.12;

  /** Those shares of a long run would hide real faults, so they end here. */
  public static final long ALWAYS_START_UP_NANOS = 120 * SECOND;

  /** A job whose steps are still slow after this share of its calls just has slow steps. */
  public static final double MOST_START_UP = 0.25;

  /** A pipeline's inner stages make twice the messages of its ends, and twins as many. */
  public static final double DIFFERENT_TRAFFIC = 1.4;

  /** With less of a step seen on the GPU, its parts would be guesses. */
  public static final double LEAST_SEEN = 0.8;

  /** Old steps are sampled thinly, and a median of fewer samples is chance. */
  public static final int FEWEST_ROWS = 3;

  // Noise: what is measured on healthy ranks.

  /**
   * Clocks, schedulers, the polling of marks and one turn on a shared GPU move an arrival by less.
   */
  public static final long NOISE = 10 * MILLI;

  /** A host that waits for a shared GPU waits for several turns on it. */
  public static final long NOISE_OF_SHARED_CALLS = 3 * NOISE;

  /** What is left of clock offsets after they have been estimated. */
  public static final long CLOCK_ERROR = 8 * MILLI;

  /** GPUs are compared over a step, or at least this long, so that polling errors average out. */
  public static final long SHORTEST_STRETCH = 200 * MILLI;

  /** Waits are measured with error, so a rank is excused this many times what it waited. */
  public static final double EXCUSE = 1.5;

  /**
   * A rank's steps differ more from each other than from its peers', so its past needs this margin.
   */
  public static final double SLOWER_THAN_ITSELF = 1.15;

  /** A rank's past is cut into at least this many parts, of which the quickest sets its pace. */
  public static final int PARTS_OF_THE_PAST = 6;

  /**
   * A stage's messages run ahead of its work by up to one for every two stages. Its usual pace is
   * taken from stretches with this many for each stage, in which that matters little.
   */
  public static final int MESSAGES_A_STAGE = 8;

  // Cost: what is worth a finding.

  /** Nobody would act on less, and any job on a busy machine loses this much by chance. */
  public static final long LEAST_COST = SECOND;

  /** The share of its time that a straggler must cost. Healthy GPUs differ by a few percent. */
  public static final double STRAGGLER_SHARE = 0.05;

  /** The same for ranks that take turns. The last of many is always a little late. */
  public static final double ROTATING_SHARE = 0.1;

  /**
   * Waits that may overlap computation get a note from this share on. Healthy jobs have smaller
   * ones.
   */
  public static final double NOTABLE_SHARE = 0.3;

  /** A pace is measured over at least this many steps, because it changes within each. */
  public static final int STEPS_FOR_A_PACE = 3;

  // Shape: which kind it is.

  /** Fewer delays of one rank are chance, or pauses. */
  public static final int FEWEST_DELAYS = 5;

  /** A checkpoint makes many delays, but all within fewer steps than this. */
  public static final int FEWEST_STEPS = 4;

  /** Delays that differ by this factor or more have different causes. */
  public static final int UNLIKE = 3;

  /** A straggler has this share of the job's delays, unless it is late in nearly every step. */
  public static final double MOST_OF_THEM = 0.75;

  /** A second, less what the others were still working when a pause of a second began. */
  public static final long LEAST_PAUSE = LEAST_COST * 95 / 100;

  /** More stops of one rank are its routine, or a straggler's. */
  public static final int MOST_PAUSES = 5;

  /** A busy machine's scheduler delays one healthy rank after another, but by less. */
  public static final long LEAST_TURN = 30 * MILLI;

  /** Short delays rotate if there are this many. */
  public static final int FEWEST_TURNS = 6;

  /** Pauses rotate if this many ranks have one. Fewer are more likely faults of their own. */
  public static final int RANKS_IN_TURN = 4;

  // The whole job's steps.

  /** Clocks fall by a few percent as GPUs warm up. */
  public static final double LONGER_STEPS = 1.1;

  /** Fewer steps, before a change or after it, are start-up or a passing disturbance. */
  public static final int STEPS_FOR_A_LEVEL = 20;

  /** Steps whose calls or bytes differ by this factor do other work. */
  public static final double OTHER_WORK = 1.05;

  /** Work that grew by this share of the factor by which waits did is their cause. */
  public static final double IN_PROPORTION = 0.7;

  /** Few pipelines wait more than this many times as long as they work. Less work is noise. */
  public static final int WAITS_OVER_WORK = 8;

  /** A change is sudden if this share of it comes at once. A batch grows in stages. */
  public static final double SUDDEN = 0.7;

  // Links.

  /** Well below the factor of 2 of a link at half its width, and well above what load does. */
  public static final double SLOWER_LINK = 1.6;

  /** Smaller transfers measure latency, which rises with the distance between healthy nodes. */
  public static final long LEAST_BYTES = 256 << 10;

  /** Any one transfer can meet congestion. */
  public static final int FEWEST_TRANSFERS = 4;

  /** A link is judged as it is now, by this many transfers. */
  public static final int NEWEST_TRANSFERS = 32;

  /** Half of a proxy's steps are compared, and fewer than eight have no steady rate. */
  public static final int FEWEST_PROXY_STEPS = 16;

  // The process and the hardware.

  /** Below this many bytes a second, I/O is only logging or polling. */
  public static final double BUSY_IO = 1 << 20;

  /** A thread that polls between sleeps uses far less of a core. */
  public static final double BUSY_CORE = 0.5;

  /** A rank's death is put down to a kill for want of memory that was seen this close to it. */
  public static final long KILLED_WITHIN = 5 * SECOND;

  /** Any group with a processor limit is throttled now and then, but for less of its time. */
  public static final double THROTTLED_SHARE = 0.2;

  /** Every GPU under load meets its power cap, and their clocks then differ by a few percent. */
  public static final double SLOW_CLOCK_SHARE = 0.9;

  /** A count that was seen this long before a fault began is one that the job went on from. */
  public static final long OUTLIVED_COUNT = 60 * SECOND;

  /** The job went on from an error this long before a fault, even by a log whose clock drifts. */
  public static final long OUTLIVED_XID = 1800 * SECOND;

  private Criteria() {}
}
