package io.megatrace.sensor;

import io.megatrace.sensor.hardware.HardwareSensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The sensors that a daemon uses. */
public final class Sensors {
  /** The setting that turns stacks off. A job passes it on only if it does. */
  public static final String STACKS_SETTING = "MEGATRACE_STACKS";

  private Sensors() {}

  /** All of them, for this machine and this process's environment. */
  public static List<Sensor<?>> standard() {
    boolean off = System.getenv().getOrDefault(STACKS_SETTING, "").matches("(?i)0|false|no|off");
    List<Sensor<?>> all = new ArrayList<>(HardwareSensors.local());
    all.add(
        new StackSensor(
            Path.of(System.getProperty("megatrace.home", "")),
            System.getenv().getOrDefault("PATH", ""),
            !off));
    all.add(new ProcessSensor());
    all.add(new CgroupSensor());
    return all;
  }
}
