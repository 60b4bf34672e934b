package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.slow.Caveat;
import io.megatrace.diagnose.slow.Cost;
import io.megatrace.diagnose.slow.Delay;
import io.megatrace.diagnose.slow.Episode;
import io.megatrace.diagnose.slow.Pause;
import io.megatrace.diagnose.slow.SlowLink;
import io.megatrace.diagnose.slow.Slowdowns;
import io.megatrace.diagnose.slow.Straggler;
import io.megatrace.event.RankInfo;
import io.megatrace.state.timing.SequenceTiming;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/** Puts slowdowns into words. Times are given from the job's first call. */
final class SlowdownWording {
  private record Cause(
      FindingKind kind,
      Collection<JobRank> members,
      boolean accuses,
      Participant participant,
      long from,
      long to,
      long lost) {}

  private final Job job;
  private final long start;

  private SlowdownWording(Job job) {
    this.job = job;
    start = job.firstCall();
  }

  /** The findings, the costliest first, and the notes. */
  static Verdict of(Job job, Slowdowns found) {
    SlowdownWording words = new SlowdownWording(job);
    List<Finding> findings = new ArrayList<>();
    found.stragglers().forEach(straggler -> findings.add(words.straggler(straggler)));
    if (!found.turns().isEmpty()) {
      findings.add(words.rotatingPause(found.turns()));
    }
    found.pauses().forEach(pause -> findings.add(words.pause(pause)));
    found.links().forEach(link -> findings.add(words.slowLink(link)));
    findings.sort(Comparator.comparingLong(Finding::lostNanos).reversed());
    return new Verdict(
        findings,
        found.caveats().stream().map(SlowdownWording::note).map(Words::sentence).toList());
  }

  private Finding straggler(Straggler straggler) {
    Episode worst = straggler.worst();
    Cost total = straggler.total();
    String where =
        switch (worst.place()) {
          case UNKNOWN -> "";
          case HOST -> " on the host";
          case GPU -> " on the GPU";
        };
    String summary =
        Words.ranks(Words.numbers(straggler.members()), "was", "were")
            + " late again and again"
            + where
            + ", "
            + during(total.from(), total.to())
            + cost(total.nanos())
            + (straggler.toldApart()
                ? ""
                : ". They wait for each other, so any one of them may be the cause");
    return finding(
        new Cause(
            FindingKind.STRAGGLER,
            straggler.members(),
            straggler.toldApart(),
            worst.participant(),
            total.from(),
            total.to(),
            total.nanos()),
        summary,
        evidence(straggler),
        advice(worst.place()));
  }

  private List<String> evidence(Straggler straggler) {
    Episode episode = straggler.worst();
    JobRank member = episode.member();
    String rank = "rank " + member.rank();
    String usual = member.twinned() ? "the ranks that do the same work" : "at other times";
    List<String> evidence = new ArrayList<>();
    evidence.add(
        rank
            + " took "
            + Text.duration(episode.nanos())
            + " longer than "
            + usual
            + ", not counting what it waited for others"
            + switch (episode.place()) {
              case UNKNOWN -> "";
              case HOST -> ", mostly before its host had made the next call";
              case GPU -> ", though its host had made the calls";
            });
    double slowdown = straggler.cost().slowdown();
    evidence.add(
        slowdown > 0
            ? "the job took "
                + Text.figure(slowdown)
                + " times as long over its work as it did outside that time"
            : "the time lost is how long the others waited, as there is no healthy stretch to compare with");
    if (episode.place() == Delay.Place.UNKNOWN
        && episode.from() - 2 * job.rhythm().step() < member.completeFrom()) {
      evidence.add("it may have begun earlier: older calls were not kept");
    }

    return evidence;
  }

  private static String advice(Delay.Place place) {
    return switch (place) {
      case UNKNOWN ->
          "Look at its data loading, logging and CPU share (py-spy top), then at its GPU's clocks"
              + " (nvidia-smi -q -d PERFORMANCE).";
      case HOST ->
          "Look at what its host does between calls (py-spy top): data loading, logging, or other"
              + " processes on its cores. If it waits in a CUDA synchronize there, look at its GPU.";
      case GPU ->
          "Look for throttling, errors or another process on its GPU (nvidia-smi -q -d"
              + " PERFORMANCE,ECC,PIDS), and check that it is not given more work than the others.";
    };
  }

  private Finding pause(Pause pause) {
    List<Delay> stops = pause.stops();
    Delay first = stops.get(0);
    long to = stops.get(stops.size() - 1).time();
    long lost = Delay.total(stops);
    String summary =
        Words.ranks(Words.numbers(pause.culprits()))
            + " held the others up "
            + (stops.size() == 1
                ? "once, at " + at(first.from())
                : stops.size() + " times, " + during(first.from(), to))
            + ", then went on"
            + cost(lost);
    String advice =
        stops.stream().allMatch(stop -> stop.place() == Delay.Place.GPU)
            ? "Look for a long kernel, a memory allocation or an Xid error on its GPU at that time"
                + " (dmesg)."
            : "Look in its log for what it did at that time: a checkpoint, evaluation, slow"
                + " storage, compilation or swapping.";
    return finding(
        new Cause(
            FindingKind.PAUSE, pause.culprits(), true, first.participant(), first.from(), to, lost),
        summary,
        stops.stream().map(this::stop).toList(),
        advice);
  }

