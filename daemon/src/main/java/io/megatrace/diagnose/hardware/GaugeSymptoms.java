package io.megatrace.diagnose.hardware;

import io.megatrace.diagnose.hardware.Symptom.Remedy;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.evidence.HardwareState;
import io.megatrace.evidence.HardwareState.Gauge;
import io.megatrace.text.Text;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Judges one value of a GPU or a port, against its first reading and against the other ranks'. */
final class GaugeSymptoms {

  private static final Pattern NUMBER = Pattern.compile("\\d+(\\.\\d+)?");
  private static final String ACTIVE = "ACTIVE";

  private final Gauge gauge;
  private final List<HardwareState> others;
  private final long faultBegan;

  private GaugeSymptoms(Gauge gauge, List<HardwareState> others, long faultBegan) {
    this.gauge = gauge;
    this.others = others;
    this.faultBegan = faultBegan;
  }

  static List<Symptom> of(HardwareState state, List<HardwareState> others, long faultBegan) {
    return state.gauges().stream()
        .flatMap(gauge -> new GaugeSymptoms(gauge, others, faultBegan).judge().stream())
        .toList();
  }

  private Optional<Symptom> judge() {
    String last = gauge.last();
    return switch (gauge.measure()) {
      case UNKNOWN -> Optional.empty();
      case GPU_RESPONSE -> drainIf(!last.equals(HardwareState.ANSWERS), last);
      case RECOVERY_ACTION -> drainIf(!last.equals("None"), "needs this, by its driver: " + last);
      case REMAP_FAILED -> drainIf(last.equals("Yes"), "could not replace a bad row of memory");
      case REMAP_PENDING ->
          drainIf(
              last.equals("Yes") && !gauge.first().equals("Yes"),
              "needs a reset to replace a bad row of memory");
      case UNCORRECTED_ECC -> grew("uncorrectable memory error", Remedy.DRAIN);
      case ROWS_REMAPPED -> grew("remapped memory row", Remedy.DRAIN);
      case LINK_DOWNED -> grew("link outage", Remedy.DRAIN);
      // Healthy fabrics count some of these, so alone they are no reason to take a host out.
      case PCIE_REPLAYS -> grew("PCIe replay", Remedy.NONE);
      case NVLINK_ERRORS -> grew("NVLink error", Remedy.NONE);
      case LINK_RECOVERIES -> grew("link retraining", Remedy.NONE);
      case SYMBOL_ERRORS -> grew("symbol error", Remedy.NONE);
      case RECEIVE_ERRORS -> grew("damaged packet", Remedy.NONE);
      case SEND_DISCARDS -> grew("discarded packet", Remedy.NONE);
      case ACK_TIMEOUTS -> grew("acknowledgement timeout", Remedy.NONE);
      case SEQUENCE_ERRORS -> grew("out-of-sequence packet", Remedy.NONE);
      case PCIE_WIDTH -> lower("has a PCIe width of");
      case NVLINKS_ACTIVE -> lower("has active NVLinks:");
      case PORT_RATE -> lower("runs at");
      case PORT_STATE -> lower("is");
    };
  }

  private Optional<Symptom> drainIf(boolean bad, String text) {
    return bad ? symptom(text, Remedy.DRAIN) : Optional.empty();
  }

  private Optional<Symptom> grew(String noun, Remedy remedy) {
    long more = (long) (level(gauge.last()) - level(gauge.first()));
    if (more <= 0) {
      return Optional.empty();
    }
    String text = "counted " + Text.count(more, noun) + " during the job";
    return gauge.changedBy() < faultBegan - Criteria.OUTLIVED_COUNT
        ? symptom(text, remedy).map(old -> Symptom.outlived(old.text()))
        : symptom(text, remedy);
  }

  /** Hosts may differ by design, so only a drop during the job is a reason to drain one. */
  private Optional<Symptom> lower(String verb) {
    String now = verb + " " + gauge.last();
    if (level(gauge.last()) < level(gauge.first())) {
      return symptom(now + ", against " + gauge.first() + " at the start", Remedy.DRAIN);
    }
    return usual()
        .filter(usual -> level(gauge.last()) < level(usual))
        .flatMap(usual -> symptom(now + ", against " + usual + " elsewhere", Remedy.NONE));
  }

  /** The value that more than half of the others have. */
  private Optional<String> usual() {
    List<String> values =
        others.stream().flatMap(each -> each.counterpart(gauge).stream()).map(Gauge::last).toList();
    return values.stream()
        .collect(Collectors.groupingBy(Function.identity(), Collectors.counting()))
        .entrySet()
        .stream()
        .filter(count -> count.getValue() * 2 > values.size())
        .map(count -> count.getKey())
        .findFirst();
  }

  private Optional<Symptom> symptom(String text, Remedy remedy) {
    String subject = gauge.part().isEmpty() ? "the GPU " : "port " + gauge.part() + " ";
    return Optional.of(new Symptom(subject + text, remedy));
  }

  /** The number that a value begins with, as in {@code 16x}. Of a port's states, one counts. */
  private static double level(String value) {
    Matcher number = NUMBER.matcher(value);
    return number.lookingAt() ? Double.parseDouble(number.group()) : value.equals(ACTIVE) ? 1 : 0;
  }
}
