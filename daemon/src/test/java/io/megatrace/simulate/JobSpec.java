package io.megatrace.simulate;

import io.megatrace.diagnose.FindingKind;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * What to simulate. Ranks are numbered as Megatron does: tensor first, then data, then pipeline.
 * Every setter returns the job.
 */
public final class JobSpec {
  /** What can be planted. The jobs have too few steps for a slowdown of the whole. */
  public static final Set<FindingKind> FAULTS =
      EnumSet.complementOf(EnumSet.of(FindingKind.SLOWDOWN));

  /** MEGATRACE_DETAIL. */
  public enum Detail {
    CALLS(6),
    PROGRESS(6),
    GPU(70),
    NETWORK(94);

    final int mask;

    Detail(int mask) {
      this.mask = mask;
    }

    /** Whether NCCL reports its kernels. */
    boolean kernels() {
      return this == GPU || this == NETWORK;
    }
  }

  static final long MILLI = 1_000_000;
  static final long SECOND = 1_000 * MILLI;

  final int data;
  final int tensor;
  final int stages;
  long seed = 1;
  int experts = 1;
  int ranksPerHost = 8;
  int steps = 30;
  int layers = 2;
  int microbatches = 1;
  int buckets = 1;
  int slowSteps;
  int churn;
  int slowGpu = -1;
  double slowGpuFactor;
  long layerNanos = 10 * MILLI;
  long clockSpread;
  long clockShift;
  double jitter = 0.02;
  double stageSpread;
  double lossChance;
  boolean overlap;
  boolean syncAfterExchange;
  boolean reduceLoss = true;
  boolean checkpoint;
  boolean noisyHosts;
  boolean graphs;
  boolean smallMessages;
  FindingKind secondFault;
  boolean finishes = true;
  boolean loadingTail = true;
  Detail detail = Detail.CALLS;
  FindingKind fault;
  int faultRank = -1;
  int hangStep = -1;

  private JobSpec(int data, int tensor, int stages) {
    this.data = data;
    this.tensor = tensor;
    this.stages = stages;
    this.microbatches = stages;
  }

  /** A healthy job of {@code data * tensor * stages} ranks. */
  public static JobSpec of(int data, int tensor, int stages) {
    return new JobSpec(data, tensor, stages);
  }

  /** A healthy job of 4 to 64 ranks whose shape, habits and nuisances all come from the seed. */
  public static JobSpec random(long seed) {
    return random(seed, 0);
  }

  /** The same, with the data-parallel size doubled until there are at least this many ranks. */
  public static JobSpec random(long seed, int ranks) {
    SplittableRandom random = new SplittableRandom(seed * 0x2545F4914F6CDD1DL);
    JobSpec job;
    do {
      job =
          of(
              pick(random, 1, 2, 3, 4, 4, 8, 16),
              pick(random, 1, 1, 2, 4, 8),
              pick(random, 1, 1, 1, 2, 4));
    } while (job.ranks() < 4 || job.ranks() > 64);
    while (job.ranks() < ranks) {
      job = of(2 * job.data, job.tensor, job.stages);
    }
    job.seed = seed;
    job.experts = job.data % 2 == 0 && random.nextInt(4) == 0 ? Math.min(job.data, 4) : 1;
    job.ranksPerHost = Math.max(job.tensor, pick(random, 1, 2, 4, 8, 8));
    job.steps = random.nextInt(30, 50);
    job.layers = random.nextInt(1, 4);
    job.microbatches = job.stages * random.nextInt(1, 3);
    job.buckets = random.nextInt(1, 5);
    job.slowSteps = random.nextInt(4);
    job.layerNanos = random.nextLong(3, 40) * MILLI;
    job.clockSpread = pick(random, 0, 2, 50, 400, 5_000) * MILLI;
    job.jitter = random.nextDouble(0.005, 0.04);
    job.stageSpread = random.nextBoolean() ? random.nextDouble(0.6) : 0;
    job.lossChance = random.nextInt(4) == 0 ? 0.2 : 0;
    job.overlap = random.nextBoolean();
    job.syncAfterExchange = random.nextBoolean();
    job.reduceLoss = random.nextInt(4) > 0;
    job.checkpoint = random.nextInt(4) == 0;
    job.finishes = random.nextBoolean();
    job.detail = List.of(Detail.CALLS, Detail.GPU, Detail.NETWORK).get(random.nextInt(3));
    return job;
  }

  private static int pick(SplittableRandom random, int... choices) {
    return choices[random.nextInt(choices.length)];
  }

  /** Chooses the jitter, the clocks and whatever of the fault is left open. */
  public JobSpec seed(long value) {
    seed = value;
    return this;
  }

  /** The size of the expert groups, which must divide the data-parallel size. */
  public JobSpec experts(int size) {
    experts = size;
    return this;
  }

  /** 8 unless set. */
  public JobSpec ranksPerHost(int count) {
    ranksPerHost = count;
    return this;
  }

  /** 30 unless set. Faults are planted near the middle. */
  public JobSpec steps(int count) {
    steps = count;
    return this;
  }

  /** The layers of a stage and the GPU time of one forward layer; 2 of 10 ms unless set. */
  public JobSpec layers(int count, long nanos) {
    layers = count;
    layerNanos = nanos;
    return this;
  }

  /** Makes the first steps seconds longer, by a different amount on each rank. */
  public JobSpec slowSteps(int count) {
    slowSteps = count;
    return this;
  }

  /** Sets each host's clock wrong by up to this much, either way. */
  public JobSpec clockSpread(long nanos) {
    clockSpread = nanos;
    return this;
  }

