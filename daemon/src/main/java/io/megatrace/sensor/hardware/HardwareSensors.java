package io.megatrace.sensor.hardware;

import io.megatrace.sensor.Sensor;
import io.megatrace.sensor.Subprocess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** The hardware's sensors. Each source is one, so a GPU that blocks a query hides no Xid error. */
public final class HardwareSensors {
  /** Generous: a loaded node with eight GPUs can take seconds to answer. */
  private static final Duration DEADLINE = Duration.ofSeconds(20);

  private HardwareSensors() {}

  /** Those of this node. */
  public static List<Sensor<?>> local() {
    NodePrograms programs = command -> Subprocess.run(List.of(command), DEADLINE);
    return List.of(
        new GpuSensor(programs),
        new ClockSensor(programs),
        new XidSensor(programs, Path.of("/proc/uptime")),
        new PortSensor(Path.of("/sys/class/infiniband")));
  }
}
