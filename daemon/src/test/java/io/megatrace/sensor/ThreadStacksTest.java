package io.megatrace.sensor;

import static io.megatrace.evidence.TestStacks.TORCH;
import static io.megatrace.evidence.TestStacks.stack;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.Stacks;
import io.megatrace.sensor.PySpy.PythonThread;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ThreadStacksTest {
  private static final String PYTHON = "/usr/lib/python3.12/";
  private static final PeerWaits SELF = new PeerWaits(ProcEntry.of(ProcessHandle.current().pid()));

  private static PythonThread thread(String... frames) {
    return new PythonThread("thread", stack(frames));
  }

  private static Stacks join(Stacks before, PythonThread... threads) throws InterruptedException {
    return ThreadStacks.join(List.of(threads), List.of(), Optional.ofNullable(before), SELF);
  }

  private static List<PythonThread> recorded(String name) throws IOException {
    try (InputStream json = PySpy.class.getResourceAsStream("/py-spy/" + name + ".json")) {
      return PySpy.parse(new String(json.readAllBytes(), StandardCharsets.UTF_8));
    }
  }

  @Test
  void aBusyWorkerThatCannotBeReadAgainKeepsItsLine() throws Exception {
    PythonThread busy = recorded("worker-0").get(0);
    PythonThread idle = recorded("worker-1").get(0);
    Stacks first = ThreadStacks.join(recorded("rank"), List.of(busy, idle), Optional.empty(), SELF);
    PythonThread resting = new PythonThread("", CallStack.EMPTY);

    assertThat(first.inWorker()).isPositive();
    assertThat(ThreadStacks.join(recorded("rank"), List.of(), Optional.of(first), SELF))
        .isEqualTo(first);
    assertThat(
            ThreadStacks.join(recorded("rank"), List.of(resting, resting), Optional.of(first), SELF)
                .inWorker())
        .isZero();
  }

  @Test
  void aRealDataLoaderIsFollowedIntoTheWorkerThatIsBusy() throws Exception {
    List<PythonThread> workers = List.of(recorded("worker-0").get(0), recorded("worker-1").get(0));

    Stacks stacks = ThreadStacks.join(recorded("rank"), workers, Optional.empty(), SELF);

    assertThat(stacks.main().lines())
        .startsWith(
            "__getitem__ (stuck.py:48)",
            "fetch (torch/utils/data/_utils/fetch.py:54)",
            "_worker_loop (torch/utils/data/_utils/worker.py:358)",
            "wait (threading.py:359)")
        .endsWith("train (stuck.py:54)", "loader (stuck.py:66)", "<module> (stuck.py:123)");
    assertThat(stacks.inWorker()).isEqualTo(3);
    assertThat(stacks.awaitsPeers()).isFalse();
  }

  @Test
  void aRankThatEndsItsProcessGroupAwaitsNobody() throws Exception {
    String place = " " + TORCH + "distributed/distributed_c10d.py:2100";

    assertThat(join(null, thread("barrier" + place, "main /job/t.py:9")).awaitsPeers()).isTrue();
    assertThat(
            join(null, thread("destroy_process_group" + place, "main /job/t.py:9")).awaitsPeers())
        .isFalse();
  }

  @Test
  void theJobMayRunInAnotherThreadThanTheMainOne() throws Exception {
    PythonThread serving = thread("main_loop " + PYTHON + "site-packages/ray/worker.py:879");

    assertThat(join(null, serving, thread("step /job/train.py:7")).main().place())
        .isEqualTo("step (train.py:7)");
  }

  @Test
  void aLineThatHasChangedOnceIsNotSteadyAgain() throws Exception {
    PythonThread here = thread("parse /job/a.py:1", "main /job/a.py:9");
    PythonThread there = thread("parse /job/a.py:2", "main /job/a.py:9");

    assertThat(join(join(null, here), here).steady()).isTrue();
    assertThat(join(join(join(null, here), there), there).steady()).isFalse();
  }

  @Test
  void workWithinALibraryLeavesTheUsersLineSteady() throws Exception {
    String caller = "checkpoint /job/a.py:9";
    Stacks first = join(null, thread("save " + TORCH + "serialization.py:1", caller));

    assertThat(join(first, thread("save " + TORCH + "serialization.py:2", caller)).steady())
        .isTrue();
  }

  @Test
  void ofManyThreadsThoseInOwnCodeAreKept() throws Exception {
    PythonThread[] threads =
        IntStream.rangeClosed(0, 100)
            .mapToObj(n -> thread("run " + (n % 100 == 0 ? "/job/" : PYTHON) + "a.py:" + n))
            .toArray(PythonThread[]::new);

    List<Stacks.Other> others = join(null, threads).others();

    assertThat(others).hasSize(16);
    assertThat(others.get(0).stack()).isEqualTo(threads[100].stack());
  }

  @Test
  void aCallOfAStoreIsKnownByItsLine(@TempDir Path folder)
      throws IOException, InterruptedException {
    String calls = "store.wait(['key'])\ncache.wait()\n";
    Path ranks = Files.writeString(folder.resolve("a.py"), "import torch.distributed\n" + calls);
    Path other = Files.writeString(folder.resolve("b.py"), "import zarr\n" + calls);

    assertThat(SELF.awaitedIn(stack("f " + ranks + ":2"))).isTrue();
    assertThat(SELF.awaitedIn(stack("f " + ranks + ":3"))).isFalse();
    assertThat(SELF.awaitedIn(stack("f " + other + ":2"))).isFalse();
    assertThat(SELF.awaitedIn(stack("f /no/such.py:2"))).isFalse();
  }

  @Test
  void aThreadThatJoinsIsFollowedIntoTheOnlyOtherInOwnCode() throws Exception {
    PythonThread main = thread("join " + PYTHON + "threading.py:1147", "<module> /job/a.py:19");
    PythonThread work = thread("save /job/a.py:13", "run " + PYTHON + "threading.py:1010");

    assertThat(join(null, main, work).main().place()).isEqualTo("save (a.py:13)");
    assertThat(join(null, main, work, thread("beat /job/a.py:3")).main().place())
        .isEqualTo("join (a.py:19)");
  }
}
