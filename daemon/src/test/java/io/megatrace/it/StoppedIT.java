package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.it.TracedJob.Started;
import io.megatrace.source.Sources;
import io.megatrace.view.Programs;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ranks of a healthy pipeline are stopped by a signal. */
class StoppedIT extends JobFixture {
  private static final Thresholds THRESHOLDS =
      new Thresholds(Duration.ofSeconds(5), Duration.ofMinutes(10));
  private static final String PIPELINE =
      "loop { if rank>0 { recv 1K from=rank-1; sync }; sleep 20ms;"
          + " if rank<size-1 { send 1K to=rank+1 }; allreduce 4K; sync }";

  private final List<Started> ranks = new ArrayList<>();
  private Started daemon;

  @BeforeEach
  void startJob() throws Exception {
    daemon = job.daemon();
    job.env("WORLD_SIZE", "4").env("NCCL_MEGATRACE_SENSTIME", "500");
    for (int rank = 0; rank < 4; rank++) {
      ranks.add(job.env("RANK", "" + rank).traced(SIM_JOB, "--meet", "meet", PIPELINE));
    }
    TracedJob.await("some steps", () -> job.lines(3).size() > 40);
    awaitState(4);
  }

  private String verdict() throws Exception {
    return FindingText.of(Sources.states(job.logs()).diagnose(THRESHOLDS));
  }

  private static void signal(String name, List<Started> programs) throws Exception {
    List<String> command = new ArrayList<>(List.of("kill", "-" + name));
    programs.forEach(program -> command.add(Long.toString(program.process().pid())));
    assertThat(new ProcessBuilder(command).start().waitFor()).isZero();
  }

  @Test
  void oneThatIsStoppedIsTheCulprit() throws Exception {
    signal("STOP", ranks.subList(2, 3));

    assertThat(Programs.await(this::verdict, text -> text.contains("was stopped by a signal")))
        .contains("Rank 2's process was stopped", "  culprit   rank 2 ")
        .containsOnlyOnce("culprit");
  }

  /** With CUDA, a data loader's worker does that. Here the test takes the lock in its place. */
  @Test
  void oneThatIsKilledIsDeadThoughItsLockIsStillHeld() throws Exception {
    Path control = job.queue(2).resolve("control");
    signal("STOP", List.of(daemon));
    ranks.get(2).kill();

    try (FileChannel file = FileChannel.open(control, StandardOpenOption.WRITE)) {
      file.lock(0, 1, false);
      signal("CONT", List.of(daemon));

      assertThat(Programs.await(this::verdict, text -> text.contains("culprit")))
          .startsWith("dead-rank: Rank 2 ");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aJobThatIsSuspendedWholeHasNone(boolean withItsDaemon) throws Exception {
    List<Started> all = new ArrayList<>(ranks);
    all.addAll(withItsDaemon ? List.of(daemon) : List.of());
    signal("STOP", all);
    Thread.sleep(10_000);
    String during = verdict();
    int lines = job.lines(3).size();

    signal("CONT", all);
    TracedJob.await("more steps", () -> job.lines(3).size() > lines + 100);

    assertThat(during).doesNotContain("missing-call", "-stall");
    assertThat(during.contains("the job is suspended")).isNotEqualTo(withItsDaemon);
    assertThat(verdict()).contains("The job was suspended for").doesNotContain("pause:");
  }
}
