package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.hang.Awaited;
import io.megatrace.diagnose.hang.Departure;
import io.megatrace.diagnose.hang.RootCause;
import io.megatrace.diagnose.hang.Rule;
import io.megatrace.diagnose.hang.Wait;
import io.megatrace.diagnose.hang.WaitGraph;
import io.megatrace.diagnose.hang.WaitPoint;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.event.GpuProgress;
import io.megatrace.event.Return;
import io.megatrace.state.OpenCalls;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * The first line on a hang. It leads with the culprits, or else with the suspects and their hosts.
 */
final class HangSummary {
  private static final int MAX_HOPS = 4;

  private final RootCause root;
  private final WaitGraph graph;
  private final List<JobRank> waiters;
  private final WaitPoint main;
  private final JobRank first;
  private final List<Integer> named;
  private final String duration;

  HangSummary(RootCause root, WaitGraph graph, List<JobRank> waiters) {
    this.root = root;
    this.graph = graph;
    this.waiters = waiters;
    main = root.main();
    first = root.members().stream().min(Comparator.comparingInt(JobRank::rank)).orElse(null);
    Set<Integer> ranks = new TreeSet<>(root.unlogged());
    ranks.addAll(Words.numbers(root.members()));
    named = List.copyOf(ranks);
    duration = Text.duration(root.duration());
  }

  /** The lowest of the ranks at which the waits end, or null. */
  JobRank first() {
    return first;
  }

  /** The numbers of all those, with or without a log. */
  List<Integer> named() {
    return named;
  }

  String text() {
    boolean annotated = root.accuses() && first != null;
    return byRule() + (annotated ? Evidence.annotation(first).map("; "::concat).orElse("") : "");
  }

  private String byRule() {
    return switch (root.rule()) {
      case DIED_FIRST ->
          departure()
              + ", a moment before the rest"
              + (main == null || Words.call(main).isEmpty() ? "" : "; " + waiting());
      case AWAITED_WHEN_GONE,
          PEERS_FAILED,
          LAUNCHER_KILLED_REST,
          PEERS_STOOD_STILL,
          OUTLIVED_BY_JOB,
          QUIT_COMMUNICATOR,
          REFUSED_CALL ->
          departure() + "; " + waiting();
      case REMOTE_ERROR -> remoteError() + "; " + waiting();
      case NETWORK_ERROR -> remoteError();
      case GPU_NEVER_STARTED, GPU_LIKELY_STALLED ->
          Words.ranks(named)
              + " made the call, but "
              + gpus()
              + " never started the kernel; "
              + waiting();
      case GPU_MAY_BE_HELD ->
          suspects()
              + " made the call, but "
              + gpus()
              + " never started the kernel, and may be waiting in work that cannot be seen; "
              + waiting();
      case NEVER_CALLED, REST_IN_LOADER -> neverCalled();
      case MAY_BE_HELD ->
          suspects()
              + " never made the call, but may be held in an earlier one that cannot be seen to end; "
              + waiting();
      case NEVER_JOINED, LEFT_NO_LOG, STRAYED_FROM_CREATION -> neverJoined();
      case JOINER_UNKNOWN, PEER_UNKNOWN -> unknownAbsentee();
      case CREATION_NEVER_ENDS, PEER_UNSEEN -> "no rank is seen to be missing, but " + waiting();
      case CROSSED_CREATIONS -> crossedCreations();
      case CYCLE ->
          Words.ranks(named) + " are in a cycle of waits, " + duration + " old: " + chain();
      case ODD_ONE_OUT -> oddOneOut();
      case CROSSED_ORDER -> crossedOrder();
      case CANNOT_CONNECT, CANNOT_LAUNCH ->
          "every rank has made the call and none can launch it; " + waiting();
      case ALL_INSIDE ->
          "every kernel of "
              + Words.call(main)
              + " started and none has ended in "
              + duration
              + link();
      case SOME_INSIDE -> someInside();
      case PLACE_UNKNOWN -> placeUnknown();
      case REST_IN_BARRIER -> extraCall("while the rest wait in a barrier");
      case REST_ARE_DONE -> extraCall("after the rest had finished");
      case NEW_CALL -> extraCall("which is unlike any call that the rest have made");
      case PAST_END_OF_STEP -> extraCall("where the rest ended the step as usual");
      case REST_MOVED_ON -> extraCall("in work that the rest have left");
      case TWO_READINGS ->
          "either %s made an extra call, or %s stuck before it; %s"
              .formatted(suspects(), Words.ranks(named, "is", "are"), waiting());
    };
  }

