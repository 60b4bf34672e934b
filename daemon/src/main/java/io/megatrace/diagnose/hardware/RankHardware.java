package io.megatrace.diagnose.hardware;

import io.megatrace.evidence.GpuClocks;
import io.megatrace.evidence.GpuClocks.ClockStretch;
import io.megatrace.evidence.HardwareState;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Topic;
import io.megatrace.evidence.XidErrors;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * One rank's hardware around a fault.
 *
 * @param failed whether the fault is that it crashed, or that its GPU gave it an error
 * @param from when the fault began, in Unix nanoseconds
 * @param to when it was last seen
 */
public record RankHardware(
    int rank, String host, Readings readings, boolean failed, long from, long to) {
  /** All that stands out, against those of the other ranks. */
  List<Symptom> symptoms(List<RankHardware> others) {
    List<Symptom> all = new ArrayList<>();
    value(XidErrors.TOPIC)
        .ifPresent(log -> log.errors().forEach(xid -> all.add(XidSymptoms.of(xid, from, failed))));
    for (Topic<HardwareState> topic : List.of(HardwareState.GPU, HardwareState.PORTS)) {
      List<HardwareState> peers =
          others.stream()
              .filter(other -> topic == HardwareState.GPU || !other.host.equals(host))
              .flatMap(other -> other.value(topic).stream())
              .toList();
      value(topic).ifPresent(state -> all.addAll(GaugeSymptoms.of(state, peers, from)));
    }
    List<ClockStretch> peers = others.stream().flatMap(other -> other.clock().stream()).toList();
    clock().flatMap(own -> ClockSymptoms.of(own, peers)).ifPresent(all::add);
    return all;
  }

  Optional<ClockStretch> clock() {
    return value(GpuClocks.TOPIC).flatMap(clocks -> clocks.during(from, to));
  }

  /** False for a source that has no readings at all, such as text logs. */
  boolean wasRead() {
    return readings.latest(XidErrors.TOPIC).isPresent();
  }

  /** For each source, what keeps it from clearing the hardware, or empty if nothing does. */
  List<Source> sources() {
    return List.of(
        source("the kernel's log", XidErrors.TOPIC, XidErrors::unreadable),
        source("the GPU", HardwareState.GPU, HardwareState::unreadable),
        source("InfiniBand", HardwareState.PORTS, HardwareState::unreadable));
  }

  /**
   * A source of readings.
   *
   * @param gap how it failed to be read during the fault; empty if it was read
   */
  record Source(String name, String gap) {}

  private <T extends Record> Source source(
      String name, Topic<T> topic, Function<T, String> unreadable) {
    Optional<Reading<T>> reading = readings.latest(topic);
    String why = reading.map(Reading::value).map(unreadable).orElse("");
    if (!why.isEmpty()) {
      return new Source(name, "not readable (" + why + ")");
    }
    boolean during = reading.filter(last -> last.time() >= from).isPresent();
    return new Source(name, during ? "" : "not read at the time");
  }

  private <T extends Record> Optional<T> value(Topic<T> topic) {
    return readings.latest(topic).map(Reading::value);
  }
}
