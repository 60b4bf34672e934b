package io.megatrace.sensor;

import io.megatrace.evidence.CgroupState;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Topic;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Counts the out-of-memory kills and the throttling of a rank's control group, of version 1 or 2.
 * It finds the files at the start, since a process that was killed no longer says where they are.
 */
final class CgroupSensor implements Sensor<CgroupState> {
  private static final String MOUNT = "/sys/fs/cgroup";

  /** A line of /proc/PID/cgroup is {@code id:controllers:path}, with no controller in version 2. */
  private static final Pattern MEMBERSHIP = Pattern.compile("\\d+:([^:]*):(/[^\\x00]*)");

  @Override
  public Topic<CgroupState> topic() {
    return CgroupState.TOPIC;
  }

  @Override
  public boolean wants(Occasion occasion) {
    return true;
  }

  @Override
  public Optional<CgroupState> read(
      Subject rank, Occasion occasion, Optional<Reading<CgroupState>> earlier) {
    if (earlier.isPresent()) {
      return changed(earlier.get().value(), rank.now());
    }
    return occasion == Occasion.START
        ? ProcEntry.find(rank).map(process -> first(process, Path.of(MOUNT)))
        : Optional.empty();
  }

  static CgroupState first(ProcEntry process, Path mount) {
    String memory = locate(process, mount, "memory", "memory.oom_control", "memory.events");
    String cpu = locate(process, mount, "cpu", "cpu.stat", "cpu.stat");
    long kills = ProcEntry.count(text(memory), "oom_kill");
    String stat = text(cpu);
    long periods = ProcEntry.count(stat, "nr_periods");
    return new CgroupState(
        memory, cpu, kills, kills, 0, periods, ProcEntry.count(stat, "nr_throttled"), 0);
  }

  /** Empty while nothing happens, so that a healthy job's state stays as it is. */
  static Optional<CgroupState> changed(CgroupState was, long now) {
    long kills = Math.max(was.kills(), ProcEntry.count(text(was.memoryFile()), "oom_kill"));
    String stat = text(was.cpuFile());
    long periods = ProcEntry.count(stat, "nr_periods");
    long throttled = ProcEntry.count(stat, "nr_throttled");
    long passed = periods - was.periods();
    double share =
        passed > 0
            ? Math.min(1, Math.max(0, throttled - was.throttledPeriods()) / (double) passed)
            : 0;
    if (kills == was.kills() && share == 0 && was.throttledShare() == 0) {
      return Optional.empty();
    }
    return Optional.of(
        new CgroupState(
            was.memoryFile(),
            was.cpuFile(),
            was.killsAtStart(),
            kills,
            kills > was.kills() ? now : was.killedAt(),
            periods,
            throttled,
            share));
  }

  private static String locate(
      ProcEntry process, Path mount, String controller, String oldName, String newName) {
    String found = "";
    for (String line : process.text("cgroup").lines().toList()) {
      Matcher parts = MEMBERSHIP.matcher(line);
      if (!parts.matches()) {
        continue;
      }
      if (Arrays.asList(parts.group(1).split(",")).contains(controller)) {
        return nearest(process, mount.resolve(controller), parts.group(2), oldName);
      } else if (parts.group(1).isEmpty()) {
        found = nearest(process, mount, parts.group(2), newName);
      }
    }
    return found;
  }

  /** A container may see its own group as the top, and a leaf may leave counting to its parent. */
  private static String nearest(ProcEntry process, Path top, String group, String name) {
    if (group.startsWith("/..")) {
      // The group is another container's, and shows only through that container's own mounts.
      return process.folder().resolve("root") + top.resolve(name).toString();
    }
    for (Path folder = Path.of(top + group); folder.startsWith(top); folder = folder.getParent()) {
      if (Files.isReadable(folder.resolve(name))) {
        return folder.resolve(name).toString();
      }
    }
    return "";
  }

  private static String text(String file) {
    return file.isEmpty() ? "" : ProcEntry.read(Path.of(file));
  }
}