  /** For example {@code ranks 0, 1 have waited 12 s in AllReduce #3}. */
  private String waiting() {
    if (main == null || Words.call(main).isEmpty()) {
      if (!waiters.isEmpty()) {
        return Words.ranks(Words.numbers(waiters)) + " failed after that";
      }
      return root.rule() == Rule.LAUNCHER_KILLED_REST
          ? "the rest were killed after that"
          : "the rest did not finish";
    }
    return waited() + " in " + Words.call(main);
  }

  private String waited() {
    List<Integer> direct = Words.numbers(main.waiters());
    return Words.ranks(direct) + " " + haveWaited(main.waiters());
  }

  private String haveWaited(Collection<JobRank> who) {
    boolean over = who.stream().noneMatch(member -> member.presence() == JobRank.Presence.ALIVE);
    return (over ? "" : who.size() == 1 ? "has " : "have ") + "waited " + duration;
  }

  private String suspects() {
    return Words.ranksAndHosts(Words.places(root.suspects()));
  }

  private String gpus() {
    return named.size() == 1 ? "its GPU" : "their GPUs";
  }

  private String remoteError() {
    OpenCalls.Failure failure =
        root.suspects().iterator().next().state().host().failure().orElseThrow();
    return "%s got %s, though no rank with a log failed first%s"
        .formatted(suspects(), Return.name(failure.result()), Evidence.said(failure));
  }

  private String neverCalled() {
    boolean collective =
        main.awaited() instanceof Awaited.Meeting
            || main.sequence() != null && main.sequence().collective();
    return Words.ranks(named)
        + (collective ? " never called " : " never answered the ")
        + Words.call(main)
        + ", in which "
        + waited();
  }

  private String extraCall(String circumstance) {
    return "%s alone %s %s, %s, and %s"
        .formatted(
            Words.ranks(named),
            main.type() == WaitPoint.Type.CREATION ? "began" : "called",
            Words.call(main),
            circumstance,
            haveWaited(root.members()));
  }

  private String unknownAbsentee() {
    if (main.suspects().isEmpty()) {
      return "those missing cannot be told, but " + waiting();
    }
    String hosts = Words.hosts(Words.places(root.suspects()));
    return "those missing are among " + Words.ranks(main.suspects()) + hosts + "; " + waiting();
  }

  private String neverJoined() {
    if (main.type() != WaitPoint.Type.CREATION && first.inCall()) {
      return Words.ranks(named, "is", "are") + " still creating a communicator; " + waiting();
    }
    String noLog = "";
    if (root.unlogged().size() == named.size()) {
      noLog = " and left no log";
    } else if (!root.unlogged().isEmpty()) {
      noLog = " (there is no log of " + Words.ranks(root.unlogged()) + ")";
    }
    String what = main.type() == WaitPoint.Type.CREATION ? "" : " a communicator";
    return Words.ranks(named) + " never joined" + what + noLog + "; " + waiting();
  }

  private String crossedCreations() {
    return root.points().stream()
        .sorted(Comparator.comparingInt(point -> point.waiters().get(0).rank()))
        .limit(MAX_HOPS)
        .map(point -> Words.ranks(Words.numbers(point.waiters())) + " in " + Words.call(point))
        .collect(
            Collectors.joining(
                ", ",
                "ranks have waited " + duration + " in different creations, so none can finish: ",
                ""));
  }

