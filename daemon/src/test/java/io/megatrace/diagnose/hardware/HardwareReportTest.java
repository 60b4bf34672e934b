package io.megatrace.diagnose.hardware;

import static io.megatrace.sensor.Occasion.DEATH;
import static io.megatrace.sensor.Occasion.QUIET;
import static io.megatrace.sensor.Occasion.ROUTINE;
import static io.megatrace.sensor.Occasion.START;
import static io.megatrace.sensor.hardware.FakeNode.BEGAN;
import static io.megatrace.sensor.hardware.FakeNode.LINKS;
import static io.megatrace.sensor.hardware.FakeNode.LINK_ERRORS;
import static io.megatrace.sensor.hardware.FakeNode.REPORT;
import static io.megatrace.sensor.hardware.FakeNode.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.sensor.Occasion;
import io.megatrace.sensor.hardware.FakeNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** From what a node's programs print to the sentences, for a job in which rank 0 is the culprit. */
class HardwareReportTest {
  private static final String DRAIN =
      "Drain node0 and have the hardware checked. Run the job on other hosts.";
  private static final String XID = "[ 1200.500000] NVRM: Xid (PCI:0000:3b:00): ";

  @TempDir private Path directory;
  private final List<FakeNode> nodes = new ArrayList<>();
  private FakeNode culprit;
  private boolean failed;

  @BeforeEach
  void createNodes() throws IOException {
    for (int rank = 0; rank < 4; rank++) {
      nodes.add(new FakeNode(directory, rank));
    }
    culprit = nodes.get(0);
  }

