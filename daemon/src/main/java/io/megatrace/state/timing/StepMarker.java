package io.megatrace.state.timing;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/**
 * A call that may come once in every step. Layers, microbatches, steps, logging and checkpoints all
 * repeat; the step is the cycle in which gradients are reduced. docs/steps.md gives the rules.
 *
 * @param inBursts whether only the first call of each burst counts
 */
record StepMarker(Cadence cadence, boolean inBursts) {
  /** Periods within this factor are the same cycle. */
  private static final double SAME_CYCLE = 1.4;

  /** A step's cycle covers at least this share of the time that any does. */
  private static final double LEAST_COVERED = 0.25;

  /** Within a cycle, a marker with less than this share of another's even intervals has gaps. */
  private static final double AS_LASTING = 0.7;

  /** A reduction this many times smaller than another is not of gradients. */
  private static final int MINOR = 64;

  /** Among the markers of one cycle, a call of one size is surer than a pattern in time. */
  private static final Comparator<StepMarker> SUREST =
      Comparator.comparing((StepMarker marker) -> !marker.inBursts)
          .thenComparingLong(marker -> marker.cadence.elements);

  /**
   * The best marker of a rank's steps, if its calls repeat at all.
   *
   * @param current stays unless another cycle is better; may be null
   */
  static Optional<StepMarker> choose(List<Traffic> traffic, StepMarker current) {
    List<StepMarker> steady = new ArrayList<>();
    for (Traffic one : traffic) {
      for (Cadence cadence : one.cadences) {
        StepMarker each = new StepMarker(cadence, false);
        boolean inBursts = !each.plausible() && cadence.bursts.steady();
        if (inBursts || cadence.calls.steady()) {
          steady.add(inBursts ? new StepMarker(cadence, true) : each);
        }
      }
    }
    if (steady.isEmpty()) {
      return Optional.empty();
    }
    List<StepMarker> lasting = having(steady, LEAST_COVERED, Beat::covered);
    List<StepMarker> plausible = only(lasting, StepMarker::plausible);
    List<StepMarker> gradients = ofGradients(plausible);
    List<StepMarker> cycle =
        !gradients.isEmpty()
            ? longest(gradients)
            : plausible.isEmpty() ? longest(lasting) : shortest(plausible);
    List<StepMarker> best = having(cycle, AS_LASTING, Beat::even);
    StepMarker surest = best.stream().max(SUREST).orElseThrow();
    boolean stays =
        current != null && best.contains(current) && current.inBursts == surest.inBursts;
    return Optional.of(stays ? current : surest);
  }

  Beat beat() {
    return inBursts ? cadence.bursts : cadence.calls;
  }

  /** How many steps it has marked, with those that came before its first call. */
  long count() {
    return beat().count + beat().roundsMissed(cadence.elements);
  }

  /** Single messages are a pipeline's microbatches, and calls in quick succession are layers. */
  private boolean plausible() {
    return beat().steady()
        && beat().period() >= Timing.GAP / Timing.MICRO
        && (inBursts || !cadence.traffic.kind().pointToPoint());
  }

  private long size() {
    return cadence.elements == Cadence.ANY_SIZE ? cadence.traffic.largest() : cadence.elements;
  }

  /**
   * Of each communicator, the rarest large reduction. Bursts stand in only if no single call is
   * steady, and then the most frequent do, as evaluations and checkpoints make bursts too.
   */
  private static List<StepMarker> ofGradients(List<StepMarker> markers) {
    List<StepMarker> reductions =
        only(markers, marker -> marker.cadence.traffic.reducesTensors(marker.size()));
    long largest = reductions.stream().mapToLong(StepMarker::size).max().orElse(0);
    Map<Long, List<StepMarker>> byComm = new LinkedHashMap<>();
    for (StepMarker marker : only(reductions, marker -> marker.size() >= largest / MINOR)) {
      byComm.computeIfAbsent(marker.cadence.traffic.comm(), id -> new ArrayList<>()).add(marker);
    }
    List<StepMarker> found = new ArrayList<>();
    for (List<StepMarker> own : byComm.values()) {
      List<StepMarker> single = only(own, marker -> !marker.inBursts);
      found.addAll(single.isEmpty() ? shortest(own) : longest(single));
    }
    return found;
  }

  /** Those that have at least this share of the most that any has. */
  private static List<StepMarker> having(
      List<StepMarker> markers, double share, ToLongFunction<Beat> amount) {
    long most = markers.stream().map(StepMarker::beat).mapToLong(amount).max().orElse(0);
    return only(markers, marker -> amount.applyAsLong(marker.beat()) >= share * most);
  }

  private static List<StepMarker> longest(List<StepMarker> markers) {
    return having(markers, 1 / SAME_CYCLE, Beat::period);
  }

  private static List<StepMarker> shortest(List<StepMarker> markers) {
    long period = markers.stream().mapToLong(marker -> marker.beat().period()).min().orElse(0);
    return only(markers, marker -> marker.beat().period() <= period * SAME_CYCLE);
  }

  private static List<StepMarker> only(List<StepMarker> markers, Predicate<StepMarker> wanted) {
    return markers.stream().filter(wanted).toList();
  }
}
