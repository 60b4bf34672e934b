package io.megatrace.sensor.hardware;

import io.megatrace.evidence.GpuClocks;
import io.megatrace.evidence.GpuClocks.ClockStretch;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Topic;
import io.megatrace.sensor.Occasion;
import io.megatrace.sensor.Sensor;
import io.megatrace.sensor.Subject;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Samples a GPU's clock while its rank works, since a straggler is known to be one only later. */
final class ClockSensor implements Sensor<GpuClocks> {
  /** Every driver knows these names, and one that it did not know would fail the whole query. */
  private static final String FIELDS =
      "pci.bus_id,clocks.sm,clocks_throttle_reasons.active,temperature.gpu";

  private static final Pattern ROW =
      Pattern.compile("(?m)^(\\S+), (\\d{1,5}), 0x(\\p{XDigit}{1,16}), (\\d{1,3})?");
  private static final long IDLE = 1;

  private final SharedQuery<List<MatchResult>> rows;

  ClockSensor(NodePrograms programs) {
    String[] command = {"nvidia-smi", "--query-gpu=" + FIELDS, "--format=csv,noheader,nounits"};
    // Whatever the status: one lost GPU fails the command, which still prints the others.
    rows = new SharedQuery<>(() -> ROW.matcher(programs.run(command).out()).results().toList());
  }

  @Override
  public Topic<GpuClocks> topic() {
    return GpuClocks.TOPIC;
  }

  @Override
  public boolean wants(Occasion occasion) {
    return occasion != Occasion.START && occasion != Occasion.DEATH;
  }

  @Override
  public Optional<GpuClocks> read(
      Subject rank, Occasion occasion, Optional<Reading<GpuClocks>> earlier)
      throws InterruptedException {
    String slot = PciAddress.slot(rank.info().gpuPci());
    if (slot.isEmpty()) {
      return Optional.empty();
    }
    GpuClocks clocks = earlier.map(Reading::value).orElse(new GpuClocks(List.of()));
    try {
      SharedQuery.Answer<List<MatchResult>> answer = rows.get(rank, occasion);
      if (answer.time() < rank.info().time()
          || clocks.during(answer.time(), Long.MAX_VALUE).isPresent()) {
        return Optional.empty();
      }
      return answer.value().stream()
          .filter(row -> PciAddress.slot(row.group(1)).equals(slot))
          .map(row -> sample(row, answer.time()))
          .filter(sample -> (sample.reasons() & IDLE) == 0)
          .findFirst()
          .map(clocks::with);
    } catch (IOException e) {
      // The GPU's own reading says why nvidia-smi cannot be used.
      return Optional.empty();
    }
  }

  private static ClockStretch sample(MatchResult row, long time) {
    int celsius = row.group(4) == null ? 0 : Integer.parseInt(row.group(4));
    long reasons = Long.parseUnsignedLong(row.group(3), 16);
    return new ClockStretch(time, time, 1, Integer.parseInt(row.group(2)), celsius, reasons);
  }
}
