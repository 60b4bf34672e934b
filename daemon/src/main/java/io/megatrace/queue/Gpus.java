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
 * Names the GPU behind a CUDA ordinal from the driver's files, since the library never calls CUDA.
 */
final class Gpus {
  private static final Gpu UNKNOWN = new Gpu("", "", "");
  private static final Gpus LOCAL = new Gpus(Path.of("/proc/driver/nvidia/gpus"), Path.of("/dev"));

  /** Text that is not known is empty. */
  record Gpu(String pci, String uuid, String model) {}

  /** Those that this node or container can open, by PCI address. */
  private final List<Gpu> gpus = new ArrayList<>();

  Gpus(Path driver, Path devices) {
    try (Stream<Path> entries = Files.list(driver)) {
      for (Path entry : entries.sorted().toList()) {
        List<String> lines = Files.readAllLines(entry.resolve("information"));
        String uuid = field(lines, "GPU UUID:");
        if (Files.exists(devices.resolve("nvidia" + field(lines, "Device Minor:")))) {
          gpus.add(
              new Gpu(
                  entry.getFileName().toString(),
                  uuid.contains("?") ? "" : uuid,
                  field(lines, "Model:")));
        }
      }
    } catch (IOException noDriver) {
      gpus.clear();
    }
  }

  static Gpus local() {
    return LOCAL;
  }

  /**
   * The job's device with this ordinal; negative if the job did not tell, which is enough if it
   * sees one.
   */
  Gpu find(int ordinal, JobSettings job) {
    String[] visible =
        job.variable("CUDA_VISIBLE_DEVICES").map(list -> list.split(",")).orElse(null);
    int count = visible == null ? gpus.size() : visible.length;
    int device = ordinal < 0 && count == 1 ? 0 : ordinal;
    if (device < 0 || device >= count) {
      return UNKNOWN;
    }
    String name = visible == null ? Integer.toString(device) : visible[device].strip();
    if (name.toUpperCase(Locale.ROOT).startsWith("GPU-")) {
      return gpus.stream().filter(gpu -> gpu.uuid().startsWith(name)).findFirst().orElse(UNKNOWN);
    }
    // CUDA puts faster models first unless told otherwise.
    boolean pciOrder =
        gpus.stream().map(Gpu::model).distinct().count() == 1
            || job.variable("CUDA_DEVICE_ORDER").filter("PCI_BUS_ID"::equals).isPresent();
    int index = name.matches("\\d{1,4}") ? Integer.parseInt(name) : gpus.size();
    return pciOrder && index < gpus.size() ? gpus.get(index) : UNKNOWN;
  }

  private static String field(List<String> lines, String label) {
    return lines.stream()
        .filter(line -> line.startsWith(label))
        .map(line -> line.substring(label.length()).strip())
        .findFirst()
        .orElse("");
  }
}
