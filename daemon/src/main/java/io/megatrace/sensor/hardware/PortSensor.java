package io.megatrace.sensor.hardware;

import io.megatrace.evidence.HardwareState;
import io.megatrace.evidence.HardwareState.Gauge;
import io.megatrace.evidence.Measure;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Topic;
import io.megatrace.sensor.Occasion;
import io.megatrace.sensor.Sensor;
import io.megatrace.sensor.Subject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Reads the state and the error counters of a host's InfiniBand and RoCE ports from sysfs. */
final class PortSensor implements Sensor<HardwareState> {
  /** A host can have hundreds of virtual ports, and each of its ranks keeps the reading. */
  private static final int MAX_PORTS = 32;

  private static final Map<Measure, String> FILES =
      new TreeMap<>(
          Map.of(
              Measure.PORT_STATE, "state",
              Measure.PORT_RATE, "rate",
              Measure.LINK_DOWNED, "counters/link_downed",
              Measure.LINK_RECOVERIES, "counters/link_error_recovery",
              Measure.SYMBOL_ERRORS, "counters/symbol_error",
              Measure.RECEIVE_ERRORS, "counters/port_rcv_errors",
              Measure.SEND_DISCARDS, "counters/port_xmit_discards",
              Measure.ACK_TIMEOUTS, "hw_counters/local_ack_timeout_err",
              Measure.SEQUENCE_ERRORS, "hw_counters/packet_seq_err"));

  private final SharedQuery<List<Gauge>> gauges;

  PortSensor(Path devices) {
    gauges = new SharedQuery<>(() -> readAll(devices));
  }

  @Override
  public Topic<HardwareState> topic() {
    return HardwareState.PORTS;
  }

  /** Also while the job works, since a link with errors makes it slow and never quiet. */
  @Override
  public boolean wants(Occasion occasion) {
    return true;
  }

  @Override
  public Optional<HardwareState> read(
      Subject rank, Occasion occasion, Optional<Reading<HardwareState>> earlier)
      throws InterruptedException {
    HardwareState known = earlier.map(Reading::value).orElse(HardwareState.none());
    HardwareState next;
    try {
      next = known.then(gauges.get(rank, occasion).value(), rank.now());
    } catch (IOException e) {
      next = known.thenUnreadable(e.getMessage());
    }
    return occasion == Occasion.ROUTINE && next.equals(known)
        ? Optional.empty()
        : Optional.of(next);
  }

  private static List<Gauge> readAll(Path devices) throws IOException {
    List<Path> ports = new ArrayList<>();
    for (Path device : entries(devices)) {
      ports.addAll(entries(device.resolve("ports")));
    }
    List<Gauge> all = new ArrayList<>();
    for (Path port : ports.subList(0, Math.min(ports.size(), MAX_PORTS))) {
      String name = port.getParent().getParent().getFileName() + ":" + port.getFileName();
      FILES.forEach(
          (measure, file) ->
              value(port.resolve(file))
                  .ifPresent(value -> all.add(Gauge.of(name, measure, value))));
    }
    if (all.isEmpty()) {
      throw new IOException("no port is visible");
    }
    return all;
  }

  private static List<Path> entries(Path directory) throws IOException {
    if (!Files.isDirectory(directory)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.sorted().toList();
    }
  }

  /** A state is written as {@code 4: ACTIVE}. Which counters exist depends on the adapter. */
  private static Optional<String> value(Path file) {
    try {
      return Optional.of(Files.readString(file).strip().replaceFirst("^\\d+: ", ""));
    } catch (IOException absent) {
      return Optional.empty();
    }
  }
}
