package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.StackGroup;
import io.megatrace.diagnose.explain.Words;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CodeLine;
import io.megatrace.evidence.Stacks;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Says on which line each side of a finding stands. */
final class StackWitness implements Witness {
  private static final int MAX_PLACES = 3;

  /** In the other kinds, the line on which the host waits is no part of the cause. */
  private static final Set<FindingKind> ABOUT_CODE =
      EnumSet.of(
          FindingKind.MISSING_CALL,
          FindingKind.EXTRA_CALL,
          FindingKind.MISMATCH,
          FindingKind.DEADLOCK,
          FindingKind.INIT_STALL,
          FindingKind.PAUSE,
          FindingKind.SILENT);

  /** Some ranks whose stacks are led by the same line. */
  private record Place(List<Integer> ranks, String words) {}

  @Override
  public void testify(Inquiry inquiry) {
    Map<Integer, Stacks> culprits = stacks(inquiry, inquiry.culprits());
    Map<Integer, Stacks> waiting = stacks(inquiry, inquiry.waiting());
    tellMissing(inquiry, culprits);
    List<StackGroup> blamed = groups(culprits, true);
    List<StackGroup> others = groups(waiting, false);
    List<StackGroup> all = Stream.concat(blamed.stream(), others.stream()).toList();
    inquiry.show(all);
    if (all.isEmpty() || !ABOUT_CODE.contains(inquiry.finding().kind())) {
      return;
    }
    Stacks first = (blamed.isEmpty() ? waiting : culprits).get(all.get(0).ranks().get(0));
    boolean over =
        inquiry.finding().kind() == FindingKind.PAUSE
            || Stream.concat(inquiry.culprits().stream(), inquiry.waiting().stream())
                .noneMatch(member -> member.presence() == JobRank.Presence.ALIVE);
    List<Place> places = places(blamed);
    if (first.origin() == Stacks.Origin.LAST_CALL) {
      inquiry.conclude(sides(places, places(others), "last called from", "last called from"));
    } else if (inquiry.finding().kind() == FindingKind.MISSING_CALL
        && places.size() == 1
        && places.get(0).ranks().equals(inquiry.finding().culprits())) {
      inquiry.lead(missingCall(inquiry.finding(), places.get(0), places(others), first, over));
      describe(inquiry, places.get(0), first);
    } else if (!blamed.isEmpty() || inquiry.culprits().isEmpty()) {
      inquiry.conclude(
          sides(places, places(others), over ? "was in" : "is in", over ? "were in" : "are in"));
    }
  }

  private static String missingCall(
      Finding finding, Place culprits, List<Place> waiters, Stacks stacks, boolean over) {
    List<Integer> ranks = culprits.ranks();
    String time = Text.duration(finding.durationNanos());
    String stands =
        over ? Words.ranks(ranks, "was", "were") : Words.ranks(ranks, "has been", "have been");
    String text =
        stacks.steady()
            ? stands + " in " + culprits.words() + " for " + time
            : stands + " busy for " + time + ", last seen in " + culprits.words();
    if (finding.waiting().isEmpty()) {
      return Words.sentence(text);
    }
    text +=
        "; "
            + Words.ranks(finding.waiting(), over ? "waited" : "waits", over ? "waited" : "wait")
            + (ranks.size() == 1 ? " for it" : " for them");
    if (waiters.isEmpty()) {
      return Words.sentence(text);
    }
    Place most = waiters.get(0);
    String who = most.ranks().equals(finding.waiting()) ? "" : ", " + Words.ranks(most.ranks());
    return Words.sentence(text + who + " in " + most.words());
  }

  private static void describe(Inquiry inquiry, Place culprits, Stacks stacks) {
    if (stacks.inWorker() > 0 && stacks.inWorker() < stacks.main().frames().size()) {
      List<CodeLine> frames = stacks.main().frames();
      CallStack own = new CallStack(frames.subList(stacks.inWorker(), frames.size()));
      inquiry.add(
          "The line is that of a thread or a worker process, for which the rank waits in "
              + own.place()
              + ".");
    }
    if (stacks.steady()) {
      inquiry.advise(
          "Look at "
              + culprits.words()
              + ": find what it waits for, or why the others do not come here.");
    } else {
      inquiry.advise("It was still running. Find why it has work that the others do not.");
    }
  }

  /** For example {@code Rank 3 is in save (io.py:7); ranks 0-2 are in step (train.py:88).} */
  private static String sides(List<Place> culprits, List<Place> others, String one, String many) {
    int fromCulprits = others.isEmpty() ? MAX_PLACES : MAX_PLACES - 1;
    return Words.sentence(
        Stream.concat(culprits.stream().limit(fromCulprits), others.stream())
            .limit(MAX_PLACES)
            .map(place -> Words.ranks(place.ranks(), one, many) + " " + place.words())
            .collect(Collectors.joining("; ")));
  }

  /** Stacks that differ only within a library, or further out, are in one place. */
  private static List<Place> places(List<StackGroup> groups) {
    Map<String, List<Integer>> ranks = new LinkedHashMap<>();
    groups.forEach(
        group ->
            ranks
                .computeIfAbsent(group.stack().place(), p -> new ArrayList<>())
                .addAll(group.ranks()));
    return ranks.entrySet().stream()
        .map(place -> new Place(place.getValue().stream().sorted().toList(), place.getKey()))
        .sorted(Comparator.comparingInt(place -> -place.ranks().size()))
        .toList();
  }

  private static void tellMissing(Inquiry inquiry, Map<Integer, Stacks> culprits) {
    culprits.values().stream()
        .map(Stacks::missing)
        .filter(why -> !why.isEmpty())
        .findFirst()
        .ifPresent(why -> inquiry.add("No stack was taken: " + why + "."));
  }

  private static Map<Integer, Stacks> stacks(Inquiry inquiry, List<JobRank> members) {
    Map<Integer, Stacks> stacks = new LinkedHashMap<>();
    for (JobRank member : members) {
      inquiry.during(member, Stacks.TOPIC).ifPresent(one -> stacks.put(member.rank(), one.value()));
    }
    return stacks;
  }

  private static List<StackGroup> groups(Map<Integer, Stacks> stacks, boolean culprits) {
    Map<Integer, CallStack> known = new LinkedHashMap<>();
    stacks.forEach((rank, own) -> known.put(rank, own.main()));
    known.values().removeIf(CallStack::isEmpty);
    return StackGroup.of(known, culprits);
  }
}
