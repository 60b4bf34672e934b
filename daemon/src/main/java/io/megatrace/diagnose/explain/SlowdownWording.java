package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Kind;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.slow.Cost;
import io.megatrace.diagnose.slow.Delay;
import io.megatrace.diagnose.slow.Episode;
import io.megatrace.diagnose.slow.HostDelays;
import io.megatrace.diagnose.slow.Pauses.Pause;
import io.megatrace.diagnose.slow.SlowLink;
import io.megatrace.diagnose.slow.Stragglers;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/** Puts slowdowns into words. Times are given from the job's first call. */
public final class SlowdownWording {
  private static final int RANKS_IN_A_SENTENCE = 12;

  private record Cause(
      Kind kind,
      Collection<JobRank> culprits,
      Participant participant,
      long from,
      long to,
      long lost) {}

  private final Job job;
  private final long step;
  private final long start;

  public SlowdownWording(Job job, long step) {
    this.job = job;
    this.step = step;
    start =
        job.members().stream()
            .flatMap(member -> member.timed().stream())
            .mapToLong(
                participant -> participant.timing().firstTime() - participant.member().offset())
            .min()
            .orElse(0);
  }

  public Finding straggler(List<Episode> episodes) {
    Set<JobRank> culprits = Stragglers.members(episodes);
    Episode worst = episodes.stream().max(Comparator.comparingLong(Episode::nanos)).orElseThrow();
    List<Episode> own =
        episodes.stream().filter(episode -> episode.member() == worst.member()).toList();
    List<Cost> costs = own.stream().map(episode -> Cost.of(episode, step)).toList();
    long from = costs.get(0).from();
    long to = costs.get(costs.size() - 1).to();
    long lost = costs.stream().mapToLong(Cost::nanos).sum();
    String where =
        switch (worst.source()) {
          case CALLS -> "";
          case STARVED_GPU -> " on the host";
          case SLOW_GPU -> " on the GPU";
        };
    String summary =
        subject(culprits)
            + (culprits.size() == 1 ? " was" : " were")
            + " late again and again"
            + where
            + ", "
            + during(from, to)
            + cost(lost);
    return finding(
        new Cause(Kind.STRAGGLER, culprits, worst.participant(), from, to, lost),
        summary,
        evidence(worst, culprits.size()),
        advice(worst.source()));
  }

  private List<String> evidence(Episode episode, int culprits) {
    JobRank member = episode.member();
    String rank = "Rank " + member.rank();
    String usual = member.twinned() ? "the ranks that do the same work" : "it does at other times";
    List<String> evidence = new ArrayList<>();
    if (episode.source() == Episode.Source.CALLS) {
      evidence.add(
          rank
              + " was late "
              + Text.count(episode.times(), "time")
              + ", by "
              + Text.duration(episode.nanos() / episode.times())
              + " on average, and was not waiting for anyone itself.");
    } else {
      evidence.add(
          rank
              + "'s GPU spent "
              + Text.duration(episode.nanos())
              + " longer outside NCCL's kernels than "
              + usual
              + (episode.source() == Episode.Source.SLOW_GPU
                  ? ", though its host had made the calls."
                  : ", mostly before its host had made the next call."));
    }
    double slowdown = Cost.of(episode, step).slowdown();
    evidence.add(
        slowdown > 0
            ? "The job took "
                + Text.figure(slowdown)
                + " times as long over its work as it did outside that time."
            : "The time lost is how long the others waited, as there is no healthy stretch to"
                + " compare with.");
    if (episode.source() == Episode.Source.CALLS
        && episode.from() - 2 * step < member.completeFrom()) {
      evidence.add("It may have begun earlier: older calls were not kept.");
    }
    if (culprits > 1 && episode.source() == Episode.Source.CALLS) {
      evidence.add(
          "These ranks are late together, so their host is slow, or one GPU that they all wait"
              + " for.");
    }
    return evidence;
  }

  private static String advice(Episode.Source source) {
    return switch (source) {
      case CALLS ->
          "Look at its data loading, logging and CPU share (py-spy top), then at its GPU's clocks"
              + " (nvidia-smi -q -d PERFORMANCE). MEGATRACE_DETAIL=gpu tells host from GPU.";
      case STARVED_GPU ->
          "Look at what its host does between calls (py-spy top): data loading, logging, or other"
              + " processes on its cores.";
      case SLOW_GPU ->
          "Look for throttling, errors or another process on its GPU (nvidia-smi -q -d"
              + " PERFORMANCE,ECC,PIDS), and check that it is not given more work than the others.";
    };
  }

