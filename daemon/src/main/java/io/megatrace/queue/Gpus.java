package io.megatrace.queue;

import io.megatrace.event.JobSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * Names the GPU behind a CUDA ordinal from the driver's files, for a process that did not ask the
 * driver. It names none rather than one that may be wrong.
 */
final class Gpus {
  private static final Card UNKNOWN = new Card("", "", "");
  private static final Gpus LOCAL = new Gpus(Path.of("/proc"), Path.of("/dev"));

  /** Text that is not known is empty. */
  record Card(String pci, String uuid, String model) {}

  private final Path proc;

  /** All of the node's, by PCI address. */
  private final List<Card> all = new ArrayList<>();

  /** Those that the daemon may open. CUDA counts only those, in a container or a device cgroup. */
  private final List<Card> allowed = new ArrayList<>();

  Gpus(Path proc, Path devices) {
    this.proc = proc;
    try (Stream<Path> entries = Files.list(proc.resolve("driver/nvidia/gpus"))) {
      for (Path entry : entries.sorted().toList()) {
        List<String> lines = Files.readAllLines(entry.resolve("information"));
        String uuid = field(lines, "GPU UUID:");
        String pci = entry.getFileName().toString();
        Card gpu = new Card(pci, uuid.contains("?") ? "" : uuid, field(lines, "Model:"));
        all.add(gpu);
        // access(2) obeys the device cgroup, and unlike an open does not wake the GPU.
        if (Files.isReadable(devices.resolve("nvidia" + field(lines, "Device Minor:")))) {
          allowed.add(gpu);
        }
      }
    } catch (IOException noDriver) {
      all.clear();
      allowed.clear();
    }
  }

  static Gpus local() {
    return LOCAL;
  }

  /**
   * The process's device with this ordinal; negative if it did not tell, which is enough if it sees
   * one.
   */
  Card find(int ordinal, int pid, JobSettings job) {
    List<Card> counted = all.size() == 1 ? all : sharesCgroup(pid) ? allowed : List.of();
    String[] visible =
        job.variable("CUDA_VISIBLE_DEVICES").map(list -> list.split(",")).orElse(null);
    int count = visible == null ? counted.size() : visible.length;
    int device = ordinal < 0 && count == 1 ? 0 : ordinal;
    if (device < 0 || device >= count) {
      return UNKNOWN;
    }
    String name = visible == null ? Integer.toString(device) : visible[device].strip();
    if (name.toUpperCase(Locale.ROOT).startsWith("GPU-")) {
      return all.stream().filter(gpu -> gpu.uuid().startsWith(name)).findFirst().orElse(UNKNOWN);
    }
    // CUDA puts faster models first unless told otherwise.
    boolean pciOrder =
        counted.stream().map(Card::model).distinct().count() == 1
            || job.variable("CUDA_DEVICE_ORDER").filter("PCI_BUS_ID"::equals).isPresent();
    int index = name.matches("\\d{1,4}") ? Integer.parseInt(name) : counted.size();
    return pciOrder && index < counted.size() ? counted.get(index) : UNKNOWN;
  }

  /** A process in another cgroup, such as another Slurm task, may be allowed other devices. */
  private boolean sharesCgroup(int pid) {
    try {
      return Files.mismatch(proc.resolve("self/cgroup"), proc.resolve(pid + "/cgroup")) < 0;
    } catch (IOException gone) {
      return false;
    }
  }

  private static String field(List<String> lines, String label) {
    return lines.stream()
        .filter(line -> line.startsWith(label))
        .map(line -> line.substring(label.length()).strip())
        .findFirst()
        .orElse("");
  }
}
