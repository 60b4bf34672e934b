package io.megatrace.sensor.hardware;

import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Topic;
import io.megatrace.evidence.XidErrors;
import io.megatrace.evidence.XidErrors.Xid;
import io.megatrace.sensor.Occasion;
import io.megatrace.sensor.Sensor;
import io.megatrace.sensor.Subject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the driver's errors in the kernel's log. Java cannot read /dev/kmsg without blocking. */
final class XidSensor implements Sensor<XidErrors> {
  private static final int MAX_ERRORS = 16;
  private static final int OFF_THE_BUS = 79;

  /** A rank that is younger than this began where the log now ends. */
  private static final double JUST_BEGUN_SECONDS = 5;

  private static final Pattern STAMP = Pattern.compile("\\[ *(\\d+\\.\\d+)]");
  private static final Pattern XID =
      Pattern.compile("\\b(S?)Xid \\((?:PCI:)?([\\p{XDigit}:.]+)\\): (\\d{1,6})");
  private static final Pattern FALLEN =
      Pattern.compile("NVRM: .*GPU (?:at )?([\\p{XDigit}:]+\\.\\d)\\b.*fallen off the bus");

  private record Logged(double seconds, String pci, boolean nvswitch, int code) {
    Xid at(long time) {
      return new Xid(pci, nvswitch, code, time);
    }
  }

  /** The errors in the log, and the time of its last line. */
  private record KernelLog(List<Logged> errors, double end) {}

  private final SharedQuery<KernelLog> log;
  private final Path uptime;

  XidSensor(NodePrograms programs, Path uptime) {
    this.log = new SharedQuery<>(() -> parse(programs.output("dmesg")));
    this.uptime = uptime;
  }

  @Override
  public Topic<XidErrors> topic() {
    return XidErrors.TOPIC;
  }

  @Override
  public boolean wants(Occasion occasion) {
    return occasion != Occasion.ROUTINE;
  }

  @Override
  public Optional<XidErrors> read(
      Subject rank, Occasion occasion, Optional<Reading<XidErrors>> earlier)
      throws InterruptedException {
    XidErrors known = earlier.map(Reading::value).orElse(new XidErrors("", 0, List.of()));
    try {
      KernelLog now = log.get(rank, occasion).value();
      double uptimeSeconds = Double.parseDouble(Files.readString(uptime).split(" ")[0]);
      double age = (rank.now() - rank.info().time()) / 1e9;
      // The log's clock drifts from the uptime by seconds a day, so that is the second choice.
      boolean justBegun = occasion == Occasion.START && age < JUST_BEGUN_SECONDS;
      double start = justBegun ? now.end() : uptimeSeconds - age;
      double after = known.after() > 0 ? known.after() : start;
      String slot = PciAddress.slot(rank.info().gpuPci());
      Stream<Xid> logged =
          now.errors().stream()
              .filter(line -> line.seconds() > after)
              .map(line -> line.at(rank.now() - (long) ((uptimeSeconds - line.seconds()) * 1e9)));
      Map<List<?>, Xid> latest = new LinkedHashMap<>();
      Stream.concat(known.errors().stream(), logged)
          .filter(xid -> xid.nvswitch() || slot.isEmpty() || xid.pci().equals(slot))
          .forEach(xid -> latest.put(List.of(xid.pci(), xid.code()), xid));
      return Optional.of(
          new XidErrors("", after, latest.values().stream().limit(MAX_ERRORS).toList()));
    } catch (IOException e) {
      return Optional.of(new XidErrors(e.getMessage(), known.after(), known.errors()));
    }
  }

  private static KernelLog parse(String text) throws IOException {
    if (text.contains("Starting gVisor")) {
      throw new IOException("the sandbox shows a log of its own");
    }
    List<Logged> errors = new ArrayList<>();
    double seconds = 0;
    for (String line : text.split("\n")) {
      Matcher stamp = STAMP.matcher(line);
      if (stamp.lookingAt()) {
        seconds = Double.parseDouble(stamp.group(1));
      }
      error(line, seconds).ifPresent(errors::add);
    }
    if (seconds == 0) {
      throw new IOException("dmesg shows no line with a time");
    }
    return new KernelLog(errors, seconds);
  }

  private static Optional<Logged> error(String line, double seconds) {
    Matcher xid = XID.matcher(line);
    if (line.contains("Xid") && xid.find()) {
      int code = Integer.parseInt(xid.group(3));
      return Optional.of(
          new Logged(seconds, PciAddress.slot(xid.group(2)), !xid.group(1).isEmpty(), code));
    }
    Matcher fallen = FALLEN.matcher(line);
    return line.contains("fallen") && fallen.find()
        ? Optional.of(new Logged(seconds, PciAddress.slot(fallen.group(1)), false, OFF_THE_BUS))
        : Optional.empty();
  }
}
