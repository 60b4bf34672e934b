package io.megatrace.source;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.why.CommunicatorNames;
import io.megatrace.event.RankInfo;
import io.megatrace.state.CommState;
import io.megatrace.state.NodeState;
import io.megatrace.text.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Judges dumps with unfinished work. A rank that crashed, or that is stuck too badly to answer,
 * writes no dump, so the job is also judged as if such ranks had stopped. Those that are then
 * waited for are the likely cause, unless a rank with a dump is at fault either way.
 *
 * @param suspects the ranks whose newest calls are not known, as they would be had they stopped
 * @param idle the other ranks with nothing unfinished, for any of which a suspect may be waiting
 * @param waitOnRequest the longest wait, if no timeout or crash made the job write its dumps
 */
record DumpStandstill(
    List<NodeState> suspects, List<RankInfo> idle, Optional<Duration> waitOnRequest)
    implements Standstill {
  private static final int MOST_RANGES = 8;
  private static final String UNEXPLAINED = "calls are unfinished, and the dumps do not show why";

  @Override
  public Verdict judge(
      List<NodeState> nodes, Function<List<NodeState>, Verdict> atOnce, Duration stallAfter) {
    Verdict verdict = asHung(nodes, atOnce);
    return waitOnRequest
        .filter(wait -> wait.compareTo(stallAfter) < 0)
        .map(wait -> tooSoon(verdict, wait))
        .orElse(verdict);
  }

  /** A healthy job has unfinished calls at any moment, and only a mismatch is wrong at once. */
  private static Verdict tooSoon(Verdict asHung, Duration wait) {
    List<Finding> kept = new ArrayList<>();
    List<String> notes = new ArrayList<>();
    for (Finding finding : asHung.findings()) {
      if (finding.hang() && finding.kind() != FindingKind.MISMATCH) {
        notes.add("The dumps came too soon to tell whether this is a fault: " + finding.summary());
      } else {
        kept.add(finding);
      }
    }
    notes.addAll(asHung.notes());
    String doubt =
        "calls had been unfinished for only "
            + Text.duration(wait.toNanos())
            + " when the dumps were taken";
    return new Verdict(kept, notes, kept.stream().anyMatch(Finding::hang) ? "" : doubt);
  }

  private Verdict asHung(List<NodeState> nodes, Function<List<NodeState>, Verdict> atOnce) {
    Verdict plain = atOnce.apply(nodes);
    List<Finding> hangs = suspects.isEmpty() ? List.of() : hangsIfStopped(nodes, atOnce);
    List<Integer> awaited =
        ranksOf(hangs, hang -> hang.waits().stream().flatMap(hop -> hop.on().stream())).stream()
            .filter(Set.copyOf(unknown())::contains)
            .toList();
    List<Integer> named = ranksOf(plain.findings(), DumpStandstill::culpritsOfHang);
    boolean explained =
        idle.stream().map(RankInfo::rank).anyMatch(named::contains)
            || !Collections.disjoint(named, ranksOf(hangs, DumpStandstill::culpritsOfHang));
    if (awaited.isEmpty()) {
      boolean hung = plain.findings().stream().anyMatch(Finding::hang);
      return hung ? plain : new Verdict(plain.findings(), plain.notes(), UNEXPLAINED);
    }
    if (explained) {
      List<String> notes = new ArrayList<>(plain.notes());
      notes.add(
          "The others may also be waiting for "
              + Text.ranks(awaited, MOST_RANGES)
              + ", with no usable dump. A rank that crashed often writes none.");
      return plain.with(plain.findings(), notes);
    }
    List<Finding> findings = new ArrayList<>(List.of(doubted(hangs, awaited)));
    plain.findings().stream().filter(finding -> !finding.hang()).forEach(findings::add);
    return new Verdict(findings, plain.notes());
  }

  private List<Finding> hangsIfStopped(
      List<NodeState> nodes, Function<List<NodeState>, Verdict> atOnce) {
    Set<Integer> unknown = Set.copyOf(unknown());
    Stream<NodeState> known = nodes.stream().filter(node -> !unknown.contains(info(node).rank()));
    return atOnce.apply(Stream.concat(known, suspects.stream()).toList()).findings().stream()
        .filter(Finding::hang)
        .toList();
  }

  private List<Integer> unknown() {
    return suspects.stream().map(node -> info(node).rank()).toList();
  }

  private static Stream<Integer> culpritsOfHang(Finding finding) {
    return finding.hang() ? finding.culprits().stream() : Stream.empty();
  }

  private static List<Integer> ranksOf(
      List<Finding> findings, Function<Finding, Stream<Integer>> ranks) {
    return findings.stream().flatMap(ranks).sorted().distinct().toList();
  }

  private Finding doubted(List<Finding> hangs, List<Integer> named) {
    Finding first = hangs.get(0);
    boolean alone = suspects.size() == 1 && idle.isEmpty();
    String who = Text.ranks(named, MOST_RANGES);
    String others =
        idle.isEmpty()
            ? ""
            : ", or else "
                + Text.ranks(idle.stream().map(RankInfo::rank).toList(), MOST_RANGES)
                + ", with nothing unfinished";
    List<Integer> waiting =
        ranksOf(hangs, hang -> hang.waits().stream().flatMap(hop -> hop.ranks().stream()));
    List<RankInfo> candidates =
        Stream.concat(
                suspects.stream()
                    .map(DumpStandstill::info)
                    .filter(info -> Collections.binarySearch(named, info.rank()) >= 0),
                idle.stream())
            .toList();
    return new Finding(
        FindingKind.MISSING_CALL,
        alone ? named : List.of(),
        waiting,
        "The likely cause is %s%s, with no usable dump%s; %s waited, first in %s."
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
        first.stacks(),
        first.bearings());
  }

  private List<String> evidence(String who, long comm) {
    List<String> evidence = new ArrayList<>();
    evidence.add("Every wait in the other dumps leads to " + who + ".");
    evidence.add(
        "This is not proven. A rank that crashed or is stuck often writes no dump, but its file"
            + " may also not have been collected.");
    if (suspects.size() > 1) {
      evidence.add(
          "Nothing is known of "
              + Text.ranks(unknown(), MOST_RANGES)
              + ", which may wait for one another.");
    }
    Stream<CommState> comms =
        suspects.stream().flatMap(alone -> alone.ranks().get(0).state().comms().stream());
    CommunicatorNames.sentence(comm, comms).ifPresent(evidence::add);
    return evidence;
  }

  private static RankInfo info(NodeState alone) {
    return alone.ranks().get(0).state().info();
  }
}
