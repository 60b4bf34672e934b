package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.GpuLog;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Measures delays on the GPU, against the ranks that do the same work. It needs no clocks.
 *
 * <p>A GPU waits for its peers inside NCCL's launches, and a collective ends on all at once. So a
 * rank is late by as much as the others spent longer inside than it did. That is its own doing
 * unless it spent longer than they did inside other launches.
 */
final class GpuDelays {
  /** Hears how a rank compared in one stretch. */
  interface Listener {
    /**
     * Called for every rank that was seen throughout the stretch.
     *
     * @param lateness how much longer a punctual rank waited than this one
     * @param own the part of that which is its own doing, or null if that is within the noise
     */
    void compared(GpuStretch stretch, long lateness, Delay own);
  }

  private final List<Participant> cohort;
  private final long step;
  private final Listener listener;

  /** For the late ranks of the last stretch, the share of their lateness that was their own. */
  private Map<Participant, Double> ownShares = Map.of();

  private GpuDelays(List<Participant> cohort, long step, Listener listener) {
    this.cohort = cohort;
    this.step = step;
    this.listener = listener;
  }

  /** Compares a cohort's ranks, stretch by stretch. */
  static void compare(List<Participant> cohort, long step, Listener listener) {
    Participant anchor =
        Collections.max(
            cohort, Comparator.comparingInt(participant -> participant.times().launches().size()));
    List<Long> bounds = GpuStretch.bounds(anchor, step);
    GpuDelays delays = new GpuDelays(cohort, step, listener);
    for (int i = 1; i < bounds.size(); i++) {
      Cancellation.check();
      delays.compare(bounds.get(i - 1), bounds.get(i));
    }
  }

  private void compare(long first, long last) {
    List<GpuStretch> all = new ArrayList<>(cohort.size());
    for (Participant participant : cohort) {
      GpuStretch stretch = GpuStretch.between(participant, first, last);
      if (stretch != null) {
        all.add(stretch);
      }
    }
    if (2 * all.size() <= cohort.size()) {
      return;
    }
    GpuStretch punctual = lastOnTime(all);
    Map<Participant, Double> shares = new HashMap<>();
    for (GpuStretch stretch : all) {
      long lateness = Math.max(0, punctual.nanos(GpuLog.INSIDE) - stretch.nanos(GpuLog.INSIDE));
      listener.compared(
          stretch, lateness, lateness == 0 ? null : own(stretch, punctual, lateness, shares));
    }
    ownShares = shares;
  }

  /** The late are those behind the first clear gap after the majority. */
  private static GpuStretch lastOnTime(List<GpuStretch> all) {
    long[] inside =
        all.stream().mapToLong(stretch -> stretch.nanos(GpuLog.INSIDE)).sorted().toArray();
    long noise = all.get(0).noise();
    int place = inside.length / 2;
    while (place > 0 && inside[place] - inside[place - 1] < noise) {
      place--;
    }
    long least = inside[place];
    return all.stream()
        .filter(stretch -> stretch.nanos(GpuLog.INSIDE) == least)
        .findFirst()
        .orElseThrow();
  }

  private Delay own(
      GpuStretch late, GpuStretch punctual, long lateness, Map<Participant, Double> shares) {
    // Launches that run beside computation can all wait for one delay, so each wave counts once.
    long transfers = late.nanos(GpuLog.PEAKS) / late.waves() * punctual.waves();
    long sure = Math.max(0, Math.min(lateness, punctual.nanos(GpuLog.PEAKS) - transfers));
    long waited =
        Math.max(0, late.nanos(GpuLog.ELSEWHERE) - punctual.nanos(GpuLog.ELSEWHERE))
            + late.nanos(GpuLog.UNSEEN);
    double share = Math.max(0, 1 - Criteria.EXCUSE * waited / Math.max(sure, late.noise()));
    shares.put(late.participant(), share);
    // The rest of a wave may have been set back in the stretch before.
    double restShare = Math.min(share, ownShares.getOrDefault(late.participant(), 1.0));
    long nanos = (long) (share * sure + restShare * (lateness - sure));
    long starved = late.nanos(GpuLog.STARVED) - punctual.nanos(GpuLog.STARVED);
    return nanos < late.noise() ? null : late.delay(nanos, (long) (share * sure), starved, step);
  }
}
