package io.megatrace.watch.kafka;

import static io.megatrace.watch.TestFindings.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.simulate.JobSpec;
import io.megatrace.simulate.Simulation;
import io.megatrace.state.NodeState;
import io.megatrace.watch.Beats;
import io.megatrace.watch.FakeClock;
import io.megatrace.watch.Journal;
import io.megatrace.watch.StateSource;
import io.megatrace.watch.Watcher;
import io.megatrace.watch.kafka.SimulatedMessages.Message;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A watcher over the table, in simulated time, with every mishap that a topic can hold. */
@Tag("slow")
class JobTableTest {
  private static final Duration TAIL = Duration.ofSeconds(50);
  private static final String HANG = "a appeared missing-call [5]";

  private final FakeClock clock = new FakeClock();
  private final Journal journal = new Journal(clock);
  private JobTable table = new JobTable(JobTable.Limits.forHeap(), journal.warnings()::add);
  private final Watcher watcher =
      journal.watch(new TableSource(() -> table, clock), Journal.POLICY);

  /** Eight ranks on four nodes, at about a second a step. */
  private static JobSpec job(int steps) {
    return JobSpec.of(4, 2, 1).ranksPerHost(2).steps(steps).layers(2, 150_000_000);
  }

  private static List<Message> hung() {
    return SimulatedMessages.of(job(20).plant(FindingKind.MISSING_CALL, 5), "a", TAIL);
  }

  private void deliver(Stream<Message> messages) {
    for (Message message : messages.sorted(Comparator.comparingLong(Message::at)).toList()) {
      clock.reach(message.at());
      table.accept(message.value(), clock.unixMillis(), clock.nanos());
      watcher.step();
    }
  }

  /** Nothing leaves a node from {@code from} until it is back; they return six seconds apart. */
  private static Stream<Message> withOutage(List<Message> messages, long from, long to) {
    return messages.stream()
        .filter(m -> m.at() < from * SECOND || m.at() > (to + 6L * m.host()) * SECOND);
  }

  @ParameterizedTest
  @EnumSource(
      value = FindingKind.class,
      names = {
        "MISSING_CALL",
        "GPU_STALL",
        "NETWORK_STALL",
        "MISMATCH",
        "DEADLOCK",
        "DEAD_RANK",
        "EARLY_EXIT",
        "FAILED_CALL",
        "INIT_STALL"
      })
  void eachHangIsToldOnceAsDiagnoseWouldTellIt(FindingKind kind) {
    JobSpec job = job(20).detail(JobSpec.Detail.GPU).plant(kind, 5);
    Finding expected = Simulation.of(job).diagnose().findings().get(0);
    deliver(SimulatedMessages.of(job, "a", Duration.ofSeconds(40)).stream());
    assertThat(expected.kind()).isEqualTo(kind);
    assertThat(journal.notices())
        .containsExactly("a appeared " + kind.label() + " " + expected.culprits());
  }

  @Test
  void aHangIsReportedWithinOneWindowOfTheThresholdAndActedOnAfterAMinute() {
    List<Message> messages = new ArrayList<>();
    Beats beats =
        new Beats(
            job(20).plant(FindingKind.MISSING_CALL, 5),
            "a",
            3000,
            (at, host, state) -> messages.add(SimulatedMessages.of(at, host, state)));
    beats.play(Duration.ofSeconds(100));
    deliver(messages.stream());
    assertThat(journal.notices()).containsExactly(HANG, "a action missing-call [5]");
    assertThat(journal.times().get(0) - beats.lastProgress(5)).isBetween(10 * SECOND, 14 * SECOND);
    assertThat(journal.times().get(1) - beats.lastProgress(5)).isBetween(60 * SECOND, 64 * SECOND);
  }

  @Test
  void duplicateLateAndDamagedMessagesChangeNothing() {
    Random random = new Random(7);
    List<Message> messages = new ArrayList<>(hung());
    long end = messages.get(messages.size() - 1).at();
    int damaged = 0;
    for (Message message : List.copyOf(messages)) {
      messages.add(message);
      messages.add(message.delayedTo(random.nextLong(message.at(), end + 1)));
      for (int i = 0; i < 10; i++, damaged++) {
        byte[] value = i == 0 ? null : EnvelopeTest.mutated(message.value(), random);
        messages.add(new Message(message.at() - 1, 0, message.key(), value));
      }
    }
    messages.add(new Message(0, 0, null, new byte[Envelope.MAX_BYTES + 1]));
    deliver(messages.stream());
    assertThat(journal.notices()).containsExactly(HANG);
    assertThat(table.rejected()).isEqualTo(damaged + 1);
  }

  @Test
  void nonsenseBehindAGoodChecksumLeavesOtherJobsAlone() {
    Random random = new Random(8);
    List<Message> messages = new ArrayList<>(hung());
    for (Message message : SimulatedMessages.of(job(20), "other", TAIL)) {
      for (int i = 0; i < 30; i++) {
        byte[] value = EnvelopeTest.resealed(EnvelopeTest.mutated(message.value(), random));
        messages.add(new Message(message.at(), message.host(), message.key(), value));
      }
    }
    deliver(messages.stream());
    assertThat(journal.notices())
        .filteredOn(notice -> notice.startsWith("a "))
        .containsExactly(HANG);
    assertThat(table.rejected()).isPositive();
  }