  /** The pauses of one rank, or of ranks of one node that stopped together. */
  public Finding pause(Collection<JobRank> culprits, List<Pause> pauses) {
    Delay first = pauses.get(0).delay();
    long to = pauses.get(pauses.size() - 1).delay().time();
    long lost = pauses.stream().mapToLong(pause -> pause.delay().nanos()).sum();
    boolean onGpu = pauses.stream().allMatch(Pause::onGpu);
    String summary =
        subject(culprits)
            + " held the others up "
            + (pauses.size() == 1
                ? "once, at " + at(first.from())
                : pauses.size() + " times, " + during(first.from(), to))
            + ", then went on"
            + cost(lost);
    List<String> evidence =
        pauses.stream()
            .map(
                pause ->
                    "At "
                        + at(pause.delay().from())
                        + " the others waited "
                        + Text.duration(pause.delay().nanos())
                        + " for its "
                        + (pause.onGpu() ? "GPU to reach" : "host to call")
                        + " the next "
                        + pause.delay().participant().times().call()
                        + ".")
            .toList();
    String advice =
        onGpu
            ? "Look for a long kernel, a memory allocation or an Xid error on its GPU at that time"
                + " (dmesg)."
            : "Look in its log for what it did at that time: a checkpoint, evaluation, slow"
                + " storage, compilation or swapping.";
    return finding(
        new Cause(Kind.PAUSE, culprits, first.participant(), first.from(), to, lost),
        summary,
        evidence,
        advice);
  }

  public Finding rotatingPause(List<Delay> turns) {
    long from = turns.get(0).from();
    long to = turns.get(turns.size() - 1).time();
    long lost = HostDelays.total(turns);
    List<Integer> ranks = Words.numbers(turns.stream().map(Delay::member).toList());
    String evidence =
        "The job waited "
            + Text.count(turns.size(), "time")
            + ", for "
            + Text.duration(lost / turns.size())
            + " on average, for one or another of ranks "
            + Text.ranges(ranks, RANKS_IN_A_SENTENCE)
            + ".";
    return finding(
        new Cause(Kind.ROTATING_PAUSE, List.of(), turns.get(0).participant(), from, to, lost),
        "A different rank was late each time, " + during(from, to) + cost(lost),
        List.of(evidence),
        "Make the ranks collect garbage in the same step (gc.disable(), then gc.collect() every so"
            + " many steps), and look for uneven batches or data loading.");
  }

  public Finding slowLink(SlowLink link) {
    String host = link.members().get(0).info().host();
    String summary =
        "Transfers of "
            + (host.isEmpty() ? "" : host + ", ")
            + ranks(link.members())
            + (host.isEmpty() ? "" : ",")
            + " took "
            + Text.figure(link.factor())
            + " times as long as the others', "
            + during(link.from(), link.to())
            + (link.lost() > 0 ? cost(link.lost()) : ".");
    return finding(
        new Cause(
            Kind.SLOW_LINK,
            link.members(),
            link.participant(),
            link.from(),
            link.to(),
            link.lost()),
        summary,
        List.of(
            link.evidence(),
            "The time lost is the extra time in transfers; less is lost where they overlap"
                + " computation."),
        "Check that host's link rates and error counters (ibstat, ethtool -S), its PCIe widths"
            + " (lspci -vv), and that NCCL uses GPUDirect RDMA there (NCCL_DEBUG=INFO).");
  }

  private Finding finding(Cause cause, String summary, List<String> evidence, String advice) {
    List<Integer> culprits = Words.numbers(cause.culprits());
    List<Integer> waiting = job.placement().heldUpBy(cause.culprits());
    long comm = cause.participant() == null ? 0 : cause.participant().timing().key().comm();
    String call = cause.participant() == null ? "" : cause.participant().times().call();
    return new Finding(
        cause.kind(),
        culprits,
        waiting,
        summary,
        cause.culprits().stream()
            .sorted(Comparator.comparingInt(JobRank::rank))
            .map(JobRank::info)
            .toList(),
        comm,
        call,
        cause.from(),
        cause.to() - cause.from(),
        cause.lost(),
        false,
        waiting.isEmpty() ? List.of() : List.of(new Finding.Hop(waiting, culprits, comm, call)),
        evidence,
        advice);
  }

  private static String subject(Collection<JobRank> members) {
    return "R" + ranks(members).substring(1);
  }

  private static String ranks(Collection<JobRank> members) {
    return Text.ranks(Words.numbers(members), RANKS_IN_A_SENTENCE);
  }

  private String during(long from, long to) {
    return "from " + Text.duration(Math.max(0, from - start)) + " to " + at(to);
  }

  private String at(long time) {
    return Text.duration(Math.max(0, time - start)) + " into the run";
  }

  private static String cost(long lost) {
    return "; the job lost about " + Text.duration(lost) + ".";
  }
}
