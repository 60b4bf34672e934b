package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.hang.Mismatch;
import io.megatrace.diagnose.hang.MismatchFault;
import io.megatrace.diagnose.hang.WaitGraph;
import io.megatrace.diagnose.hang.WaitNode;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import io.megatrace.state.Divergence;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/** Puts a mismatch into words. */
public final class MismatchWording {

  private final WaitGraph graph;
  private final MismatchFault fault;
  private final Mismatch mismatch;
  private final List<CallSequence> states;
  private final Participant sample;
  private final Divergence where;

  private MismatchWording(MismatchFault fault, WaitGraph graph) {
    this.graph = graph;
    this.fault = fault;
    mismatch = fault.mismatch();
    states = fault.calls();
    where = mismatch.where();
    sample = mismatch.camps().get(0).get(0);
  }

  static Finding of(MismatchFault fault, WaitGraph graph) {
    return new MismatchWording(fault, graph).finding();
  }

  private Finding finding() {
    List<JobRank> culprits = mismatch.members();
    Set<WaitNode> stuck = fault.stuck();
    long stalled = fault.stalled();
    Set<JobRank> waiting = new LinkedHashSet<>(WaitGraph.ranks(stuck));
    waiting.removeAll(new HashSet<>(culprits));
    List<String> evidence = new ArrayList<>();
    for (int camp = 0; camp < states.size(); camp++) {
      int index = camp;
      arguments(camp)
          .ifPresent(
              call ->
                  evidence.add(ranks(index) + hosts(index) + " called " + describe(call, true)));
    }
    if (!where.exact()) {
      evidence.add("only hashes of calls that old are kept here, so the call itself is not known");
    }
    evidence.add(
        stuck.isEmpty()
            ? "no rank is seen to hang, so the data may be silently wrong"
            : "the job has been stuck for " + Text.duration(stalled) + " since");
    return new Finding(
        FindingKind.MISMATCH,
        Words.numbers(culprits),
        Words.numbers(waiting),
        Words.sentence(summary()),
        Words.places(culprits),
        sample.comm().id(),
        call(),
        fault.time(),
        stalled,
        0,
        !stuck.isEmpty(),
        HangWording.hops(graph, List.of(), stuck),
        evidence.stream().map(Words::sentence).toList(),
        advice(),
        mismatch.rule(),
        List.of());
  }

  private Optional<Arguments> arguments(int camp) {
    return where.exact() ? states.get(camp).arguments(where.from()) : Optional.empty();
  }

  private Arguments.Difference difference() {
    return arguments(0).flatMap(usual -> arguments(1).map(usual::compare)).orElse(null);
  }

  private String call() {
    if (where.exact() && !mismatch.sequence().collective()) {
      return Words.message(sample, where.from());
    }
    long from = where.from() + states.get(0).skipped();
    if (where.exact()) {
      return arguments(0)
              .filter(call -> mismatch.majority() || difference() != Arguments.Difference.OPERATION)
              .map(call -> call.kind().label())
              .orElse("collective")
          + " #"
          + from;
    }
    return mismatch.sequence().collective()
        ? "one of collectives #" + from + " to #" + (from + where.to() - where.from() - 1)
        : "one of the "
            + (where.to() - where.from())
            + " messages that end with "
            + Words.message(sample, where.to() - 1);
  }

  private String summary() {
    Arguments.Difference difference = difference();
    String who =
        Words.ranks(
            Words.numbers(mismatch.members()),
            "differs",
            mismatch.majority() ? "differ" : "disagree");
    if (difference == null) {
      return who + (mismatch.majority() ? " from the others" : "") + " in " + call();
    }
    boolean tuning = difference == Arguments.Difference.ALGORITHM;
    List<String> sides = new ArrayList<>();
    for (int turn = 0; turn < states.size(); turn++) {
      int camp = mismatch.majority() ? (turn + 1) % states.size() : turn;
      arguments(camp)
          .ifPresent(
              call ->
                  sides.add(
                      ranks(camp)
                          + (tuning
                              ? hosts(camp) + " ran " + call.algorithm()
                              : " called " + describe(call, false))));
    }
    return who
        + " in the "
        + difference.name().toLowerCase(Locale.ROOT)
        + " of "
        + call()
        + ": "
        + String.join(", ", sides)
        + shift();
  }

  /** Says so if the culprit's later calls are the others', one place early or late. */
  private String shift() {
    if (mismatch.peers() > 0) {
      return "; " + ranks(1) + " disagrees with " + Text.count(mismatch.peers(), "peer");
    }
    if (!mismatch.majority() || mismatch.camps().size() > 2) {
      return "";
    }
    Participant culprit = mismatch.camps().get(1).get(0);
    int skipped = agreement(states.get(1), states.get(0));
    int extra = agreement(states.get(0), states.get(1));
    long lead = culprit.state().calls() - sample.state().calls();
    if (skipped > 0 && (skipped > extra || skipped == extra && lead <= 0)) {
      return "; "
          + ranks(1)
          + " seems to have skipped "
          + describe(arguments(0).orElseThrow(), false);
    }
    // An extra call and a wrong one look alike until the calls after it differ, or the counts do.
    boolean shifted = lead > 0 || extra > 0 && !inStepAfter();
    return extra > 0 && shifted ? "; that call of " + ranks(1) + " seems to be an extra one" : "";
  }

  /** How many calls of one sequence equal the other's next, or 0 if any does not. */
  private int agreement(CallSequence early, CallSequence late) {
    int equal = 0;
    for (long index = where.from(); equal < MismatchFault.CONTEXT - 1; index++) {
      Optional<Arguments> a = early.arguments(index);
      Optional<Arguments> b = late.arguments(index + 1);
      if (a.isEmpty() || b.isEmpty()) {
        break;
      }
      if (a.get().compare(b.get()) != null) {
        return 0;
      }
      equal++;
    }
    return equal;
  }

  private boolean inStepAfter() {
    for (long index = where.to(); index < where.from() + MismatchFault.CONTEXT; index++) {
      Optional<Arguments> other = states.get(1).arguments(index);
      if (states.get(0).arguments(index).flatMap(own -> other.map(own::compare)).isPresent()) {
        return false;
      }
    }
    return true;
  }

  private static String describe(Arguments call, boolean withAlgorithm) {
    String algorithm = withAlgorithm && !call.algorithm().isEmpty() ? ", " + call.algorithm() : "";
    return call.kind().label() + " (" + call.describe() + algorithm + ")";
  }

  private String ranks(int camp) {
    return Words.ranks(
        Words.numbers(
            mismatch.camps().get(camp).stream().map(participant -> participant.member()).toList()));
  }

  private String hosts(int camp) {
    return Words.hosts(
        mismatch.camps().get(camp).stream().map(side -> side.member().info()).toList());
  }

  private String advice() {
    if (difference() == Arguments.Difference.ALGORITHM) {
      return "Compare these hosts' NCCL versions, NCCL_ALGO, NCCL_PROTO, tuner plugins and topology"
          + " files.";
    }
    return "Compare the code that these ranks ran before this call: shapes that depend on the data,"
        + " and branches on the rank. Do not trust results computed after it.";
  }
}
