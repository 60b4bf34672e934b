package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Kind;
import io.megatrace.diagnose.hang.Departure;
import io.megatrace.diagnose.hang.RootCause;
import io.megatrace.diagnose.hang.Wait;
import io.megatrace.diagnose.hang.WaitGraph;
import io.megatrace.diagnose.hang.WaitNode;
import io.megatrace.diagnose.hang.WaitPoint;
import io.megatrace.diagnose.hang.WaitPoint.Type;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.event.Return;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Puts a hang into words. */
public final class HangWording {
  private static final int MAX_DESCRIBED = 3;
  private static final int MAX_HOPS_IN_SUMMARY = 4;

  private final WaitGraph graph;
  private final RootCause root;
  private final WaitPoint main;
  private final JobRank first;
  private final Set<WaitNode> upstream;
  private final List<Integer> named;
  private final List<Integer> culprits;
  private final List<JobRank> waiters = new ArrayList<>();
  private final List<String> evidence = new ArrayList<>();
  private final long duration;

  private HangWording(RootCause root, WaitGraph graph) {
    this.graph = graph;
    this.root = root;
    main = root.main();
    first = root.members().stream().min((a, b) -> Integer.compare(a.rank(), b.rank())).orElse(null);
    upstream = root.upstream();
    Set<Integer> ranks = new TreeSet<>(root.unlogged());
    ranks.addAll(Words.numbers(root.members()));
    named = List.copyOf(ranks);
    culprits = root.accuses() ? named : List.of();
    for (JobRank member : WaitGraph.ranks(upstream)) {
      if (graph.cause(member) == null && !(root.accuses() && ranks.contains(member.rank()))) {
        waiters.add(member);
      }
    }
    duration = root.waits().stream().mapToLong(Wait::age).max().orElse(0);
  }

  static Finding of(RootCause root, WaitGraph graph) {
    return new HangWording(root, graph).finding();
  }

  private Finding finding() {
    String summary = summary();
    if (root.kind() != Kind.NETWORK_STALL || root.unsure()) {
      root.members().stream()
          .limit(MAX_DESCRIBED)
          .forEach(member -> evidence.addAll(Evidence.about(member, graph)));
    }
    addReactions();
    if (root.accuses() && first != null) {
      summary += Evidence.annotation(first).map(where -> "; " + where).orElse("");
    }
    return new Finding(
        root.kind(),
        culprits,
        Words.numbers(waiters),
        Words.sentence(summary),
        root.accuses() ? Words.places(root.members()) : List.of(),
        main == null ? 0 : main.comm(),
        main == null ? "" : Words.call(main),
        root.points().isEmpty() ? first.aligned(first.until()) : root.since(),
        duration,
        0,
        true,
        hops(graph, root.kind() == Kind.DEADLOCK ? cycle() : List.of(), upstream),
        evidence.stream().map(Words::sentence).toList(),
        advice());
  }

  /** Who waits for whom: the given wait points first, and then all others that lead here. */
  static List<Finding.Hop> hops(WaitGraph graph, List<WaitPoint> leading, Set<WaitNode> upstream) {
    Set<WaitNode> nodes = new LinkedHashSet<>(leading);
    nodes.addAll(upstream);
    List<Finding.Hop> hops = new ArrayList<>();
    for (WaitNode node : nodes) {
      if (node instanceof WaitPoint point && !point.waits().isEmpty()) {
        Set<Integer> on = new TreeSet<>(point.unlogged());
        on.addAll(Words.numbers(point.quitters()));
        point.missing().stream()
            .filter(member -> point.type() != Type.TRANSFER || graph.cause(member) != null)
            .forEach(member -> on.add(member.rank()));
        // A rank that is seen waiting needs no guess beside it.
        List<Integer> ranks =
            Words.numbers(
                point.waiters().stream()
                    .filter(
                        member ->
                            point.type() != Type.BEHIND
                                || graph.waits(member).get(0).point() == point)
                    .toList());
        if (!ranks.isEmpty()) {
          hops.add(new Finding.Hop(ranks, List.copyOf(on), point.comm(), Words.call(point)));
        }
      }
    }
    return hops;
  }

  private String summary() {
    return switch (root.kind()) {
      case MISSING_CALL -> missingCall();
      case GPU_STALL -> gpuStall();
      case NETWORK_STALL -> networkStall();
      case DEADLOCK ->
          Words.ranks(named)
              + " are in a cycle of waits, "
              + Text.duration(duration)
              + " old: "
              + chain(cycle());
      case INIT_STALL -> initStall();
      case DEAD_RANK, EARLY_EXIT, FAILED_CALL -> departure() + "; " + waiting();
      case MISMATCH, SILENT, STRAGGLER, PAUSE, ROTATING_PAUSE, SLOW_LINK -> throw notAHang();
    };
  }

