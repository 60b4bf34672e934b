package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Joins the ends of the graph of waits that are one fault, so that each gets one finding. */
public final class Faults {
  /** More faults of one kind at once than this have a common cause. */
  private static final int MAX_OF_A_KIND = 8;

  private record Place(Kind kind, boolean accuses, boolean unsure, Object where) {}

  private Faults() {}

  /** The faults, the earliest first. */
  static List<RootCause> of(List<RootCause> roots) {
    List<RootCause> unsure = new ArrayList<>();
    Map<Kind, List<RootCause>> byKind = new EnumMap<>(Kind.class);
    for (RootCause root : joinByPlace(roots)) {
      if (root.unsure) {
        unsure.add(root);
      } else {
        byKind.computeIfAbsent(root.kind, kind -> new ArrayList<>()).add(root);
      }
    }
    List<RootCause> faults = new ArrayList<>();
    byKind
        .values()
        .forEach(
            alike -> faults.addAll(alike.size() > MAX_OF_A_KIND ? List.of(joinAll(alike)) : alike));
    return withUnsure(earliestFirst(faults), earliestFirst(unsure));
  }

  private static List<RootCause> joinByPlace(List<RootCause> roots) {
    List<RootCause> joined = new ArrayList<>();
    Map<Place, RootCause> places = new HashMap<>();
    for (RootCause root : roots) {
      List<Place> own = new ArrayList<>();
      root.points.stream()
          .filter(point -> point.type != WaitPoint.Type.BEHIND)
          .forEach(point -> own.add(place(root, point.sequence == null ? point : point.sequence)));
      if (root.kind == Kind.NETWORK_STALL) {
        root.members.forEach(member -> own.add(place(root, member)));
      }
      RootCause host =
          own.stream().map(places::get).filter(other -> other != null).findFirst().orElse(root);
      if (host == root) {
        joined.add(root);
      } else {
        host.merge(root);
      }
      own.forEach(place -> places.putIfAbsent(place, host));
    }
    return joined;
  }

  private static Place place(RootCause root, Object where) {
    return new Place(root.kind, root.accuses, root.unsure, where);
  }

  private static RootCause joinAll(List<RootCause> roots) {
    roots.subList(1, roots.size()).forEach(roots.get(0)::merge);
    return roots.get(0);
  }

  private static List<RootCause> earliestFirst(List<RootCause> roots) {
    Map<RootCause, Long> since = new HashMap<>();
    roots.forEach(root -> since.put(root, root.since()));
    return roots.stream().sorted(Comparator.comparingLong(since::get)).toList();
  }

  /** A rank that may be waiting unseen is taken for a victim if anything else is wrong. */
  private static List<RootCause> withUnsure(List<RootCause> sure, List<RootCause> unsure) {
    if (unsure.isEmpty()) {
      return sure;
    }
    RootCause first =
        sure.isEmpty()
            ? unsure.stream().filter(root -> root.accuses).findFirst().orElse(unsure.get(0))
            : sure.get(0);
    for (RootCause root : unsure) {
      // Stalled GPUs that share unseen work cannot be told from the ones that wait for them.
      boolean rival =
          sure.isEmpty()
              && root.kind == first.kind
              && root.accuses == first.accuses
              && (first.kind == Kind.GPU_STALL || !first.accuses);
      if (root != first && rival) {
        first.merge(root);
      } else if (root != first) {
        first.absorb(root);
      }
    }
    if (sure.isEmpty() && first.kind == Kind.GPU_STALL && first.members.size() > 1) {
      first.accuses = false;
    }
    return sure.isEmpty() ? List.of(first) : sure;
  }
}
