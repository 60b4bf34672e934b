package io.megatrace.state;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.cli.Recordings;
import io.megatrace.diagnose.Diagnosis;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.fuzz.Fuzz;
import io.megatrace.source.Sources;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A state with marks and readings that is wrong behind good checksums is refused or judged. */
class StateFuzzTest {
  @ParameterizedTest
  @ValueSource(strings = {"gpu-stall", "loader-hang"})
  void aRankAndItsReadings(String run, @TempDir Path logs) throws IOException {
    Recordings.unpack("history-4-state-2.zip", logs);
    NodeState node = Sources.states(logs.resolve("runs").resolve(run)).nodes().get(0);

    double judged =
        Fuzz.rounds(
            500,
            random -> {
              List<NodeState.Rank> ranks = new ArrayList<>(node.ranks());
              int chosen = random.nextInt(ranks.size());
              NodeState.Rank rank = ranks.get(chosen);
              StateOutput out = new StateOutput();
              rank.state().write(out);
              StoredReadings.write(out, rank.state().readings());
              StateInput in =
                  new StateInput(Fuzz.mangle(out.toByteArray(), random), StateCodec.VERSION);
              try {
                RankState state = RankState.read(in, rank.lookedAt());
                state.keep(StoredReadings.read(in));
                ranks.set(chosen, new NodeState.Rank(state, rank.aliveAt(), rank.lookedAt()));
              } catch (IOException refusal) {
                assertThat(refusal).hasMessageFindingMatch("state|format version");
                return false;
              }
              List<NodeState> nodes = List.of(node.with(ranks));
              assertThat(
                      FindingText.of(
                          Diagnosis.diagnose(nodes, node.heartbeat(), Thresholds.DEFAULT)))
                  .endsWith("\n");
              return true;
            });

    assertThat(judged).isBetween(0.05, 0.95);
  }
}
