package io.megatrace.sensor.hardware;

import io.megatrace.evidence.HardwareState;
import io.megatrace.evidence.HardwareState.Gauge;
import io.megatrace.evidence.Measure;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Topic;
import io.megatrace.sensor.Occasion;
import io.megatrace.sensor.Sensor;
import io.megatrace.sensor.Subject;
import io.megatrace.sensor.Subprocess.Printed;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;

/** Asks nvidia-smi about one rank's GPU alone, so that a sick GPU is told from its neighbours. */
final class GpuSensor implements Sensor<HardwareState> {
  /** A healthy job has quiet spells too, and each reading runs three programs for each rank. */
  private static final long REREAD_NANOS = Duration.ofMinutes(1).toNanos();

  private static final int STATUS_GPU_LOST = 15;

  /** Not "Not Found" or "Insufficient Permissions", which say only that it is hidden from us. */
  private static final Pattern NO_HANDLE =
      Pattern.compile("Unable to determine the device handle.*(Unknown Error|GPU is lost)");

  private final NodePrograms programs;

  GpuSensor(NodePrograms programs) {
    this.programs = programs;
  }

  @Override
  public Topic<HardwareState> topic() {
    return HardwareState.GPU;
  }

  /** Also while the job works, for the first reading of a GPU that was unknown at the start. */
  @Override
  public boolean wants(Occasion occasion) {
    return true;
  }

  @Override
  public Optional<HardwareState> read(
      Subject rank, Occasion occasion, Optional<Reading<HardwareState>> earlier)
      throws InterruptedException {
    String gpu = rank.info().gpuPci();
    if (gpu.isEmpty() || earlier.filter(last -> suffices(last, rank, occasion)).isPresent()) {
      return Optional.empty();
    }
    HardwareState known = earlier.map(Reading::value).orElse(HardwareState.none());
    try {
      return Optional.of(known.then(gauges(gpu), rank.now()));
    } catch (IOException e) {
      // Silence tells of a fault only where nvidia-smi has answered before.
      boolean blocked = e.getCause() instanceof TimeoutException && !known.gauges().isEmpty();
      return Optional.of(
          blocked
              ? known.then(response("does not answer queries"), rank.now())
              : known.thenUnreadable(e.getMessage()));
    }
  }

  private static boolean suffices(Reading<?> last, Subject rank, Occasion occasion) {
    return switch (occasion) {
      case START, ROUTINE -> true;
      case QUIET -> last.time() > rank.quietSince() && rank.now() - last.time() < REREAD_NANOS;
      case ASKED, DEATH -> false;
    };
  }

  private List<Gauge> gauges(String gpu) throws IOException, InterruptedException {
    Printed report = programs.run("nvidia-smi", "-q", "-x", "-i", gpu);
    if (report.status() == STATUS_GPU_LOST
        || NO_HANDLE.matcher(report.out() + report.err()).find()) {
      return response("is lost to the driver");
    }
    List<Gauge> all = new ArrayList<>(response(HardwareState.ANSWERS));
    all.addAll(SmiReport.health(NodePrograms.succeeded("nvidia-smi", report)));
    // A GPU without NVLink prints no link, whatever the status.
    all.addAll(
        SmiReport.links(
            programs.run("nvidia-smi", "nvlink", "-s", "-i", gpu).out(),
            programs.run("nvidia-smi", "nvlink", "-e", "-i", gpu).out()));
    return all;
  }

  private static List<Gauge> response(String value) {
    return List.of(Gauge.of("", Measure.GPU_RESPONSE, value));
  }
}
