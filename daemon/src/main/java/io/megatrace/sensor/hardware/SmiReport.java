package io.megatrace.sensor.hardware;

import io.megatrace.evidence.HardwareState.Gauge;
import io.megatrace.evidence.Measure;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;

/** What nvidia-smi prints about one GPU. A value that a driver or a model lacks is left out. */
final class SmiReport {
  /** Each measure by the path of its elements. Several numbers for one measure are added up. */
  private static final Map<Measure, Pattern> ELEMENTS =
      Map.of(
          Measure.RECOVERY_ACTION, element("gpu_recovery_action"),
          Measure.UNCORRECTED_ECC,
              element("ecc_errors/volatile/(\\w+_uncorrectable\\w*|double_bit/total)"),
          Measure.ROWS_REMAPPED, element("remapped_rows/remapped_row_(corr|unc)"),
          Measure.REMAP_PENDING, element("remapped_rows/remapped_row_pending"),
          Measure.REMAP_FAILED, element("remapped_rows/remapped_row_failure"),
          Measure.PCIE_WIDTH, element("pci/pci_gpu_link_info/link_widths/current_link_width"),
          Measure.PCIE_REPLAYS, element("pci/replay_counter"));

  private static final Pattern NO_VALUE =
      Pattern.compile("|N/A|.*(Unknown|Not Supported|deprecated|Insufficient).*");
  private static final Pattern NUMBER = Pattern.compile("\\d{1,17}");
  private static final Pattern ACTIVE_LINK = Pattern.compile("Link \\d+: [\\d.]+ ?[GM]B/s");

  /** NVLink 5 lists its traffic and the errors that it has corrected among these counters. */
  private static final Pattern LINK_ERRORS =
      Pattern.compile(
          "(?m)Link \\d+: (?:(?:Replay|Recovery|CRC|Rx|Symbol|Effective) Errors"
              + "|Link recovery \\w+ events): (\\d{1,17})$");

  private SmiReport() {}

  /** From {@code nvidia-smi -q -x}. */
  static List<Gauge> health(String xml) throws IOException {
    XMLInputFactory factory = XMLInputFactory.newDefaultFactory();
    factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
    factory.setProperty(XMLInputFactory.IS_COALESCING, true);
    Map<Measure, String> values = new EnumMap<>(Measure.class);
    StringBuilder path = new StringBuilder();
    try {
      XMLStreamReader reader = factory.createXMLStreamReader(new StringReader(xml));
      while (reader.hasNext()) {
        reader.next();
        if (reader.isStartElement()) {
          path.append('/').append(reader.getLocalName());
        } else if (reader.isEndElement()) {
          path.setLength(path.lastIndexOf("/"));
        } else if (reader.isCharacters()) {
          keep(path, reader.getText().strip(), values);
        }
      }
    } catch (XMLStreamException e) {
      throw new IOException("nvidia-smi's report is damaged", e);
    }
    List<Gauge> gauges = new ArrayList<>();
    values.forEach((measure, value) -> gauges.add(Gauge.of("", measure, value)));
    return gauges;
  }

  /** From {@code nvidia-smi nvlink}, with {@code -s} and with {@code -e}. */
  static List<Gauge> links(String status, String errors) {
    long active = ACTIVE_LINK.matcher(status).results().count();
    if (active == 0 && !status.matches("(?is).*inactive.*")) {
      return List.of();
    }
    List<Gauge> gauges = new ArrayList<>(List.of(Gauge.of("", Measure.NVLINKS_ACTIVE, active)));
    LINK_ERRORS
        .matcher(errors)
        .results()
        .map(counter -> counter.group(1))
        .reduce(SmiReport::sum)
        .ifPresent(sum -> gauges.add(Gauge.of("", Measure.NVLINK_ERRORS, sum)));
    return gauges;
  }

  private static void keep(CharSequence path, String text, Map<Measure, String> values) {
    if (!NO_VALUE.matcher(text).matches()) {
      ELEMENTS.forEach(
          (measure, element) -> {
            if (element.matcher(path).matches()) {
              values.merge(measure, text, SmiReport::sum);
            }
          });
    }
  }

  private static String sum(String one, String other) {
    return NUMBER.matcher(one).matches() && NUMBER.matcher(other).matches()
        ? Long.toString(Long.parseLong(one) + Long.parseLong(other))
        : one;
  }

  private static Pattern element(String path) {
    return Pattern.compile("/nvidia_smi_log/gpu/" + path);
  }
}