  @Test
  void aStateFromTheFarFutureKillsNoNode() throws Exception {
    List<Message> messages = new ArrayList<>(hung());
    Envelope real = Envelope.parse(messages.get(5).value());
    Envelope future =
        new Envelope(
            real.origin(),
            1234,
            1,
            real.heartbeat() + 86_400 * SECOND,
            3000,
            false,
            real.pulse(),
            real.state());
    messages.add(new Message(messages.get(6).at(), 0, future.key(), future.toBytes()));
    deliver(messages.stream());
    assertThat(journal.notices()).containsExactly(HANG);
    assertThat(journal.warnings()).singleElement().asString().contains("more than an hour");
  }

  @Test
  void aNodeWhoseStateIsTooLargeIsLeftOutAndNotAccused() throws Exception {
    List<Message> messages = new ArrayList<>();
    for (Message message : hung()) {
      boolean shrunk = message.host() == 0 && message.at() > 5 * SECOND;
      byte[] header = Envelope.parse(message.value()).withState(new byte[0]).toBytes();
      messages.add(shrunk ? new Message(message.at(), 0, message.key(), header) : message);
    }
    deliver(messages.stream());
    assertThat(journal.notices()).containsExactly(HANG);
    assertThat(journal.warnings()).isNotEmpty().allMatch(warning -> warning.contains("too large"));
  }

  @Test
  void nodesThatReturnOneByOneAfterAnOutageAreNotDead() {
    deliver(withOutage(SimulatedMessages.of(job(120).running(), "a", Duration.ZERO), 10, 50));
    assertThat(clock.nanos()).isGreaterThan(75 * SECOND);
    assertThat(journal.notices()).isEmpty();
  }

  @Test
  void anOutageDuringAHangNeitherClearsNorChangesIt() {
    JobSpec job = job(20).plant(FindingKind.MISSING_CALL, 5);
    deliver(withOutage(SimulatedMessages.of(job, "a", Duration.ofSeconds(120)), 40, 90));
    assertThat(journal.notices()).containsExactly(HANG, "a action missing-call [5]");
  }

  @Test
  void aNodeThatDiedDuringAnOutageIsNamedOnceTheOthersAreBack() {
    Stream<Message> messages =
        withOutage(
            SimulatedMessages.of(
                job(20).plant(FindingKind.MISSING_CALL, 5), "a", Duration.ofSeconds(58)),
            7,
            25);
    deliver(messages.filter(message -> message.host() != 2 || message.at() < 7 * SECOND));
    assertThat(journal.notices())
        .containsExactly("a appeared dead-rank [4, 5]", "a action dead-rank [4, 5]");
    assertThat(journal.times().get(0)).isBetween(50 * SECOND, 60 * SECOND);
  }

  @Test
  void jobsAreToldApartWithOrWithoutIdsWhateverTheirNodesCallThem() {
    List<Message> messages = new ArrayList<>();
    for (int seed = 1; seed <= 6; seed++) {
      String id = seed <= 2 ? "" : seed <= 4 ? "same-id" : "id" + seed;
      String place = "/" + seed;
      JobSpec job = job(20).seed(seed).plant(FindingKind.MISSING_CALL, seed);
      new Beats(
              job,
              "",
              3000,
              (at, host, state) ->
                  messages.add(
                      SimulatedMessages.of(at, host, renamed(state, "run~" + host, place), id)))
          .play(TAIL);
    }
    deliver(messages.stream());
    assertThat(table.jobs()).hasSize(6).allMatch(job -> job.nodes().size() == 4);
    assertThat(table.jobs()).extracting(KafkaJob::name).doesNotHaveDuplicates();
    assertThat(
            journal.notices().stream()
                .map(line -> line.replaceAll(".* appeared missing-call ", "")))
        .containsExactlyInAnyOrder("[1]", "[2]", "[3]", "[4]", "[5]", "[6]");
  }

  @Test
  void ranksThatTheirDaemonMovesToAnotherRunLeaveNoDeadNodeBehind() {
    List<Message> messages = new ArrayList<>();
    Beats.Sink sink =
        (at, host, state) -> {
          String run = host == 1 && at < 3 * SECOND ? "first guess" : "a";
          messages.add(SimulatedMessages.of(at, host, renamed(state, run, ""), "a"));
        };
    new Beats(job(20).plant(FindingKind.MISSING_CALL, 5), "a", 3000, sink).play(TAIL);
    messages.add(messages.get(1).delayedTo(20 * SECOND));
    deliver(messages.stream());
    assertThat(table.jobs()).hasSize(1);
    assertThat(journal.notices()).containsExactly(HANG);
  }

