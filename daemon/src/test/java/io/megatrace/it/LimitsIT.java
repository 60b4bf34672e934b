package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.source.Sources;
import io.megatrace.state.RankState;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Past each of the library's limits, a call is logged once or counted as lost. */
class LimitsIT extends JobFixture {
  private static final String LIMITS =
      TracedJob.ROOT.resolve("intercept/target/test/limits").toString();

  @ParameterizedTest
  @CsvSource({"PRELOAD, 5", "PLUGIN, 4", "PLUGIN, 5", "BOTH, 2", "BOTH, 4", "BOTH, 5"})
  void aCallOnOneCommunicatorTooManyIsLost(TracedJob.Door door, String version) throws Exception {
    job.door(door).env("NCCL_SIM_PROFILER_VERSION", version);

    assertThat(play("too-many-communicators", 1).err().lines())
        .singleElement()
        .asString()
        .contains("More than 8192 communicators");

    assertThat(job.drain().err()).contains("too many communicators").doesNotContain("RING_SIZE");
    assertCounts(1_000, 1_000);
    assertThat(job.events(0, Loss.class))
        .allMatch(loss -> loss.cause() == Loss.Cause.TOO_MANY_COMMUNICATORS);
  }

  @Test
  void itIsCountedWhenTheQueueIsFullAsWell() throws Exception {
    job.env("MEGATRACE_RING_SIZE", "256K");
    play("too-many-communicators", 2);
    job.drain();

    assertThat(state().operations() + state().lostOperations()).isEqualTo(4_000);
  }

  @ParameterizedTest
  @EnumSource
  void aCommunicatorThatEndsMakesRoom(TracedJob.Door door) throws Exception {
    job.door(door);
    play("freed-communicator", 1);
    job.drain();

    assertCounts(1_000, 0);
  }

  @ParameterizedTest
  @EnumSource
  void thousandsOfCommunicatorsAreToldApart(TracedJob.Door door) throws Exception {
    job.door(door);
    play("many-communicators", 8);
    job.drain();

    assertCounts(16_000, 0);
    assertThat(job.events(0, Operation.class).stream().map(Operation::comm).distinct())
        .hasSize(8_000);
  }

  @ParameterizedTest
  @CsvSource({"PLUGIN, 5", "BOTH, 4", "BOTH, 5"})
  void eachCallOfAVeryLargeGroupIsLoggedOnce(TracedJob.Door door, String version) throws Exception {
    job.door(door).env("NCCL_SIM_PROFILER_VERSION", version).env("MEGATRACE_RING_SIZE", "64M");
    play("large-group", 1);
    job.drain();

    assertCounts(80_000, 0);
    assertThat(logged(0, "opCount").get(79_999)).isEqualTo("79999");
  }

  @ParameterizedTest
  @EnumSource
  void threadsThatShareALaneLoseNothing(TracedJob.Door door) throws Exception {
    job.door(door);
    play("too-many-threads", 2);
    job.drain();

    assertCounts(6_016, 0);
  }

  @Test
  void aFullQueueCountsTheCallsOfMoreCommunicatorsThanItHasShelves() throws Exception {
    job.door(TracedJob.Door.BOTH).env("MEGATRACE_RING_SIZE", "256K");
    play("full-queue", 1);
    job.drain();

    assertThat(state().lostOperations()).isPositive().isEqualTo(1_002_000 - job.lines(0).size());
  }

  @ParameterizedTest
  @EnumSource
  void aGroupOnMoreStreamsThanCanBeMarkedIsLogged(TracedJob.Door door) throws Exception {
    job.door(door);
    complete(1, "group { loop 26 { send 8 to=0 stream=i; recv 8 from=0 stream=i } }; sync");

    assertCounts(52, 0);
  }

  private TracedJob.Started play(String name, int bursts) throws Exception {
    return job.traced(LIMITS, name, "" + bursts).succeed();
  }

  private void assertCounts(int logged, int lost) throws IOException {
    assertThat(job.lines(0).size()).as("logged").isEqualTo(logged);
    assertThat(state().lostOperations()).as("lost").isEqualTo(lost);
  }

  private RankState state() throws IOException {
    return Sources.states(job.logs()).nodes().get(0).ranks().get(0).state();
  }
}