  /** For example {@code ranks 0, 1 have waited for 12 s in AllReduce #3}. */
  private String waiting() {
    if (main == null || Words.call(main).isEmpty()) {
      return Words.ranks(Words.numbers(waiters)) + " failed after that";
    }
    return waited() + " in " + Words.call(main);
  }

  private String waited() {
    List<JobRank> direct = main.waiters();
    boolean over = direct.stream().noneMatch(member -> member.presence() == JobRank.Presence.ALIVE);
    return Words.ranks(
            Words.numbers(direct), over ? "waited" : "has waited", over ? "waited" : "have waited")
        + " "
        + Text.duration(duration);
  }

  private String missingCall() {
    if (named.isEmpty()) {
      return waiting()
          + (main.suspects().isEmpty() ? "" : ", for one of " + Words.ranks(main.suspects()));
    }
    if (!root.accuses()) {
      return waiting()
          + "; "
          + Words.ranks(named, "has", "have")
          + " not made that call, but may be held in an earlier one that cannot be seen to end";
    }
    boolean collective = main.sequence() != null && main.sequence().collective();
    return Words.ranks(named)
        + (collective ? " never called " : " never answered the ")
        + Words.call(main)
        + ", in which "
        + waited();
  }

  private String gpuStall() {
    if (!root.accuses()) {
      return waiting()
          + ", which the GPUs of "
          + Words.ranks(named)
          + " have not begun; NCCL's reports on their earlier work are stale, so the one at fault"
          + " cannot be told";
    }
    evidence.add("the kernel is running on " + Words.ranks(Words.numbers(main.waiters())));
    return Words.ranks(named)
        + " made the call, but "
        + (named.size() == 1 ? "its GPU" : "their GPUs")
        + " never started the kernel; "
        + waiting();
  }

  private String networkStall() {
    if (main.type() == Type.CALL) {
      return Words.ranks(named)
          + " got "
          + Return.name(Return.REMOTE_ERROR)
          + ", though no rank with a log failed first; "
          + waiting();
    }
    if (main.sequence() == null
        || main.sequence().participants().stream()
            .noneMatch(participant -> participant.running() != null)) {
      return "every rank has made the call and none can launch it; " + waiting();
    }
    List<String> links =
        root.points().stream()
            .limit(16)
            .flatMap(point -> Evidence.brokenLinks(point.sequence()).stream())
            .distinct()
            .toList();
    links.stream()
        .limit(MAX_DESCRIBED)
        .forEach(
            link ->
                evidence.add("data was handed to the network " + link + " and has not arrived"));
    String link = links.size() == 1 ? "; the link " + links.get(0) + " is stuck" : "";
    if (!root.unsure()) {
      return "every kernel of "
          + Words.call(main)
          + " started and none has ended in "
          + Text.duration(duration)
          + link;
    }
    evidence.add(
        "the kernels of some of its ranks cannot be seen, so one of those may be the cause");
    return "the kernel of "
        + Words.call(main)
        + " has run for "
        + Text.duration(duration)
        + " on "
        + Words.ranks(Words.numbers(main.waiters()))
        + ", and no rank is seen to be missing"
        + link;
  }

  private String initStall() {
    if (root.points().size() > 1
        && root.members().stream().allMatch(member -> !graph.waits(member).isEmpty())) {
      String who =
          root.points().stream()
              .sorted(
                  (a, b) -> Integer.compare(a.waiters().get(0).rank(), b.waiters().get(0).rank()))
              .limit(MAX_HOPS_IN_SUMMARY)
              .map(
                  point -> Words.ranks(Words.numbers(point.waiters())) + " in " + Words.call(point))
              .collect(Collectors.joining(", "));
      return "ranks have waited "
          + Text.duration(duration)
          + " in different creations, so none can finish: "
          + who;
    }
    if (named.isEmpty()) {
      return main.suspects().isEmpty()
          ? "no rank is seen to be missing, but " + waiting()
          : waiting() + "; those missing are among " + Words.ranks(main.suspects());
    }
    if (main.type() != Type.CREATION && first.inCall()) {
      return Words.ranks(named, "is", "are") + " still creating a communicator; " + waiting();
    }
    String noLog =
        root.unlogged().size() == named.size()
            ? " and left no log"
            : root.unlogged().isEmpty()
                ? ""
                : " (there is no log of " + Words.ranks(root.unlogged()) + ")";
    return Words.ranks(named)
        + (main.type() == Type.CREATION ? " never joined" : " never joined a communicator")
        + noLog
        + "; "
        + waiting();
  }

