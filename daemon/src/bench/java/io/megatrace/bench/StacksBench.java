package io.megatrace.bench;

import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.event.JobSettings;
import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CgroupState;
import io.megatrace.evidence.CodeLine;
import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Stacks;
import io.megatrace.it.TracedJob;
import io.megatrace.sensor.Lookout;
import io.megatrace.sensor.RankLookout;
import io.megatrace.sensor.Sensors;
import io.megatrace.sensor.Subject;
import io.megatrace.service.DaemonClock;
import io.megatrace.service.Workload;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import io.megatrace.source.Sources;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.StateCodec;
import io.megatrace.text.Text;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What reading ranks from outside costs. Arguments: any of {@code healthy} (a daemon's processor
 * time for that), {@code hung} (the time to take 8 ranks' stacks) and {@code memory} (a watcher's,
 * for 10,000 ranks). The first two need the built tree, python3 and py-spy.
 */
public final class StacksBench {
  private static final int RANKS = 8;
  private static final int WORKERS = 4;
  private static final int HEALTHY_SECONDS = 90;
  private static final int MANY_RANKS = 10_016;

  /** One rank in so many stands at a line of its own. */
  private static final int ODD_ONE_IN = 100;

  private static final String JOB =
      """
      import multiprocessing, sys, time, stand_in
      world = stand_in.launch(%d)
      pool = multiprocessing.get_context("fork").Pool(%d, stand_in.end_with_parent)
      for step in range(int(sys.argv[1])):
          time.sleep(0.1)
          world.all_reduce()
      time.sleep(3600)
      """
          .formatted(RANKS, WORKERS);

  private StacksBench() {}

  /** Runs the benchmark. */
  public static void main(String[] args) throws Exception {
    List<String> parts = List.of(args.length > 0 ? args : "healthy hung memory".split(" "));
    Path temp = Files.createTempDirectory("megatrace-stacks");
    try {
      if (parts.contains("healthy")) {
        healthy(temp.resolve("healthy"));
      }
      if (parts.contains("hung")) {
        hung(temp.resolve("hung"));
      }
    } finally {
      new ProcessBuilder("rm", "-r", temp.toString()).start().waitFor();
    }
    if (parts.contains("memory")) {
      memory();
    }
  }

  private static void start(TracedJob job, int steps) throws Exception {
    job.daemon();
    job.env("NCCL_SIM_LIBRARY", TracedJob.SIM.resolve("libnccl.so.2").toString())
        .env("PYTHONPATH", TracedJob.ROOT.resolve("intercept/sim/python").toString())
        .traced("python3", "-Bc", JOB, Integer.toString(steps));
    TracedJob.await("the job", () -> job.lines(RANKS - 1).size() >= 50);
  }

  /** This process looks after the job's ranks as a daemon does, and does nothing else. */
  private static void healthy(Path directory) throws Exception {
    try (TracedJob job = new TracedJob(directory)) {
      start(job, Integer.MAX_VALUE);
      Lookout daemon = new Lookout(Sensors.standard());
      List<LongConsumer> looks = new ArrayList<>();
      for (RankState rank : ranks(Sources.states(job.logs()).nodes()).toList()) {
        RankLookout lookout = daemon.post(Readings.NONE);
        Path queue = job.queue(rank.info().rank());
        JobSettings settings = Workload.settings(job.logs());
        looks.add(
            now -> lookout.alive(new Subject(rank.info(), settings, queue, now, now), now, now));
      }
      look(looks, HEALTHY_SECONDS / 2);
      long nanos = look(looks, HEALTHY_SECONDS);
      System.out.printf(
          Locale.ROOT,
          "healthy, %d ranks: looking takes %.2f%% of a core more than only waking%n",
          RANKS,
          (nanos - look(List.of(), HEALTHY_SECONDS)) / 1e7 / HEALTHY_SECONDS);
    }
  }

  /** Returns the processor time that this process took meanwhile. */
  private static long look(List<LongConsumer> looks, int seconds) throws InterruptedException {
    Duration before = ProcessHandle.current().info().totalCpuDuration().orElseThrow();
    for (int turn = 0; turn < seconds * 5; turn++) {
      long now = DaemonClock.SYSTEM.unixNanos();
      looks.forEach(look -> look.accept(now));
      Thread.sleep(200);
    }
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().minus(before).toNanos();
  }

  /** From the moment that a reading is due until the last of them is in the saved state. */
  private static void hung(Path directory) throws Exception {
    try (TracedJob job = new TracedJob(directory)) {
      start(job, 100);
      TracedJob.await("the stacks", () -> lastStacks(job).size() == RANKS);
      long saved = Sources.states(job.logs()).now();
      long due = lastStacks(job).stream().mapToLong(Reading::time).min().orElseThrow();
      System.out.printf(
          "hung, %d ranks of %d workers: all stacks are saved in %s%n",
          RANKS, WORKERS, Text.duration(saved - due));
    }
  }

