package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.hang.RootCause;
import io.megatrace.diagnose.hang.Rule;
import io.megatrace.diagnose.hang.WaitGraph;
import io.megatrace.diagnose.hang.WaitNode;
import io.megatrace.diagnose.hang.WaitPoint;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.OpenCalls;
import io.megatrace.state.RankState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Makes a finding of a hang. */
final class HangWording {
  private static final int MAX_DESCRIBED = 3;

  private HangWording() {}

  static Finding of(RootCause root, WaitGraph graph) {
    Set<WaitNode> upstream = graph.upstream(root);
    boolean membersWait = !root.accuses() && root.rule() != Rule.TWO_READINGS;
    List<JobRank> waiters =
        WaitGraph.ranks(upstream).stream()
            .filter(member -> graph.cause(member) == null)
            .filter(member -> membersWait || !root.members().contains(member))
            .toList();
    HangSummary summary = new HangSummary(root, graph, waiters);
    WaitPoint main = root.main();
    JobRank first = summary.first();
    return new Finding(
        root.kind(),
        root.accuses() ? summary.named() : List.of(),
        Words.numbers(waiters),
        Words.sentence(summary.text()),
        root.accuses() ? Words.places(root.members()) : List.of(),
        main == null ? 0 : main.comm(),
        main == null ? "" : Words.call(main),
        main == null ? first.aligned(first.until()) : root.since(),
        root.duration(),
        0,
        true,
        hops(graph, root.rule() == Rule.CYCLE ? summary.cycle() : List.of(), upstream),
        evidence(root, graph, waiters).stream().map(Words::sentence).toList(),
        HangAdvice.on(root, first),
        root.rule().label(),
        Words.places(root.suspects()));
  }

  /** Who waits for whom: the given wait points first, and then all others that lead here. */
  static List<Finding.Hop> hops(WaitGraph graph, List<WaitPoint> leading, Set<WaitNode> upstream) {
    Set<WaitNode> nodes = new LinkedHashSet<>(leading);
    nodes.addAll(upstream);
    List<Finding.Hop> hops = new ArrayList<>();
    for (WaitNode node : nodes) {
      if (node instanceof WaitPoint point) {
        Set<Integer> on = new TreeSet<>(point.unlogged());
        on.addAll(Words.numbers(point.quitters()));
        point.missing().stream()
            .filter(
                member -> point.type() != WaitPoint.Type.TRANSFER || graph.cause(member) != null)
            .forEach(member -> on.add(member.rank()));
        // A rank that is seen waiting needs no guess beside it.
        boolean guess = point.type() == WaitPoint.Type.BEHIND;
        List<JobRank> ranks =
            point.waiters().stream()
                .filter(member -> !guess || graph.waits(member).get(0).point() == point)
                .toList();
        if (!ranks.isEmpty()) {
          hops.add(
              new Finding.Hop(
                  Words.numbers(ranks), List.copyOf(on), point.comm(), Words.call(point)));
        }
      }
    }
    return hops;
  }

  private static List<String> evidence(RootCause root, WaitGraph graph, List<JobRank> waiters) {
    List<String> facts = new ArrayList<>();
    WaitPoint main = root.main();
    if (root.kind() == FindingKind.GPU_STALL && main != null) {
      List<JobRank> inside =
          main.waiters().stream()
              .filter(member -> main.side(member).map(Participant::running).isPresent())
              .toList();
      add(facts, inside, "has reached it and not left it", "have reached it and not left it");
    }
    Evidence.brokenLinks(root).stream()
        .limit(MAX_DESCRIBED)
        .forEach(
            link -> facts.add("data was handed to the network " + link + " and has not arrived"));
    if (root.kind() != FindingKind.NETWORK_STALL
        || root.rule().confidence() != Rule.Confidence.NOBODY) {
      Stream.concat(root.suspects().stream(), root.members().stream())
          .distinct()
          .limit(MAX_DESCRIBED)
          .forEach(member -> facts.addAll(Evidence.about(member, graph)));
    }
    List<JobRank> failed = waiters.stream().filter(HangWording::failedSince).toList();
    String error =
        "then got an error from NCCL"
            + failed.stream()
                .min(Comparator.comparingLong(any -> any.aligned(failure(any).time())))
                .map(earliest -> Evidence.said(failure(earliest)))
                .orElse("");
    add(facts, root.rule() == Rule.NETWORK_ERROR ? List.of() : failed, error, error);
    String abort = "gave up and aborted";
    add(facts, waiters.stream().filter(any -> any.abortedAt().isPresent()).toList(), abort, abort);
    return facts;
  }

  private static void add(List<String> facts, List<JobRank> members, String one, String several) {
    if (!members.isEmpty()) {
      facts.add(Words.ranks(Words.numbers(members), one, several));
    }
  }

  private static OpenCalls.Failure failure(JobRank member) {
    return member.state().host().failure().orElseThrow();
  }

  private static boolean failedSince(JobRank member) {
    RankState state = member.state();
    return state
        .host()
        .failure()
        .filter(failure -> failure.time() >= state.lastSuccess())
        .isPresent();
  }
}
