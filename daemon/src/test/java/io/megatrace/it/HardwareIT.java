package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.sensor.hardware.FakeNode;
import io.megatrace.source.Sources;
import io.megatrace.view.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;

/** The hardware's way from a node's programs, through the daemon, into a verdict. */
class HardwareIT extends JobFixture {
  @Test
  void aGpuThatFallsOffTheBusAndBlocksQueriesIsNamedAndDelaysNoLog() throws Exception {
    Path node = Files.createDirectories(job.directory().resolve("node"));
    Files.writeString(node.resolve("report"), FakeNode.recordedReport());
    Files.writeString(node.resolve("log"), "[    0.500000] booted\n");
    program(node, "dmesg", "cat log; touch read");
    program(
        node,
        "nvidia-smi",
        "[ -e sick ] && exec sleep 60; [ $1 = -q ] && cat report && touch $(echo $4 | tr A-F a-f)");
    job.env("PATH", node + ":" + System.getenv("PATH")).daemon();
    job.sim(2, "allreduce 8; sync; if rank==1 { await go; kill }; allreduce 8; sync");
    TracedJob.await(
        "the first readings",
        () -> Files.exists(node.resolve("read")) && Files.exists(node.resolve("0000:1b:00.0")));

    String uptime = Files.readString(Path.of("/proc/uptime")).split(" ")[0];
    Files.createFile(node.resolve("sick"));
    Files.writeString(
        node.resolve("log"),
        "[" + uptime + "] NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus.\n");
    Files.createFile(job.directory().resolve("go"));

    TracedJob.await("both calls", () -> job.lines(0).size() == 2);
    assertThat(Programs.await(this::verdict, text -> text.startsWith("dead-rank")))
        .contains("(rank 1), GPU 0000:1b:00 logged Xid 79", "next      Drain ");
  }

  private String verdict() throws Exception {
    return FindingText.of(Sources.states(job.logs()).diagnose(Thresholds.DEFAULT));
  }

  private static void program(Path node, String name, String script) throws IOException {
    Path file = node.resolve(name);
    Files.writeString(file, "#!/bin/sh\ncd \"${0%/*}\"\n" + script + "\n");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
  }
}