  private String departure() {
    Departure gone = graph.cause(first);
    if (root.kind() == Kind.FAILED_CALL) {
      return Words.ranks(named)
          + " got "
          + Evidence.failure(first.state().host().failure().orElseThrow());
    }
    if (gone != null && gone.how() == Departure.How.SILENT) {
      List<String> hosts =
          root.members().stream().map(member -> member.node().host()).distinct().toList();
      String which = hosts.size() == 1 ? "node " + hosts.get(0) : Text.count(hosts.size(), "node");
      return which + " fell silent, with " + Words.ranks(named);
    }
    if (root.kind() == Kind.DEAD_RANK || gone != null && first.exitedCleanly()) {
      String how = Evidence.ended(first.state().end().orElseThrow());
      return Words.ranks(named) + " " + (named.size() > 1 ? how.replace("was ", "were ") : how);
    }
    return Words.ranks(named)
        + (gone != null && gone.how() == Departure.How.ABORTED ? " aborted" : " destroyed")
        + " the communicator";
  }

  /** One way round the deadlock, in order. */
  private List<WaitPoint> cycle() {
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

  private String chain(List<WaitPoint> cycle) {
    String hops =
        cycle.stream()
            .limit(MAX_HOPS_IN_SUMMARY)
            .map(
                point ->
                    inCycle(point.waiters())
                        + " in "
                        + Words.at(point)
                        + " for "
                        + inCycle(point.missing()))
            .collect(Collectors.joining("; "));
    return hops
        + (cycle.size() > MAX_HOPS_IN_SUMMARY
            ? "; and " + (cycle.size() - MAX_HOPS_IN_SUMMARY) + " more"
            : "");
  }

  private String inCycle(List<JobRank> members) {
    return Words.ranks(Words.numbers(members.stream().filter(root.members()::contains).toList()));
  }

  private void addReactions() {
    List<Integer> failed =
        Words.numbers(
            waiters.stream()
                .filter(
                    member ->
                        member
                            .state()
                            .host()
                            .failure()
                            .filter(failure -> failure.time() >= member.state().lastSuccess())
                            .isPresent())
                .toList());
    List<Integer> aborted =
        Words.numbers(waiters.stream().filter(member -> member.abortedAt().isPresent()).toList());
    if (!failed.isEmpty()) {
      evidence.add(Words.ranks(failed) + " then got an error from NCCL");
    }
    if (!aborted.isEmpty()) {
      evidence.add(Words.ranks(aborted) + " gave up and aborted");
    }
  }

  private String advice() {
    String stack =
        first == null || first.state().info().pid() <= 0
            ? "Take the stack of the rank's process"
            : "Take its stack (py-spy dump --pid " + first.state().info().pid() + ", or gdb -p)";
    boolean kernels = first != null && first.state().gpu().seen();
    return switch (root.kind()) {
      case MISSING_CALL ->
          !root.accuses()
              ? "Run with MEGATRACE_DETAIL=gpu and the preload, and keep every rank's log, to tell"
                  + " which rank it is."
              : (first.presence() == JobRank.Presence.ALIVE ? stack : "Read its output")
                  + " to see what it does instead: loading data, writing a checkpoint, or a branch"
                  + " that the others did not take."
                  + (kernels
                      ? ""
                      : " If it is in a CUDA synchronize, MEGATRACE_DETAIL=gpu shows why.");
      case GPU_STALL ->
          "Earlier work on that GPU has not ended. Look for a kernel that spins or a stream that"
              + " waits for an event, and for Xid errors in dmesg and nvidia-smi -q.";
      case NETWORK_STALL ->
          "Check the network between these hosts: link state, error counters, firewalls, and"
              + " NCCL_DEBUG=WARN output. MEGATRACE_DETAIL=network names the link.";
      case DEADLOCK ->
          "Make these ranks issue the calls in one order, or put the sends and receives that depend"
              + " on each other into one group.";
      case DEAD_RANK ->
          "Read the end of its output, and its host's dmesg for the out-of-memory killer, Xid"
              + " errors or a reboot.";
      case EARLY_EXIT ->
          "Find why it finished before the others: a shorter share of the data, or an exit or a"
              + " caught exception that only it took.";
      case FAILED_CALL -> "Read its output, with NCCL_DEBUG=WARN, for the reason that NCCL gives.";
      case INIT_STALL ->
          named.isEmpty()
              ? "Check that all ranks pass the same size and can reach each other"
                  + " (NCCL_SOCKET_IFNAME, firewalls), with NCCL_DEBUG=INFO."
              : "Check that every rank started, and that all create the same communicators in the"
                  + " same order.";
      case MISMATCH, SILENT, STRAGGLER, PAUSE, ROTATING_PAUSE, SLOW_LINK -> throw notAHang();
    };
  }

  /** The switches on a kind have no default, so that a new kind cannot be left without words. */
  private IllegalStateException notAHang() {
    return new IllegalStateException(root.kind().label() + " is worded elsewhere");
  }
}
