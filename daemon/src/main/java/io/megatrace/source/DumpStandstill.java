package io.megatrace.source;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Kind;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.why.CommunicatorNames;
import io.megatrace.event.RankInfo;
import io.megatrace.state.CommState;
import io.megatrace.state.NodeState;
import io.megatrace.text.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Judges dumps with unfinished work. A rank that crashed, or that is stuck too badly to answer,
 * writes no dump, so the job is first judged as if such ranks had stopped. If every wait then ends
 * at them, they are the likely cause. Otherwise their files are merely missing.
 *
 * @param suspects the ranks whose newest calls are not known, as they would be had they stopped
 * @param idle the other ranks with nothing unfinished, for any of which a suspect may be waiting
 */
record DumpStandstill(List<NodeState> suspects, List<RankInfo> idle) implements Standstill {
  private static final int MOST_RANGES = 8;

  @Override
  public Verdict judge(
      List<NodeState> nodes, Function<List<NodeState>, Verdict> atOnce, Duration stallAfter) {
    Verdict plain = atOnce.apply(nodes);
    if (suspects.isEmpty()) {
      return plain;
    }
    Set<Integer> unknown = new TreeSet<>(suspects.stream().map(DumpStandstill::rank).toList());
    Stream<NodeState> known = nodes.stream().filter(node -> !unknown.contains(rank(node)));
    List<Finding> hangs =
        atOnce.apply(Stream.concat(known, suspects.stream()).toList()).findings().stream()
            .filter(Finding::hang)
            .toList();
    List<Integer> named =
        hangs.stream().flatMap(hang -> hang.culprits().stream()).sorted().distinct().toList();
    if (named.isEmpty() || !unknown.containsAll(named)) {
      return plain;
    }
    List<Finding> findings = new ArrayList<>(List.of(doubted(hangs, named)));
    plain.findings().stream().filter(finding -> !finding.hang()).forEach(findings::add);
    return new Verdict(findings, plain.notes());
  }

  private Finding doubted(List<Finding> hangs, List<Integer> named) {
    Finding first = hangs.stream().filter(h -> !h.culprits().isEmpty()).findFirst().orElseThrow();
    boolean alone = named.size() == 1 && idle.isEmpty();
    String who = Text.ranks(named, MOST_RANGES);
    String others =
        idle.isEmpty()
            ? ""
            : ", or else "
                + Text.ranks(idle.stream().map(RankInfo::rank).toList(), MOST_RANGES)
                + ", with nothing unfinished";
    List<Integer> waiting =
        hangs.stream().flatMap(hang -> hang.waiting().stream()).sorted().distinct().toList();
    List<RankInfo> candidates =
        Stream.concat(
                suspects.stream()
                    .map(DumpStandstill::info)
                    .filter(info -> named.contains(info.rank())),
                idle.stream())
            .toList();
    return new Finding(
        Kind.MISSING_CALL,
        alone ? named : List.of(),
        waiting,
        "The likely cause is %s%s, whose dump is missing or incomplete%s; %s waited, first in %s."
            .formatted(
                named.size() == 1 ? "" : "among ",
                who,
                others,
                Text.ranks(waiting, MOST_RANGES),
                first.call()),
        List.of(),
        first.comm(),
        first.call(),
        first.since(),
        first.durationNanos(),
        0,
        true,
        hangs.stream().flatMap(hang -> hang.waits().stream()).toList(),
        evidence(who, first.comm()),
        "Look for the dump on its host. If there is none, read the end of its output, and the"
            + " host's dmesg for the out-of-memory killer, Xid errors or a reboot.",
        "no-dump",
        alone ? List.of() : candidates,
        first.stacks());
  }

  private List<String> evidence(String who, long comm) {
    List<String> evidence = new ArrayList<>();
    evidence.add("Every wait in the other dumps leads to " + who + ".");
    evidence.add(
        "This is not proven. A rank that crashed or is stuck often writes no dump, but its file"
            + " may also not have been collected.");
    Stream<CommState> comms =
        suspects.stream().flatMap(alone -> alone.ranks().get(0).state().comms().stream());
    CommunicatorNames.sentence(comm, comms).ifPresent(evidence::add);
    return evidence;
  }

  private static int rank(NodeState alone) {
    return info(alone).rank();
  }

  private static RankInfo info(NodeState alone) {
    return alone.ranks().get(0).state().info();
  }
}
