package io.megatrace.sensor.hardware;

import io.megatrace.event.RankInfo;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.sensor.Occasion;
import io.megatrace.sensor.Sensor;
import io.megatrace.sensor.Subject;
import io.megatrace.sensor.Subprocess.Printed;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeoutException;

/** A node with one rank, whose programs print set text, read by the real sensors. */
public final class FakeNode implements NodePrograms {
  public static final long SECOND = 1_000_000_000L;
  public static final long BEGAN = 1_700_000_000 * SECOND;
  public static final String REPORT = "nvidia-smi -q";
  public static final String LINKS = "nvidia-smi nvlink -s";
  public static final String LINK_ERRORS = "nvidia-smi nvlink -e";
  public static final String CLOCKS = "nvidia-smi --query-gpu";
  private static final Printed SILENCE = new Printed(-1, "", "");

  public final RankInfo info;
  final List<String> commands = new ArrayList<>();
  private final Map<String, Printed> answers = new HashMap<>();
  private final Path directory;
  private final List<Sensor<?>> sensors;
  private Readings readings = Readings.NONE;

  /** A healthy one, which has been up for 1,000 s. */
  public FakeNode(Path parent, int rank) throws IOException {
    directory = Files.createDirectories(parent.resolve("node" + rank));
    info =
        new RankInfo(BEGAN, rank, 0, rank, 4, true, 0, "node" + rank, "", 1, "0000:3B:00.0", "", 0);
    Path uptime = Files.writeString(directory.resolve("uptime"), "1000.00 9000.00\n");
    sensors =
        List.of(
            new GpuSensor(this),
            new ClockSensor(this),
            new XidSensor(this, uptime),
            new PortSensor(directory.resolve("infiniband")));
    prints(REPORT, recordedReport());
    prints(LINKS, links("Link %d: 26.562 GB/s%n"));
    prints(LINK_ERRORS, links("Link %1$d: Replay Errors: 2%n\t Link %1$d: CRC Errors: 0%n"));
    prints("dmesg", "[  990.100000] eth0: link up\n");
    runsAt(1980, 0x4, 61);
    port("state", "4: ACTIVE").port("rate", "400 Gb/sec (4X NDR)");
    port("counters/link_downed", "2").port("counters/symbol_error", "17");
  }

  public FakeNode prints(String command, String text) {
    answers.put(command, new Printed(0, text, ""));
    return this;
  }

  public FakeNode fails(String command, int status, String complaint) {
    answers.put(command, new Printed(status, "", complaint));
    return this;
  }

  public FakeNode blocks(String command) {
    answers.put(command, SILENCE);
    return this;
  }

  /** Changes the first match in what a program prints. */
  public FakeNode edits(String command, String pattern, String replacement) {
    return prints(command, answers.get(command).out().replaceFirst(pattern, replacement));
  }

  public FakeNode logs(String lines) {
    return prints("dmesg", answers.get("dmesg").out() + lines + "\n");
  }

  public FakeNode runsAt(int megahertz, long reasons, int celsius) {
    String neighbour = "00000000:19:00.0, 345, 0x0000000000000001, 30\n";
    String own = "00000000:3B:00.0, %d, 0x%016x, %d%n".formatted(megahertz, reasons, celsius);
    return prints(CLOCKS, neighbour + own);
  }

  public FakeNode port(String file, String value) throws IOException {
    Path path = directory.resolve("infiniband/mlx5_0/ports/1").resolve(file);
    Files.createDirectories(path.getParent());
    Files.writeString(path, value + "\n");
    return this;
  }

  /** Reads it so many seconds after the rank began. A quiet rank has been so for five seconds. */
  public FakeNode read(Occasion occasion, long seconds) throws InterruptedException {
    long now = BEGAN + seconds * SECOND;
    long quietSince = occasion == Occasion.QUIET ? now - 5 * SECOND : now;
    for (Sensor<?> sensor : sensors) {
      if (sensor.wants(occasion)) {
        keep(sensor, new Subject(info, null, directory, now, quietSince), occasion);
      }
    }
    return this;
  }

  public Readings readings() {
    return readings;
  }

  @Override
  public Printed run(String... command) throws IOException {
    String line = String.join(" ", command);
    commands.add(line);
    Printed answer =
        answers.get(answers.keySet().stream().filter(line::startsWith).findFirst().orElseThrow());
    if (answer == SILENCE) {
      throw new IOException("it did not answer within 20 s", new TimeoutException());
    }
    return answer;
  }

  private static String links(String format) {
    StringBuilder text = new StringBuilder("GPU 0: NVIDIA H200 (UUID: GPU-0)\n");
    for (int link = 0; link < 18; link++) {
      text.append("\t ").append(format.formatted(link));
    }
    return text.toString();
  }

  /** What nvidia-smi 580 printed on a healthy H200, without its serial numbers and processes. */
  public static String recordedReport() throws IOException {
    try (InputStream in = FakeNode.class.getResourceAsStream("/hardware/nvidia-smi.xml")) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  private <T extends Record> void keep(Sensor<T> sensor, Subject rank, Occasion occasion)
      throws InterruptedException {
    Optional<T> value = sensor.read(rank, occasion, readings.latest(sensor.topic()));
    if (value.isPresent()) {
      Reading<T> reading = new Reading<>(value.get(), rank.now(), rank.quietSince());
      readings = readings.with(sensor.topic(), reading);
    }
  }
}