  private static List<Reading<Stacks>> lastStacks(TracedJob job) throws IOException {
    return ranks(Sources.states(job.logs()).nodes())
        .filter(rank -> rank.operations() == 100)
        .flatMap(
            rank -> rank.readings().between(Stacks.TOPIC, rank.lastCall(), Long.MAX_VALUE).stream())
        .filter(reading -> !reading.value().others().isEmpty())
        .toList();
  }

  private static void memory() throws IOException {
    JobSpec spec = JobSpec.of(MANY_RANKS / 32, 8, 4).steps(4).layers(1, 10_000_000);
    List<NodeState> nodes = Simulation.of(spec.plant(FindingKind.MISSING_CALL)).nodes();
    long without = hold("without readings", nodes);
    ranks(nodes).forEach(rank -> rank.keep(readings(rank)));
    long extra = hold("with readings", nodes) - without;
    System.out.printf(
        "readings add %s a rank, or %s for 100,000%n",
        Text.bytes(extra / MANY_RANKS), Text.bytes(extra * 100_000 / MANY_RANKS));
  }

  /** What a watcher holds after a verdict: each node's message, and its decoded state. */
  private static long hold(String label, List<NodeState> nodes) throws IOException {
    List<byte[]> messages = nodes.stream().map(StateCodec::encode).toList();
    ranks(nodes).forEach(rank -> rank.keep(Readings.NONE));
    long sent = messages.stream().mapToLong(message -> message.length).sum();
    long before = heap();
    List<NodeState> decoded = new ArrayList<>();
    for (byte[] message : messages) {
      decoded.add(StateCodec.decode(message));
    }
    long began = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    int groups =
        Diagnosis.diagnose(decoded, decoded.get(0).heartbeat(), Thresholds.DEFAULT)
            .findings()
            .get(0)
            .stacks()
            .size();
    long nanos = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - began;
    long held = heap() - before + sent;
    Reference.reachabilityFence(List.of(messages, decoded, nodes));
    System.out.printf(
        "%,d ranks %s: %s sent and %s held a rank; a verdict with %d stacks in %s%n",
        MANY_RANKS,
        label,
        Text.bytes(sent / MANY_RANKS),
        Text.bytes(held / MANY_RANKS),
        groups,
        Text.duration(nanos));
    return held;
  }

  /** As many as a rank ever keeps: three past spells and the present one, with 60 frames each. */
  private static Readings readings(RankState state) {
    int rank = state.info().rank();
    Readings all = Readings.NONE;
    for (int spell = 3; spell >= 0; spell--) {
      long since = state.lastProgress() - spell;
      int line = rank % ODD_ONE_IN == 0 ? rank : spell;
      List<Stacks.Other> others =
          IntStream.range(0, spell == 0 ? 8 : 0)
              .mapToObj(n -> new Stacks.Other(n > 5, "Thread-" + n, 1, stack(8, n)))
              .toList();
      Stacks stacks = new Stacks(Stacks.Origin.SAMPLE, stack(60, line), 0, 0, false, others, "");
      ProcessState.Usage use = new ProcessState.Usage(since, rank, 7L * rank, rank, since, since);
      List<ProcessState.Threads> threads =
          IntStream.range(0, spell == 0 ? 16 : 1)
              .mapToObj(n -> new ProcessState.Threads("thread" + n, "S", "futex_wait", 1))
              .toList();
      all =
          all.with(Stacks.TOPIC, new Reading<>(stacks, since + 1, since))
              .with(
                  ProcessState.TOPIC,
                  new Reading<>(
                      new ProcessState(threads, List.of(), since, use, use, use),
                      since + 1,
                      since));
    }
    String group = "/sys/fs/cgroup/system.slice/slurmstepd.scope/job_1/step_0/user/task_" + rank;
    CgroupState cgroup =
        new CgroupState(group + "/memory.events", group + "/cpu.stat", 0, 0, 0, 0, 0, 0);
    return all.with(CgroupState.TOPIC, new Reading<>(cgroup, 1, 1));
  }

  private static CallStack stack(int depth, int line) {
    String folder = "/opt/conda/lib/python3.12/site-packages/package/";
    return new CallStack(
        IntStream.range(0, depth)
            .mapToObj(
                n -> {
                  String name = Integer.toString(Integer.reverse(31 * n + 7), 36);
                  return new CodeLine("function" + name, folder + name + ".py", line + 17 * n);
                })
            .toList());
  }

  private static Stream<RankState> ranks(List<NodeState> nodes) {
    return nodes.stream().flatMap(node -> node.ranks().stream()).map(NodeState.Rank::state);
  }

  /** The serial collector leaves some garbage in place in three collections out of four. */
  private static long heap() {
    long least = Long.MAX_VALUE;
    for (int round = 0; round < 4; round++) {
      System.gc();
      least = Math.min(least, ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
    }
    return least;
  }
}