  private String oddOneOut() {
    Map<Boolean, List<WaitPoint>> own =
        root.points().stream()
            .collect(
                Collectors.partitioningBy(
                    at -> at.waiters().stream().anyMatch(root.members()::contains)));
    WaitPoint theirs =
        own.get(false).stream().max(Comparator.comparingInt(at -> at.waits().size())).orElse(main);
    return "%s alone went into %s, out of the others' order; %s for %s in %s"
        .formatted(
            Words.ranks(named),
            Words.at(own.get(true).get(0)),
            Words.ranks(Words.numbers(theirs.waiters())) + " " + haveWaited(theirs.waiters()),
            named.size() == 1 ? "it" : "them",
            Words.at(theirs));
  }

  private String crossedOrder() {
    return "%s called %s in another order than %s partners, and neither has ended in %s"
        .formatted(
            Words.ranks(named),
            root.points().stream().limit(2).map(Words::at).collect(Collectors.joining(" and ")),
            named.size() == 1 ? "its" : "their",
            duration);
  }

  private String link() {
    List<String> links = Evidence.brokenLinks(root);
    return links.size() == 1 ? "; the link " + links.get(0) + " is stuck" : "";
  }

  private String someInside() {
    String unseen =
        root.suspects().isEmpty()
            ? "some ranks cannot be seen"
            : "the GPU cannot be seen for " + suspects();
    return "%s, so the fault is there or in the network; %s%s".formatted(unseen, waiting(), link());
  }

  private String placeUnknown() {
    GpuProgress at = main.side(main.waiters().get(0)).map(Participant::unplaced).orElse(null);
    return "the GPUs of %s have stood still for %s in %s, where a stalled GPU cannot be told from a stalled network"
        .formatted(
            Words.ranksAndHosts(Words.places(root.members())),
            duration,
            at != null && at.is(GpuProgress.GRAPH) ? "a CUDA graph" : "work that has no marks");
  }

  private String departure() {
    Departure gone = graph.cause(first);
    String who = Words.ranks(named);
    if (gone != null && gone.onGpu()) {
      String then = root.kind() == FindingKind.DEAD_RANK ? " and ended" : "";
      return who + " got " + GpuWords.error(first.gpuError().orElseThrow()) + then;
    }
    if (root.kind() == FindingKind.FAILED_CALL) {
      return who + " got " + Evidence.failure(first.state().host().failure().orElseThrow());
    }
    if (gone != null && gone.how() == Departure.How.SILENT) {
      List<String> hosts =
          root.members().stream().map(any -> any.node().host()).distinct().toList();
      String which = hosts.size() == 1 ? "node " + hosts.get(0) : Text.count(hosts.size(), "node");
      return which + " fell silent, with " + who;
    }
    if (root.kind() == FindingKind.DEAD_RANK || gone != null && first.exitedCleanly()) {
      String how = Evidence.ended(first.state().end().orElseThrow());
      return who + " " + (named.size() > 1 ? how.replace("was ", "were ") : how);
    }
    boolean aborted = gone != null && gone.how() == Departure.How.ABORTED;
    return who + (aborted ? " aborted" : " destroyed") + " the communicator";
  }

  /** One way round a deadlock, in order. */
  List<WaitPoint> cycle() {
    List<WaitPoint> path = new ArrayList<>();
    Set<WaitPoint> seen = new HashSet<>();
    JobRank member = first;
    while (true) {
      WaitPoint point =
          graph.waits(member).stream()
              .map(Wait::point)
              .filter(root.points()::contains)
              .findFirst()
              .orElseThrow();
      if (!seen.add(point)) {
        return path.subList(path.indexOf(point), path.size());
      }
      path.add(point);
      member = point.missing().stream().filter(root.members()::contains).findFirst().orElseThrow();
    }
  }

  private String chain() {
    List<WaitPoint> cycle = cycle();
    String more = cycle.size() > MAX_HOPS ? "; and " + (cycle.size() - MAX_HOPS) + " more" : "";
    return cycle.stream()
        .limit(MAX_HOPS)
        .map(at -> inCycle(at.waiters()) + " in " + Words.at(at) + " for " + inCycle(at.missing()))
        .collect(Collectors.joining("; ", "", more));
  }

  private String inCycle(List<JobRank> members) {
    return Words.ranks(Words.numbers(members.stream().filter(root.members()::contains).toList()));
  }
}