  @Test
  void oldErrorsAndANeighboursAreNotThisFaults() throws Exception {
    culprit.logs("[  995.000000] NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.");
    readAll(START, 1);
    culprit.logs("[ 1200.500000] NVRM: Xid (PCI:0000:19:00): 48, pid=77, name=other");
    HardwareReport report = afterAHang();
    assertThat(report.cause()).isEmpty();
    assertThat(report.advice()).isEmpty();
    assertThat(report.facts())
        .containsExactly(
            "Hardware of rank 0: nothing changed in the kernel's log or the GPU or InfiniBand;"
                + " the GPU ran at 1,980 MHz.");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "NVRM: Xid (PCI:0000:3b:00): 48, pid=9, name=python, Ch 00000008 | Xid 48, a memory error",
        "NVRM: Xid (0000:3B:00): 119, Timeout waiting for RPC | Xid 119, a failure of the GPU's",
        "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus. | Xid 79, which means that it has",
        "NVRM: GPU at 0000:3b:00.0 has fallen off the bus. | Xid 79, which means that it has"
      })
  void aFaultInTheKernelsLogDrainsTheHost(String line, String words) throws Exception {
    readAll(START, 1);
    culprit.logs("[ 1200.500000] " + line);
    HardwareReport report = afterAHang();
    assertThat(report.cause().orElseThrow())
        .startsWith("On node0 (rank 0), GPU 0000:3b:00 logged " + words);
    assertThat(report.advice()).contains(DRAIN);
  }

  @Test
  void aKernelsBadAddressIsTheCodesFaultIfTheRankFailed() throws Exception {
    readAll(START, 1);
    culprit.logs(XID + "31, pid=9, name=python, MMU Fault").logs(XID + "45, pid=9");
    assertThat(afterAHang().cause()).isEmpty();
    assertThat(afterAHang().facts().get(0)).endsWith("probably in another program.");

    failed = true;
    HardwareReport report = afterAHang();
    assertThat(report.cause().orElseThrow()).contains("Xid 31").doesNotContain("python");
    assertThat(report.advice().orElseThrow()).startsWith("Look at the code");
  }

  @Test
  void anErrorThatTheJobOutlivedDrainsNothing() throws Exception {
    readAll(START, 1);
    culprit.logs(XID + "63, row remapping");
    Files.writeString(directory.resolve("node0/uptime"), "87400.00 0\n");
    readAll(QUIET, 86_405);
    HardwareReport report = report(86_400, 86_410);
    assertThat(report.advice()).isEmpty();
    assertThat(report.facts()).singleElement().asString().endsWith("well before this.");
  }

  @Test
  void aDaemonThatStartsLateStillFindsTheError() throws Exception {
    culprit.logs("[  600.000000] NVRM: Xid (PCI:0000:3b:00): 74, before the job");
    culprit.logs("[  995.000000] NVRM: Xid (PCI:0000:3b:00): 95, during the job");
    readAll(START, 299);
    HardwareReport report = afterAHang();
    assertThat(report.cause().orElseThrow()).contains("Xid 95");
    assertThat(report.facts()).noneMatch(fact -> fact.contains("Xid 74"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "dram_uncorrectable | 2 | counted 2 uncorrectable memory errors during the job",
        "remapped_row_unc | 1 | counted 1 remapped memory row during the job",
        "remapped_row_pending | Yes | needs a reset to replace a bad row of memory",
        "remapped_row_failure | Yes | could not replace a bad row of memory",
        "gpu_recovery_action | Reset | needs this, by its driver: Reset",
        "current_link_width | 4x | has a PCIe width of 4x, against 16x at the start"
      })
  void aChangeInTheGpuDrainsTheHost(String element, String value, String words) throws Exception {
    readAll(START, 1);
    culprit.edits(REPORT, "<" + element + ">[^<]*", "<" + element + ">" + value);
    HardwareReport report = afterAHang();
    assertThat(report.cause()).contains("On node0 (rank 0), the GPU " + words + ".");
    assertThat(report.advice()).contains(DRAIN);
  }

  @Test
  void aLostNvlinkDrainsTheHostAndItsErrorsAreShown() throws Exception {
    readAll(START, 1);
    culprit.edits(LINKS, "Link 3: .*", "Link 3: <inactive>");
    culprit.edits(LINK_ERRORS, "Link 3: CRC Errors: \\d+", "Link 3: CRC Errors: 1200");
    HardwareReport report = afterAHang();
    assertThat(report.cause().orElseThrow()).endsWith("NVLinks: 17, against 18 at the start.");
    assertThat(report.facts())
        .contains("On node0 (rank 0), the GPU counted 1,200 NVLink errors during the job.");
  }

  @Test
  void aGpuThatBlocksQueriesIsASymptomAndHidesNoXid() throws Exception {
    readAll(START, 1);
    culprit.blocks(REPORT).logs(XID + "109, CTX SWITCH TIMEOUT");
    HardwareReport report = afterAHang();
    assertThat(report.cause().orElseThrow()).contains("Xid 109");
    assertThat(report.facts()).contains("On node0 (rank 0), the GPU does not answer queries.");
  }

  @Test
  void aLostGpuIsToldFromOneThatIsHiddenFromTheDaemon() throws Exception {
    readAll(START, 1);
    culprit.fails(REPORT, 255, "Unable to determine the device handle for GPU0: Unknown Error");
    assertThat(afterAHang().cause()).contains("On node0 (rank 0), the GPU is lost to the driver.");

    culprit = new FakeNode(directory, 0).fails(REPORT, 6, "No devices were found");
    nodes.set(0, culprit.read(START, 1));
    assertThat(afterAHang().cause()).isEmpty();
  }

  @Test
  void whatCannotBeReadIsNeverHealthy() throws Exception {
    culprit.fails("dmesg", 1, "dmesg: read kernel buffer failed: Operation not permitted");
    culprit.prints(REPORT, "<nvidia_smi_log><gpu>").prints(FakeNode.CLOCKS, "");
    readAll(START, 1);
    assertThat(afterAHang().facts())
        .containsExactly(
            "Hardware of rank 0: nothing changed in InfiniBand; the kernel's log was not readable"
                + " (dmesg: read kernel buffer failed: Operation not permitted); the GPU was not"
                + " readable (nvidia-smi's report is damaged).");
  }

  @Test
  void aReadingFromBeforeTheFaultClearsNothing() throws Exception {
    readAll(START, 1);
    assertThat(report(300, 310).facts())
        .singleElement()
        .asString()
        .contains("the GPU was not read at the time")
        .doesNotContain("nothing changed");
  }

  @Test
  void aPortThatGoesDownDrainsTheHost() throws Exception {
    readAll(START, 1);
    culprit.port("state", "1: DOWN").port("counters/link_downed", "3");
    HardwareReport report = afterAHang();
    assertThat(report.cause())
        .contains("On node0 (rank 0), port mlx5_0:1 is DOWN, against ACTIVE at the start.");
    assertThat(report.facts())
        .containsExactly("On node0 (rank 0), port mlx5_0:1 counted 1 link outage during the job.");
  }

  @Test
  void anOutageThatTheJobOutlivedDrainsNothing() throws Exception {
    readAll(START, 1);
    culprit.port("counters/link_downed", "3").read(DEATH, 100);
    HardwareReport report = afterAHang();
    assertThat(report.advice()).isEmpty();
    assertThat(report.facts()).singleElement().asString().endsWith("well before this.");
  }

  @Test
  void aPortThatWasAlwaysSlowerThanTheOthersIsOnlyShown() throws Exception {
    culprit.port("rate", "100 Gb/sec (1X NDR)");
    readAll(START, 1);
    HardwareReport report = afterAHang();
    assertThat(report.advice()).isEmpty();
    assertThat(report.facts())
        .containsExactly(
            "On node0 (rank 0), port mlx5_0:1 runs at 100 Gb/sec (1X NDR), against 400 Gb/sec"
                + " (4X NDR) elsewhere.");
  }

  @Test
  void aWaitingRanksFaultIsShownButIsNotTheCause() throws Exception {
    readAll(START, 1);
    nodes.get(2).logs(XID + "63, row remapping").port("counters/symbol_error", "18");
    HardwareReport report = afterAHang();
    assertThat(report.cause()).isEmpty();
    assertThat(report.facts()).hasSize(2).first().asString().startsWith("On node2 (rank 2), GPU");
  }

  @Test
  void aStragglersClockIsThatOfTheTimeWhenItWasSlow() throws Exception {
    readAll(START, 1);
    for (int hour = 1; hour <= 200; hour++) {
      boolean hot = hour == 20 || hour == 21;
      culprit.runsAt(hot ? 1095 : 1980 - hour % 3 * 15, hot ? 0x20 : 0x4, hot ? 87 : 61);
      readAll(ROUTINE, hour * 3600L);
    }
    HardwareReport report = report(19 * 3600 + 1800, 21 * 3600 + 1800);
    assertThat(report.cause())
        .contains(
            "On node0 (rank 0), the GPU ran at 1,095 MHz, against 1,980 MHz elsewhere, held down"
                + " by heat, at up to 87 degrees.");
    assertThat(report(100 * 3600, 110 * 3600).cause()).isEmpty();
  }

  private void readAll(Occasion occasion, long seconds) throws InterruptedException {
    for (FakeNode node : nodes) {
      node.read(occasion, seconds);
    }
  }

  private HardwareReport afterAHang() throws InterruptedException {
    readAll(QUIET, 305);
    return report(300, 310);
  }

  private HardwareReport report(long from, long to) {
    List<RankHardware> all =
        nodes.stream()
            .map(
                node ->
                    new RankHardware(
                        node.info.rank(),
                        node.info.host(),
                        node.readings(),
                        failed,
                        BEGAN + from * SECOND,
                        BEGAN + to * SECOND))
            .toList();
    return HardwareReport.of(all.subList(0, 1), all.subList(1, 4), all);
  }
}