  @Test
  void aNodeThatANewDaemonNamesAnewIsTheSameNode() {
    List<Message> messages = new ArrayList<>();
    Beats.Sink sink =
        (at, host, state) -> {
          String suffix = host == 1 && at > 4 * SECOND ? "/anew" : "";
          messages.add(SimulatedMessages.of(at, host, renamed(state, "a", suffix), "a"));
        };
    new Beats(job(20).plant(FindingKind.MISSING_CALL, 5), "a", 3000, sink).play(TAIL);
    deliver(messages.stream());
    assertThat(table.jobs()).hasSize(1);
    assertThat(journal.notices()).containsExactly(HANG);
  }

  @Test
  void aSnapshotKeepsTheStatesOfItsMoment() {
    List<Message> messages = hung();
    deliver(messages.stream().filter(message -> message.at() < 7 * SECOND));
    KafkaJob job = table.jobs().iterator().next();
    List<Long> heartbeats = job.states().stream().map(NodeState::heartbeat).toList();
    Supplier<List<NodeState>> snapshot = job.snapshot();
    deliver(messages.stream());
    assertThat(snapshot.get()).extracting(NodeState::heartbeat).hasSize(4).isEqualTo(heartbeats);
  }

  @Test
  void headersAloneTellABusyJobFromOneThatHasStopped() {
    List<Message> messages = hung();
    deliver(messages.stream().filter(message -> message.at() < 7 * SECOND));
    assertThat(table.jobs()).singleElement().matches(job -> job.busy(Duration.ofSeconds(10)));
    deliver(messages.stream());
    assertThat(table.jobs()).noneMatch(job -> job.busy(Duration.ofDays(1)));
  }

  @Test
  void aNodeThatFallsSilentWhileTheOthersAreHeardIsDead() {
    JobSpec job = SimulatedMessages.jobThatLosesANode();
    deliver(SimulatedMessages.of(job, "a", Duration.ofSeconds(14)).stream());
    assertThat(journal.notices())
        .containsExactly(
            "a appeared dead-rank " + Simulation.of(job).truth().orElseThrow().culprits());
  }

  private static NodeState renamed(NodeState state, String run, String place) {
    return new NodeState(
        run, state.node() + place, state.host(), state.heartbeat(), 3000, false, state.ranks());
  }

  @ParameterizedTest
  @CsvSource({"2048, 1, 5, true", "2048, 1, 6, false", "2048, 2, 0, false", "2046, 1, 0, false"})
  void aLargeJobsFirstVerdictWaitsTwoWindowsForAllItsNodes(
      int size, int heard, int seconds, boolean held) {
    long heartbeat = clock.unixMillis() * 1_000_000;
    for (int node = 0; node < heard; node++) {
      List<Integer> ranks =
          IntStream.range(node * size / 2, (node + 1) * size / 2).boxed().toList();
      StateOrigin origin = new StateOrigin("a", "a", "node" + node, heartbeat, 7, size, ranks);
      Envelope envelope =
          new Envelope(origin, node, 1, heartbeat, 3000, false, new Pulse(0, 0), new byte[0]);
      table.accept(envelope.toBytes(), clock.unixMillis(), clock.nanos());
    }
    table.settle(clock.nanos() + seconds * SECOND, 0);
    assertThat(table.jobs()).extracting(KafkaJob::held).containsExactly(held);
  }

  @Test
  void aSilentJobIsForgottenAndLateCopiesDoNotReviveIt() {
    List<Message> messages = hung();
    deliver(messages.stream());
    clock.reach(clock.nanos() + StateSource.FORGET_AFTER.toNanos() + 1);
    watcher.step();
    deliver(messages.stream());
    assertThat(journal.notices())
        .containsExactly(HANG, "a cleared missing-call [5] the job is no longer heard from");
    assertThat(table.jobs()).isEmpty();
  }

  @Test
  void aWatcherThatStartsLateTellsOfNoJobThatIsLongGone() {
    clock.reach(600 * SECOND);
    SimulatedMessages.of(job(20).plant(FindingKind.MISSING_CALL, 5), "a", Duration.ofSeconds(100))
        .forEach(message -> table.accept(message.value(), clock.unixMillis(), clock.nanos()));
    watcher.step();
    watcher.step();
    assertThat(table.jobs()).hasSize(1);
    assertThat(journal.notices()).isEmpty();
  }

  @Test
  void pastTheLimitNewJobsAreRefusedAndThoseThatRunAreKept() {
    table = new JobTable(new JobTable.Limits(1, 1 << 20), journal.warnings()::add);
    Stream<Message> other =
        SimulatedMessages.of(job(20).seed(2), "b", Duration.ZERO).stream()
            .map(message -> message.delayedTo(message.at() + SECOND))
            .limit(8);
    deliver(Stream.concat(hung().stream(), other));
    assertThat(journal.notices()).containsExactly(HANG);
    assertThat(journal.warnings())
        .hasSize(8)
        .allMatch(warning -> warning.contains("limit of 1 jobs"));
  }
}
