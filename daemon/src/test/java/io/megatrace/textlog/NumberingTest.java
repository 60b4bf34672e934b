package io.megatrace.textlog;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Which calls of different ranks are taken for one collective. */
class NumberingTest {
  private static final Map<Integer, List<Event>> HYBRID =
      JobSimulator.events(JobSpec.of(1, 2, 4).steps(12).stageSpread(0.4).syncAfterExchange(true));

  @TempDir Path directory;

  @ParameterizedTest
  @EnumSource(names = {"CURRENT", "PATCHED", "PRELOADED", "NULL_STREAM", "PREFIXED"})
  void namedCollectivesKeepTheirTrueNumbers(LineLayout layout) throws IOException {
    Logs logs = Logs.read(layout.write(directory, HYBRID));

    for (int rank : HYBRID.keySet()) {
      assertThat(collectives(logs.events().get(rank)))
          .extracting(Operation::sequence)
          .isEqualTo(collectives(HYBRID.get(rank)).stream().map(Operation::sequence).toList());
      assertThat(logs.all(rank, Loss.class)).isEmpty();
    }
    assertThat(meetings(logs.events())).isEqualTo(meetings(HYBRID));
  }

  @ParameterizedTest
  @EnumSource(names = {"NO_HASH", "NO_SAVE_COUNT"})
  void tensorParallelPartnersAreFoundByJitter(LineLayout layout) throws IOException {
    Logs logs = Logs.read(layout.write(directory, HYBRID));

    Map<Long, Set<Integer>> members = new HashMap<>();
    for (int rank : HYBRID.keySet()) {
      for (CommReady ready : logs.all(rank, CommReady.class)) {
        members.computeIfAbsent(ready.comm(), comm -> new TreeSet<>()).add(rank);
      }
    }
    assertThat(members.values())
        .contains(Set.of(0, 1), Set.of(2, 3), Set.of(4, 5), Set.of(6, 7), HYBRID.keySet());
  }

  @Test
  void peersAreKeptOnlyWhileEveryMemberLeftALog() throws IOException {
    LineLayout.CURRENT.write(directory, HYBRID);
    assertThat(messages(Logs.read(directory).events().get(4)))
        .isNotEmpty()
        .usingRecursiveFieldByFieldElementComparatorOnFields("kind", "peer", "sequence")
        .isEqualTo(messages(HYBRID.get(4)));

    Files.delete(LineLayout.file(directory, 2));

    assertThat(messages(Logs.read(directory).events().get(4)))
        .allMatch(op -> op.peer() == Event.UNKNOWN);
  }

  @ParameterizedTest
  @EnumSource(names = {"CURRENT", "NO_HASH", "PRELOADED"})
  void aGapIsALossAndTheNumbersGoOn(LineLayout layout) throws IOException {
    layout.write(directory, Logs.dataParallel(100));
    removeLines(2, 40, 57);

    Logs logs = Logs.read(directory);

    Operation after = logs.operations(2).get(40);
    assertThat(logs.events().get(2))
        .containsSequence(new Loss(after.time(), 17, 17, Loss.Cause.GAP), after);
    assertThat(after.sequence()).isEqualTo(57);
    assertThat(after.comm()).isEqualTo(logs.operations(0).get(57).comm());
  }

  @Test
  void communicatorsThatShareACounterAreLinedUpAgainAfterHoles() throws IOException {
    LineLayout.NULL_STREAM.write(directory, HYBRID);
    for (int rank : HYBRID.keySet()) {
      removeLines(rank, 20, 40 + 7 * rank);
    }

    Logs logs = Logs.read(directory);

    Map<Long, Set<Long>> truth = meetings(HYBRID);
    Map<Long, Set<Long>> found = meetings(logs.events());
    found.forEach((time, met) -> assertThat(truth.get(time)).containsAll(met));
    long last = collectives(HYBRID.get(5)).stream().mapToLong(Event::time).max().orElseThrow();
    assertThat(found.get(last)).isEqualTo(truth.get(last));
    assertThat(logs.logs().behind()).isEmpty();
  }

  @Test
  void aFullRingMarksAHoleWhereLinesHaveNoOpCount() throws IOException {
    LineLayout.NO_SAVE_COUNT.write(directory, Logs.dataParallel(10_300));
    removeLines(1, 50, 301);

    Logs logs = Logs.read(directory);

    assertThat(logs.all(1, Loss.class)).hasSize(1);
    assertThat(logs.operations(1).get(50))
        .usingRecursiveComparison()
        .comparingOnlyFields("comm", "sequence", "count")
        .isEqualTo(logs.operations(0).get(301));
  }

  @Test
  void hashesThatNoTwoRanksShareAreNoNames() throws IOException {
    LineLayout.PATCHED.write(directory, Logs.dataParallel(30));
    for (int rank = 0; rank < 4; rank++) {
      Path file = LineLayout.file(directory, rank);
      Files.writeString(file, Files.readString(file).replace("" + Logs.WORLD, "9000" + rank));
    }

    assertThat(Logs.read(directory).all(0, CommReady.class))
        .extracting(CommReady::size)
        .containsExactly(4);
  }

  @Test
  void withTwoMembersThePeerIsTheOther() throws IOException {
    Map<Integer, List<Event>> twoStages = JobSimulator.events(JobSpec.of(1, 2, 2).steps(5));

    Logs logs = Logs.read(LineLayout.PRELOADED.write(directory, twoStages));

    assertThat(messages(logs.events().get(3)))
        .isNotEmpty()
        .usingRecursiveFieldByFieldElementComparatorOnFields("kind", "peer", "sequence")
        .isEqualTo(messages(twoStages.get(3)));
  }

  private void removeLines(int rank, int from, int to) throws IOException {
    List<String> lines = Files.readAllLines(LineLayout.file(directory, rank));
    lines.subList(from, to).clear();
    Files.write(LineLayout.file(directory, rank), lines);
  }

  /** For the time of each call, the times of all calls of the same collective. */
  private static Map<Long, Set<Long>> meetings(Map<Integer, List<Event>> ranks) {
    Map<List<Long>, Set<Long>> byNumber = new HashMap<>();
    Map<Long, Set<Long>> byTime = new HashMap<>();
    for (List<Event> events : ranks.values()) {
      for (Operation op : collectives(events)) {
        Set<Long> met =
            byNumber.computeIfAbsent(List.of(op.comm(), op.sequence()), key -> new TreeSet<>());
        met.add(op.time());
        byTime.put(op.time(), met);
      }
    }
    return byTime;
  }

  private static List<Operation> collectives(List<Event> events) {
    return operations(events, false);
  }

  private static List<Operation> messages(List<Event> events) {
    return operations(events, true);
  }

  private static List<Operation> operations(List<Event> events, boolean pointToPoint) {
    return events.stream()
        .filter(event -> event instanceof Operation op && op.kind().pointToPoint() == pointToPoint)
        .map(Operation.class::cast)
        .toList();
  }
}