  /** Sets all clocks so that they show this Unix time, in nanoseconds, when the job starts. */
  public JobSpec startingAt(long time) {
    clockShift = time - JobSimulator.START;
    return this;
  }

  /** Gives each stage up to this share more work. */
  public JobSpec stageSpread(double share) {
    stageSpread = share;
    return this;
  }

  /** The chance that a rank loses a stretch of its records. */
  public JobSpec lossChance(double chance) {
    lossChance = chance;
    return this;
  }

  /** Whether hosts wait for each pipeline exchange, as Megatron's do by default. */
  public JobSpec syncAfterExchange(boolean on) {
    syncAfterExchange = on;
    return this;
  }

  /** Makes every rank stop for some seconds at one place. */
  public JobSpec checkpoint() {
    checkpoint = true;
    return this;
  }

  /** Reduces the gradients in so many buckets, beside the backward pass. */
  public JobSpec overlapped(int count) {
    overlap = true;
    buckets = count;
    return this;
  }

  /** Makes one rank's GPU take this many times as long, from the start. */
  public JobSpec slowGpu(int rank, double factor) {
    slowGpu = rank;
    slowGpuFactor = factor;
    return this;
  }

  /** In every third step, a host loses its core for up to 25 ms somewhere. */
  public JobSpec noisyHosts() {
    noisyHosts = true;
    return this;
  }

  /** Replays each tensor-parallel layer from a CUDA graph, which only marks can see. */
  public JobSpec graphs() {
    graphs = true;
    // Stalls are planted outside graphs, so each step needs a call there.
    reduceLoss = true;
    return this;
  }

  /** Makes the pipeline's messages so small that a send ends in a buffer, without its receiver. */
  public JobSpec smallMessages() {
    smallMessages = true;
    return this;
  }

  /** Plants a second fault, on another rank. Both then strike at the start of one step. */
  public JobSpec alsoPlant(FindingKind kind) {
    secondFault = kind;
    return this;
  }

  /** Makes, uses and destroys so many communicators before the first step. */
  public JobSpec churn(int count) {
    churn = count;
    return this;
  }

  /**
   * Lengthens a quick job's steps to 100 ms and its run to 16 s, so that a slowdown can cost a
   * second.
   */
  JobSpec lengthen() {
    layerNanos = Math.max(layerNanos, layerNanos * 100 * MILLI / stepNanos());
    steps = (int) Math.max(steps, 16 * SECOND / stepNanos());
    return this;
  }

  /** About how long a step takes, at most. */
  long stepNanos() {
    double layer = layerNanos * (experts > 1 ? 4.5 : 3) * (1 + stageSpread);
    return (long) (layer * layers * (microbatches + stages - 1));
  }

  /** Takes away the up to 40 ms by which one batch in 200 is late. */
  public JobSpec steadyLoading() {
    loadingTail = false;
    return this;
  }

  /** Looks at the job in mid-step, rather than after its end. */
  public JobSpec running() {
    finishes = false;
    return this;
  }

  /** {@code CALLS} unless set. */
  public JobSpec detail(Detail value) {
    detail = value;
    return this;
  }

  /** The detail that it is recorded at. */
  public Detail detail() {
    return detail;
  }

  /** Plants a fault on a rank that the seed chooses. */
  public JobSpec plant(FindingKind kind) {
    return plant(kind, -1);
  }

  /** Plants a fault on this rank, or on its host. */
  public JobSpec plant(FindingKind kind, int rank) {
    fault = kind;
    faultRank = rank;
    return this;
  }

  /** The step in which a planted hang begins, in place of one that the seed chooses. */
  public JobSpec hangingIn(int step) {
    hangStep = step;
    return this;
  }

  /** How many ranks it has. */
  public int ranks() {
    return data * tensor * stages;
  }

  /** The number of the rank's host, from 0. */
  public int host(int rank) {
    return rank / ranksPerHost;
  }

  /** How far ahead of true time the rank's clock is. */
  public long clockOffset(int rank) {
    long wrong =
        clockSpread == 0 ? 0 : random("clock", host(rank)).nextLong(-clockSpread, clockSpread);
    return clockShift + wrong;
  }

  List<Integer> ranksOn(int host) {
    return IntStream.range(host * ranksPerHost, Math.min(ranks(), (host + 1) * ranksPerHost))
        .boxed()
        .toList();
  }

  int stage(int rank) {
    return rank / (data * tensor);
  }

  /** One stream for each purpose, so that planting a fault changes no other draw. */
  SplittableRandom random(String purpose, long index) {
    long base = new SplittableRandom(seed ^ (long) purpose.hashCode() << 32).nextLong();
    return new SplittableRandom(new SplittableRandom(base + index).nextLong());
  }

  @Override
  public String toString() {
    return String.format(
        "seed %d: dp %d tp %d pp %d ep %d, %d a host, %s, %d steps of %d x %d x %d ms, clocks %d"
            + " ms%s%s%s%s%s%s",
        seed,
        data,
        tensor,
        stages,
        experts,
        ranksPerHost,
        detail,
        steps,
        microbatches,
        layers,
        layerNanos / MILLI,
        clockSpread / MILLI,
        overlap ? ", overlap" : "",
        syncAfterExchange ? ", exchange sync" : "",
        reduceLoss ? "" : ", no world reduce",
        lossChance > 0 ? ", lossy" : "",
        (checkpoint ? ", checkpoint" : "")
            + (noisyHosts ? ", noisy" : "")
            + (graphs ? ", graphs" : "")
            + (smallMessages ? ", small messages" : "")
            + (churn > 0 ? ", churn" : ""),
        slowSteps > 0 ? ", " + slowSteps + " slow steps" : "");
  }
}
