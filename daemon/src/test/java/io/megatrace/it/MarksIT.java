package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.GpuProgress;
import io.megatrace.event.GpuProgress.State;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Operation;
import io.megatrace.it.TracedJob.Door;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What the library records of the GPU's progress, on the stand-in's driver. */
class MarksIT extends JobFixture {
  /** Long enough for the library to speak of a state that lasts. */
  private static final String STAND_STILL = "; sleep 2s; exit";

  @ParameterizedTest
  @EnumSource(Door.class)
  void eachLaunchIsDoneOnceAndInOrder(Door door) throws Exception {
    job.door(door);
    job.env("NCCL_SIM_GPU", "off");
    complete(2, "burst 2000; group { allreduce 1; allreduce 2 stream=7; allreduce 3 }; sync");
    List<Operation> operations = job.events(0, Operation.class);
    List<GpuProgress> done = progress(0).stream().filter(p -> p.state() == State.DONE).toList();
    assertThat(done).hasSize(2001).allMatch(p -> p.flags() == 0);
    for (int i = 0; i < done.size(); i++) {
      GpuProgress launch = done.get(i);
      assertThat(launch.first()).isEqualTo(operations.get(i).id());
      assertThat(List.of(launch.reachedAfter(), launch.reachedBy(), launch.time())).isSorted();
    }
    assertThat(done.get(2000).last()).isEqualTo(operations.get(2002).id());
  }

  @ParameterizedTest
  @EnumSource(Door.class)
  void workEnqueuedOnAnyStreamOfAnOpenGroupHoldsItUp(Door door) throws Exception {
    job.door(door);
    complete(
        2,
        "allreduce 1; sync; group { allreduce 2; allreduce 3 stream=7;"
            + " if rank==1 { compute forever stream=7 } }"
            + STAND_STILL);
    assertThat(newest(1).state()).isEqualTo(State.WAITING);
    assertThat(newest(1).exact()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"1ms, DONE", "forever, BUSY"})
  void theStreamTellsOfALastLaunchWithoutMarks(String compute, State state) throws Exception {
    // A group of this many streams is never marked, however slow the machine is.
    String unmarked =
        "group { loop 23 { allreduce 2 stream=10+i }; allreduce 2; allreduce 2 stream=9 }";
    complete(1, "allreduce 1; sync; compute " + compute + "; " + unmarked + STAND_STILL);
    assertThat(newest(0).is(GpuProgress.TAIL)).isTrue();
    assertThat(newest(0).state()).isEqualTo(state);
  }

  @Test
  void aTightLoopIsMarkedOnlyNowAndThen() throws Exception {
    job.env("NCCL_SIM_GPU", "off");
    complete(1, "burst 100000");
    List<Operation> operations = job.events(0, Operation.class);
    double seconds = (operations.get(99_999).time() - operations.get(0).time()) / 1e9;
    assertThat(progress(0))
        .filteredOn(GpuProgress::timed)
        .hasSizeBetween(2048, 2050 + (int) (2250 * seconds))
        .anyMatch(p -> p.is(GpuProgress.AFTER_GAP));
  }

  @ParameterizedTest
  @EnumSource(Door.class)
  void aLaunchAfterTheCallHasReturnedIsNeverTakenForDone(Door door) throws Exception {
    job.door(door);
    complete(2, "init blocking=0; if rank==0 { allreduce 1 }" + STAND_STILL);
    assertThat(progress(0)).isNotEmpty().allMatch(p -> p.state() == State.INSIDE);
    assertThat(newest(0).is(GpuProgress.OPEN_ENDED))
        .as("only the preload hears the poll that says it is launched")
        .isEqualTo(door == Door.PLUGIN);
  }

  @Test
  void anAbortedLaunchIsNotDone() throws Exception {
    complete(2, "if rank==0 { allreduce 1 }; sleep 300ms; abort");
    assertThat(newest(0).state()).isEqualTo(State.LOST);
  }

  @ParameterizedTest
  @CsvSource({"'', BOTH, 0", "'', PRELOAD, 0", "-dlsym, BOTH, 0", "'', BOTH, 1"})
  void eachReplayIsCountedOnceAndMarked(String binding, Door door, String network)
      throws Exception {
    job.door(door).env("NCCL_SIM_NETWORK", network);
    String script =
        "capture { allreduce 1; group { send 2 to=1-rank; recv 2 from=1-rank } }; replay 3; sync";
    job.traced(SIM_JOB + binding, "-n", "2", script).succeed();
    job.drain();
    assertThat(job.events(0, Operation.class)).filteredOn(o -> o.is(Operation.REPLAY)).hasSize(9);
    assertThat(logged(0, "Fun", "opCount")).hasSize(9).contains("AllReduce 2", "Send 2", "Recv 2");
    assertThat(progress(0))
        .filteredOn(p -> p.state() == State.DONE && p.is(GpuProgress.GRAPH))
        .hasSize(3);
  }

  @Test
  void theLatestProgressOutlivesAFullRing() throws Exception {
    job.env("MEGATRACE_RING_SIZE", "256K").env("NCCL_SIM_BANDWIDTH", "0");
    complete(1, "burst 8000; sync; sleep 1s; compute forever; allreduce 1" + STAND_STILL);
    assertThat(newest(0).state()).isEqualTo(State.WAITING);
  }

  @ParameterizedTest
  @CsvSource({
    "BOTH, NCCL_SIM_DRIVER, 0, allreduce 1, NO_DRIVER, 0",
    "PLUGIN, NCCL_SIM_PROFILER_VERSION, 4, allreduce 1, NO_STREAM, 0",
    "BOTH, NCCL_SIM_DRIVER, 1, driverfault 2 in=cuEventCreate; allreduce 1, FAILED, 2",
    "BOTH, NCCL_SIM_DRIVER, 1, compute 200ms; fault 214; allreduce 1, STICKY, 214"
  })
  void saysWhyTheGpuIsNotSeen(
      Door door, String name, String value, String script, GpuStatus.Sight sight, int error)
      throws Exception {
    job.door(door).env(name, value);
    complete(2, script + "; sleep 1s; exit");
    assertThat(job.events(0, GpuStatus.class))
        .last()
        .extracting(GpuStatus::sight, GpuStatus::error)
        .containsExactly(sight, error);
  }

  private List<GpuProgress> progress(int rank) throws Exception {
    return job.events(rank, GpuProgress.class);
  }

  private GpuProgress newest(int rank) throws Exception {
    List<GpuProgress> all = progress(rank);
    assertThat(all).isNotEmpty();
    return all.get(all.size() - 1);
  }
}
