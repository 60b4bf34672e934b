package io.megatrace.view.stats;

import static io.megatrace.diagnose.Trainer.Group.ACROSS;
import static io.megatrace.diagnose.Trainer.Group.NEIGHBOURS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Trainer;
import io.megatrace.diagnose.job.Job;
import io.megatrace.event.OpKind;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@code compare} says of two runs. */
class RunChangesTest {
  /** Steps of 100 ms, and so many more on the host, on the GPU and in one communicator. */
  private static Stats run(String hosts, int steps, int host, int gpu, int wire)
      throws IOException {
    Trainer job = new Trainer(hosts);
    return Stats.of(
        job.steps(
            steps,
            step -> {
              job.host(20 + host)
                  .compute(50 + gpu)
                  .call(NEIGHBOURS, OpKind.ALL_GATHER, 1 << 20, 10);
              job.call(ACROSS, OpKind.ALL_REDUCE, 1 << 20, 20 + wire);
            }));
  }

  private static JsonNode json(RunChanges changes) throws IOException {
    StringWriter out = new StringWriter();
    ChangesJson.write(changes, out);
    return new ObjectMapper().readTree(out.toString());
  }

  private static String text(RunChanges changes) {
    StringWriter out = new StringWriter();
    ChangesText.write(changes, new PrintWriter(out));
    return out.toString();
  }

  @ParameterizedTest
  @CsvSource({"10, 0, 0, host, 0", "0, 10, 0, gpu, 0", "0, 0, 10, communication, 2"})
  void aTenthIsFoundWhereItWent(int host, int gpu, int wire, String cause, int calls)
      throws IOException {
    RunChanges changes = new RunChanges(run("a", 60, 0, 0, 0), run("a", 90, host, gpu, wire));
    JsonNode found = json(changes);

    assertThat(found.get("step_ratio").asDouble()).isCloseTo(1.1, within(0.001));
    assertThat(found.get("cause").asText()).isEqualTo(cause);
    assertThat(found.at("/change/" + cause + "_seconds").asDouble()).isCloseTo(0.01, within(0.001));
    assertThat(found.get("calls"))
        .map(call -> call.get("comm_short_name").asText() + " " + call.get("operation").asText())
        .isEqualTo(List.of("r0-2/2 AllReduce", "r1-3/2 AllReduce").subList(0, calls));
    assertThat(found.get("ranks")).isEmpty();
    assertThat(text(changes)).startsWith("Steps take 10% longer, and most of the difference is in");
  }

  @Test
  void otherHostsAreNamedAndStayText() throws IOException {
    RunChanges changes = new RunChanges(run("a", 30, 0, 0, 0), run("b\033", 30, 0, 0, 0));

    assertThat(json(changes).get("cause").isNull()).isTrue();
    assertThat(text(changes))
        .startsWith("Steps take about as long")
        .containsPattern("hosts +a0, a1 +b\\\\x1b0, b\\\\x1b1");
  }

  @Test
  void aRunWithoutStepsHasNoRatio() throws IOException {
    RunChanges changes = new RunChanges(run("a", 30, 0, 0, 0), run("a", 1, 0, 0, 0));

    assertThat(json(changes).get("step_ratio").isNull()).isTrue();
    assertThat(text(changes)).contains("cannot be compared", "AFTER: no steps were found");
  }

  @Test
  void settingsThatWereChangedSetOrUnsetDiffer() {
    Job job = Job.of(new Trainer("a").nodes(), Thresholds.DEFAULT);
    SetUp before = new SetUp(job, Optional.of(Map.of("NCCL_ALGO", "Ring", "NCCL_DEBUG", "WARN")));
    SetUp after =
        new SetUp(
            job,
            Optional.of(Map.of("NCCL_ALGO", "Tree", "NCCL_DEBUG", "WARN", "NCCL_PROTO", "LL")));

    assertThat(before.against(after))
        .containsExactly(
            new SetUp.Difference("NCCL_ALGO", List.of("Ring"), List.of("Tree")),
            new SetUp.Difference("NCCL_PROTO", List.of(), List.of("LL")));
    assertThat(before.against(new SetUp(job, Optional.empty()))).isEmpty();
  }
}
