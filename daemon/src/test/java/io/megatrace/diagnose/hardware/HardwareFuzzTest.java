package io.megatrace.diagnose.hardware;

import static io.megatrace.sensor.hardware.FakeNode.BEGAN;
import static io.megatrace.sensor.hardware.FakeNode.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.fuzz.Fuzz;
import io.megatrace.sensor.Occasion;
import io.megatrace.sensor.hardware.FakeNode;
import io.megatrace.source.MangledText;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whatever nvidia-smi, the kernel's log and the ports' files say, the report has sentences. */
class HardwareFuzzTest {
  private static final List<String> PIECES =
      List.of(
          "<",
          ">",
          "</gpu>",
          "<a/>",
          "&",
          "&#0;",
          "<![CDATA[",
          "<!DOCTYPE a [",
          "N/A",
          ", ",
          "0x",
          ":",
          "1e999",
          "-1");
  private static final List<String> PROGRAMS =
      List.of(FakeNode.REPORT, FakeNode.LINKS, FakeNode.LINK_ERRORS, FakeNode.CLOCKS, "dmesg");
  private static final String ERRORS =
      """
      [ 1200.500000] NVRM: Xid (PCI:0000:3b:00): 48, pid=9, name=python, Ch 00000008
      [ 1200.600000] nvidia-nvswitch0: SXid (PCI:0000:c1:00.0): 12028, Non-fatal, Link 61
      [ 1200.700000] NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.\
      """;

  @TempDir Path directory;

  @Test
  void anyOutputGivesAReport() throws Exception {
    RankHardware peer = hardware(new FakeNode(directory, 1).read(Occasion.QUIET, 305));

    double withCause =
        Fuzz.rounds(
            150,
            random -> {
              FakeNode node = new FakeNode(directory, 0);
              if (random.nextBoolean()) {
                mangle(node, random);
              }
              node.read(Occasion.START, 1);
              mangle(random.nextBoolean() ? node.logs(ERRORS) : node, random);
              RankHardware own = hardware(node.read(Occasion.QUIET, 305));
              HardwareReport report =
                  HardwareReport.of(List.of(own), List.of(peer), List.of(own, peer));
              assertThat(own.sources()).noneMatch(source -> source.gap().contains("at the time"));
              assertThat(report.facts()).allMatch(fact -> fact.endsWith("."));
              return report.cause().isPresent();
            });

    assertThat(withCause).isBetween(0.2, 0.9);
  }

  private static void mangle(FakeNode node, SplittableRandom random) throws IOException {
    for (String program : PROGRAMS) {
      node.prints(program, mangled(node.run(program).out(), random));
    }
    node.port("state", mangled("4: ACTIVE", random));
    node.port("rate", mangled("400 Gb/sec (4X NDR)", random));
    node.port("counters/symbol_error", mangled("17", random));
  }

  private static String mangled(String text, SplittableRandom random) {
    return random.nextBoolean() ? MangledText.of(text, PIECES, random) : text;
  }

  private static RankHardware hardware(FakeNode node) {
    return new RankHardware(
        node.info.rank(),
        node.info.host(),
        node.readings(),
        false,
        BEGAN + 300 * SECOND,
        BEGAN + 310 * SECOND);
  }
}
