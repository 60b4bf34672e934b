package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.queue.QueueSurvey;
import io.megatrace.view.Programs;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Whom a rank names to Yama. Few kernels for tests have it, so strace shows the calls. */
class PtracerIT extends JobFixture {
  private static final String FORKS = "stand_in.launch(1).all_reduce()\nif os.fork(): os.wait()\n";

  private String daemon;

  @BeforeEach
  void startDaemon() throws Exception {
    daemon = Long.toString(job.daemon().process().pid());
    TracedJob.await("the daemon", () -> QueueSurvey.served(job.queueDirectory()));
  }

  /** The readers that a Python job and its children name, in order. */
  private List<String> named(String variable, String script) throws Exception {
    job.env("NCCL_SIM_LIBRARY", TracedJob.SIM.resolve("libnccl.so.2").toString())
        .env("PYTHONPATH", TracedJob.ROOT.resolve("intercept/sim/python").toString())
        .untraced(
            Programs.require("strace").toString(),
            "-fqqo",
            "calls",
            "-etrace=prctl",
            "-E" + variable + "=" + TracedJob.LIBRARY,
            Programs.require("python3").toString(),
            "-Bc",
            "import ctypes, os, stand_in\n" + script)
        .succeed();
    return Files.readAllLines(job.directory().resolve("calls")).stream()
        .filter(call -> call.contains("PR_SET_PTRACER, "))
        .map(call -> call.replaceFirst(".*PR_SET_PTRACER, (\\w+).*", "$1"))
        .toList();
  }

  @Test
  void aRankAndItsForkedChildNameTheDaemonAlone() throws Exception {
    assertThat(named("LD_PRELOAD", FORKS)).containsExactly(daemon, daemon);
  }

  @Test
  void aJobThatNamesAReaderItselfKeepsIt() throws Exception {
    String script =
        """
        stand_in.end_with_parent = lambda: ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(1))
        stand_in.launch(1).all_reduce()
        """;

    assertThat(named("LD_PRELOAD", script)).containsExactly("1");
  }

  @Test
  void nobodyIsNamedWhereTheJobsOwnChoiceCannotBeSeenOrStacksAreOff() throws Exception {
    assertThat(named("NCCL_PROFILER_PLUGIN", FORKS)).isEmpty();

    job.env("MEGATRACE_STACKS", "0");
    assertThat(named("LD_PRELOAD", FORKS)).isEmpty();
  }
}