  private String stop(Delay stop) {
    return "at "
        + at(stop.from())
        + " the others waited "
        + Text.duration(stop.nanos())
        + " for its "
        + (stop.place() == Delay.Place.GPU ? "GPU to reach" : "host to call")
        + " the next "
        + call(stop.participant());
  }

  private Finding rotatingPause(List<Delay> turns) {
    long from = turns.get(0).from();
    long to = turns.get(turns.size() - 1).time();
    long lost = Delay.total(turns);
    String evidence =
        "the job waited "
            + Text.count(turns.size(), "time")
            + ", for "
            + Text.duration(lost / turns.size())
            + " on average, for one or another of "
            + Words.ranks(Words.numbers(turns.stream().map(Delay::member).toList()));
    return finding(
        new Cause(
            FindingKind.ROTATING_PAUSE,
            List.of(),
            false,
            turns.get(0).participant(),
            from,
            to,
            lost),
        "a different rank was late each time, " + during(from, to) + cost(lost),
        List.of(evidence),
        "Make the ranks collect garbage in the same step (gc.disable(), then gc.collect() every so"
            + " many steps), and look for uneven batches or data loading.");
  }

  private Finding slowLink(SlowLink link) {
    String host = link.members().get(0).info().host();
    String ranks = Words.ranks(Words.numbers(link.members()));
    String summary =
        "transfers of "
            + (host.isEmpty() ? ranks : host + ", " + ranks + ",")
            + " took "
            + Text.figure(link.factor())
            + " times as long as the others', "
            + during(link.from(), link.to())
            + cost(link.lost());
    String measured =
        switch (link.measure()) {
          case NANOS_A_TRANSFER ->
              "once all members are there, a "
                  + call(link.participant())
                  + " that includes this host takes "
                  + Text.duration(link.own())
                  + ", and the same one without it "
                  + Text.duration(link.usual());
          case BYTES_A_SECOND ->
              "rank "
                  + link.participant().member().rank()
                  + "'s proxy sends "
                  + Text.bytes(link.own())
                  + " a second once data and peer are ready; the other hosts' send "
                  + Text.bytes(link.usual());
        };
    return finding(
        new Cause(
            FindingKind.SLOW_LINK,
            link.members(),
            true,
            link.participant(),
            link.from(),
            link.to(),
            link.lost()),
        summary,
        List.of(
            measured,
            "the time lost is the extra time in transfers; less is lost where they overlap computation"),
        "Check that host's link rates and error counters (ibstat, ethtool -S), its PCIe widths"
            + " (lspci -vv), and that NCCL uses GPUDirect RDMA there (NCCL_DEBUG=INFO).");
  }

  private static String note(Caveat caveat) {
    String ranks = Words.ranks(Words.numbers(caveat.members()));
    return switch (caveat.about()) {
      case GUESSED_CLOCKS ->
          "some ranks' calls are a constant time apart, and nothing recorded tells a clock offset"
              + " from a rank that is late for every call. It was taken for an offset";
      case TOO_MANY_SEQUENCES ->
          "some operations of "
              + ranks
              + " were left out of the search for slowdowns: too many communicators"
              + " and peers were in use at once";
      case RECENT_CALLS_ONLY ->
          "calls were compared for stragglers over the last "
              + Text.duration(caveat.nanos())
              + " only";
      case LATE_TOGETHER ->
          ranks
              + " are late together again and again. They wait for each other, and without a sight"
              + " of their GPUs their calls do not show which is slow";
      case COST_NOT_SHOWN ->
          "the others waited "
              + Text.duration(caveat.nanos())
              + " for "
              + ranks
              + " on "
              + Words.comm(caveat.comm())
              + ". They may have been computing meanwhile, so it is the slowest, but perhaps not by much";
      case SLOW_OR_IDLE ->
          "the others waited "
              + Text.duration(caveat.nanos())
              + " in small broadcasts from "
              + ranks
              + ". Either it is slow, as in loading data, or this is a server that had no request";
      case LINK_NOT_PLACED ->
          "transfers on "
              + Words.comm(caveat.comm())
              + " are slower than the same ones elsewhere. Kernel times do not"
              + " show on which host; MEGATRACE_DETAIL=network would";
    };
  }

  private Finding finding(Cause cause, String summary, List<String> evidence, String advice) {
    List<Integer> ranks = Words.numbers(cause.members());
    List<RankInfo> places = Words.places(cause.members());
    List<Integer> waiting = job.placement().heldUpBy(cause.members());
    long comm = cause.participant().sequence().comm();
    String call = call(cause.participant());
    return new Finding(
        cause.kind(),
        cause.accuses() ? ranks : List.of(),
        waiting,
        Words.sentence(summary),
        cause.accuses() ? places : List.of(),
        comm,
        call,
        cause.from(),
        cause.to() - cause.from(),
        cause.lost(),
        false,
        waiting.isEmpty() ? List.of() : List.of(new Finding.Hop(waiting, ranks, comm, call)),
        evidence.stream().map(Words::sentence).toList(),
        advice,
        "",
        cause.accuses() ? List.of() : places);
  }

  /** The participant's newest call. */
  private static String call(Participant participant) {
    SequenceTiming timing = participant.timing();
    return timing.key().way() == SequenceTiming.Way.EXCHANGE ? "AlltoAll" : timing.kind().label();
  }

  private String during(long from, long to) {
    return "from " + Text.duration(Math.max(0, from - start)) + " to " + at(to);
  }

  private String at(long time) {
    return Text.duration(Math.max(0, time - start)) + " into the run";
  }

  private static String cost(long lost) {
    return "; the job lost about " + Text.duration(lost);
  }
}
