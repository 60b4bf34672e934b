package io.megatrace.diagnose.hardware;

import io.megatrace.diagnose.hardware.Symptom.Remedy;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.evidence.GpuClocks.ClockStretch;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** Compares a GPU's clock during a fault with the other GPUs' at that time. */
final class ClockSymptoms {

  /** The driver's reasons for a lower clock, and whether each is a fault in itself. */
  private enum Reason {
    SETTING(0x2, "a clock setting", false),
    POWER_CAP(0x4, "its power cap", false),
    HARDWARE(0x8, "a hardware slowdown", true),
    HEAT(0x20 | 0x40, "heat", false),
    POWER_BRAKE(0x80, "the power supply's brake", true);

    final long bits;
    final String words;
    final boolean fault;

    Reason(long bits, String words, boolean fault) {
      this.bits = bits;
      this.words = words;
      this.fault = fault;
    }
  }

  private ClockSymptoms() {}

  static Optional<Symptom> of(ClockStretch own, List<ClockStretch> others) {
    double[] peers = others.stream().mapToDouble(ClockStretch::megahertz).sorted().toArray();
    boolean slow =
        peers.length > 0 && own.megahertz() < Criteria.SLOW_CLOCK_SHARE * peers[peers.length / 2];
    List<String> reasons = new ArrayList<>();
    boolean fault = false;
    for (Reason reason : Reason.values()) {
      if ((own.reasons() & reason.bits) != 0) {
        reasons.add(reason.words);
        fault |= reason.fault;
      }
    }
    if (!slow && !fault) {
      return Optional.empty();
    }
    String text =
        "the GPU ran at "
            + megahertz(own.megahertz())
            + (slow ? ", against " + megahertz(peers[peers.length / 2]) + " elsewhere" : "")
            + (reasons.isEmpty() ? "" : ", held down by " + String.join(" and ", reasons))
            + (own.celsius() == 0 ? "" : ", at up to " + own.celsius() + " degrees");
    // With no reason given, it may simply be another model.
    return Optional.of(new Symptom(text, slow && !reasons.isEmpty() ? Remedy.DRAIN : Remedy.NONE));
  }

  static String megahertz(double clock) {
    return String.format(Locale.ROOT, "%,.0f MHz", clock);
  }
}
