package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.job.Criteria;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** Joins the ends of the graph of waits that are one fault, so that each gets one finding. */
final class Faults {

  private record Place(FindingKind kind, Rule.Confidence confidence, Object where) {
    Place(RootCause root, Object where) {
      this(root.kind(), root.rule().confidence(), where);
    }
  }

  private Faults() {}

  /** The faults, the earliest first. */
  static List<RootCause> of(List<RootCause> roots) {
    List<RootCause> unsure = new ArrayList<>();
    Map<Place, List<RootCause>> byKind = new LinkedHashMap<>();
    for (RootCause root : joinByPlace(roots)) {
      if (root.rule().confidence().yields()) {
        unsure.add(root);
      } else {
        byKind.computeIfAbsent(new Place(root, null), kind -> new ArrayList<>()).add(root);
      }
    }
    List<RootCause> sure = new ArrayList<>();
    for (List<RootCause> alike : byKind.values()) {
      sure.addAll(alike.size() > Criteria.MOST_OF_A_KIND ? List.of(RootCause.join(alike)) : alike);
    }
    sure = earliestFirst(sure);
    if (sure.isEmpty()) {
      return unsure.isEmpty() ? sure : List.of(likeliest(earliestFirst(unsure)));
    }
    // A rank that may be waiting unseen is taken for a victim, since something else is wrong.
    sure.set(0, sure.get(0).absorbing(earliestFirst(unsure)));
    return sure;
  }

  private static List<RootCause> joinByPlace(List<RootCause> roots) {
    List<List<RootCause>> faults = new ArrayList<>();
    Map<Place, List<RootCause>> places = new HashMap<>();
    for (RootCause root : roots) {
      List<Place> own = places(root);
      List<RootCause> fault =
          own.stream()
              .map(places::get)
              .filter(Objects::nonNull)
              .findFirst()
              .orElseGet(ArrayList::new);
      if (fault.isEmpty()) {
        faults.add(fault);
      }
      fault.add(root);
      own.forEach(place -> places.putIfAbsent(place, fault));
    }
    return faults.stream().map(RootCause::join).toList();
  }

  private static List<Place> places(RootCause root) {
    List<Place> places = new ArrayList<>();
    for (WaitPoint point : root.points()) {
      if (point.type() != WaitPoint.Type.BEHIND) {
        places.add(new Place(root, point.sequence() == null ? point : point.sequence()));
      }
    }
    if (root.kind() == FindingKind.NETWORK_STALL || root.kind() == FindingKind.EXTRA_CALL) {
      root.members().forEach(member -> places.add(new Place(root, member)));
    }
    return places;
  }

  private static List<RootCause> earliestFirst(List<RootCause> roots) {
    Map<RootCause, Long> since = new IdentityHashMap<>();
    roots.forEach(root -> since.put(root, root.since()));
    List<RootCause> sorted = new ArrayList<>(roots);
    sorted.sort(Comparator.comparingLong(since::get));
    return sorted;
  }

  /** One fault for all that are unsure: the first that accuses, or else the first. */
  private static RootCause likeliest(List<RootCause> unsure) {
    RootCause first = unsure.stream().filter(RootCause::accuses).findFirst().orElse(unsure.get(0));
    // Stalled GPUs that share unseen work cannot be told from the ones that wait for them.
    boolean joins = first.kind() == FindingKind.GPU_STALL || !first.accuses();
    Map<Boolean, List<RootCause>> rivals =
        unsure.stream()
            .collect(
                Collectors.partitioningBy(
                    root -> root == first || joins && root.rule() == first.rule()));
    RootCause fault = RootCause.join(rivals.get(true));
    if (fault.rule() == Rule.GPU_LIKELY_STALLED && fault.members().size() > 1) {
      fault =
          RootCause.of(Rule.GPU_MAY_BE_HELD, fault.members(), fault.points())
              .suspecting(fault.members());
    }
    return fault.absorbing(rivals.get(false));
  }
}
