package io.megatrace.campaign;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.campaign.Round.Excuse;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.evidence.CgroupState;
import io.megatrace.evidence.GpuClocks;
import io.megatrace.evidence.HardwareState;
import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Stacks;
import io.megatrace.evidence.Suspensions;
import io.megatrace.evidence.Topic;
import io.megatrace.evidence.XidErrors;
import io.megatrace.source.Sources;
import io.megatrace.source.States;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.store.ranklog.RankLogWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Holds a round's log directory against its ledger. */
final class Audit {
  private static final long SECOND = 1_000_000_000;
  private static final Pattern LINE =
      Pattern.compile(
          "(?:\\[[^]]*] ){0,4}\\[save_count \\d+] \\[(\\d+)\\.(\\d{9})] \\[Rank \\d+] "
              + "(?:\\[PCI [^]]*] )?\\[?Fun \\w+]? \\[?Data (\\d+)]? \\[?stream \\w+]? "
              + "\\[?opCount (\\d+)]? \\[?groupHash [-\\w]+]?");
  private static final Pattern UNRECORDED = Pattern.compile("(\\d+) operations were not recorded");
  private static final List<Topic<?>> TOPICS =
      List.of(
          Stacks.TOPIC,
          ProcessState.TOPIC,
          CgroupState.TOPIC,
          Suspensions.TOPIC,
          HardwareState.GPU,
          HardwareState.PORTS,
          GpuClocks.TOPIC,
          XidErrors.TOPIC);

  /** What the files say of one pid. */
  private static final class Account {
    final Set<Long> counts = new HashSet<>();
    long lost;
    long removed;

    /** Operations that the history has and the rank log no longer does. */
    long unlisted;
  }

  private record Line(long time, long count, long opCount) {}

  private final Stage stage;
  private final Round round;
  private final Instant started;
  private final Map<Integer, Account> accounts = new HashMap<>();

  Audit(Stage stage, Round round, Instant started) {
    this.stage = stage;
    this.round = round;
    this.started = started;
  }

  /** Throws an {@link AssertionError} that says what is wrong, if anything is. */
  Score check() throws Exception {
    checkJob();
    Map<Integer, Map<Long, Boolean>> made = round.ledger.read();
    for (Path run : AtomicFiles.list(stage.reach(round.logs).resolve("runs"), "[!.]*")) {
      for (Recording.Stream stream : RunDirectory.find(run).orElseThrow().streams()) {
        read(run, stream);
      }
    }
    if (round.excused(Excuse.REFUSED) || round.excused(Excuse.UNTRACED)) {
      return unread(made.values().stream().mapToLong(Map::size).sum());
    }
    Score score = Score.PASSED;
    for (Map.Entry<Integer, Map<Long, Boolean>> process : made.entrySet()) {
      score = score.plus(balance(process.getValue(), accounts.remove(process.getKey())));
    }
    accounts.values().forEach(idle -> balance(Map.of(), idle));
    return score;
  }

  private void checkJob() throws InterruptedException {
    assertThat(round.said("WRONG")).as("wrong results").isZero();
    assertThat(round.job.status()).as(round.job::err).isEqualTo(round.status);
    assertThat(round.said("is right")).as("right results").isEqualTo(round.ranks * Round.PHASES);
  }

  private Score unread(long calls) {
    assertThat(accounts.keySet()).as("processes with logs").isEmpty();
    if (round.excused(Excuse.REFUSED)) {
      return Score.PASSED.plus(Score.ofCalls(0, 0, calls));
    }
    long told =
        UNRECORDED
            .matcher(round.job.err())
            .results()
            .mapToLong(n -> Long.parseLong(n.group(1)))
            .sum();
    assertThat(told).as("calls said to be unrecorded").isEqualTo(calls);
    return Score.PASSED.plus(Score.ofCalls(0, calls, 0));
  }

  private void read(Path run, Recording.Stream stream) throws IOException {
    Account account = accounts.computeIfAbsent(stream.info().pid(), pid -> new Account());
    List<Line> history = new ArrayList<>();
    List<RankEnd.How> ends = new ArrayList<>();
    List<String> problems = new ArrayList<>();
    long lostBefore = account.lost;
    GpuAudit gpu = new GpuAudit();
    stream.replay(gpu.andThen(event -> take(event, account, history, ends)), problems::add);
    RankState state = state(run, stream.info());
    gpu.check(state);
    checkReadings(state.readings());
    // The count of an old loss is trimmed with the history around it, but the state keeps it.
    long lost = lostBefore + state.lostOperations();
    if (account.removed == 0) {
      assertThat(account.lost).as("losses in the history, against the state's").isEqualTo(lost);
    }
    account.lost = lost;
    assertThat(problems).isEmpty();
    assertThat(ends).as("ends of the process").hasSize(1);
    if (!round.excused(Excuse.EXEC) && !round.excused(Excuse.DEATH)) {
      assertThat(ends).containsExactly(RankEnd.How.EXITED);
    }
    checkTimes(history);
    List<Line> log = lines(RunLayout.log(run, stream.info().rank()));
    compare(log, history);
    account.unlisted += Math.max(0, history.size() - log.size());
  }

  static RankState state(Path run, RankInfo rank) throws IOException {
    States states = Sources.states(run);
    assertThat(states.notes()).as("ranks without a saved state").isEmpty();
    List<RankState> own =
        states.nodes().stream()
            .flatMap(node -> node.ranks().stream())
            .map(NodeState.Rank::state)
            .filter(state -> state.info().process() == rank.process())
            .toList();
    assertThat(own).as("states of %s", rank).hasSize(1);
    return own.get(0);
  }

  /** A reader passes over a document that it cannot open, so they are counted. */
  private static void checkReadings(Readings readings) {
    assertThat(TOPICS.stream().mapToInt(topic -> readings.all(topic).size()).sum())
        .as("readings that open")
        .isEqualTo(readings.entries().size());
  }

  private void take(Event event, Account account, List<Line> history, List<RankEnd.How> ends) {
    if (event instanceof Operation operation) {
      history.add(new Line(operation.time(), operation.count(), operation.opCount()));
      if (!account.counts.add(operation.count())) {
        throw new AssertionError("twice in the history: " + operation);
      }
    } else if (event instanceof Loss loss && loss.cause() == Loss.Cause.TRIMMED) {
      account.removed += loss.operations();
    } else if (event instanceof Loss loss) {
      account.lost += loss.operations();
    } else if (event instanceof RankEnd end) {
      ends.add(end.how());
    }
  }

  /** Each time is one that the job's clock showed, and the last is by the clock as it is now. */
  private void checkTimes(List<Line> history) {
    long from = started.getEpochSecond() - 1;
    long to = Instant.now().getEpochSecond() + 1;
    List<Long> offsets = stage.clockOffsets;
    for (int i = 0; i < history.size(); i++) {
      long second = history.get(i).time() / SECOND;
      List<Long> allowed =
          offsets.subList(i == history.size() - 1 ? offsets.size() - 1 : 0, offsets.size());
      if (allowed.stream().noneMatch(offset -> second - offset >= from && second - offset <= to)) {
        throw new AssertionError("a time that never was: " + history.get(i));
      }
    }
  }

  /** Either may have lost its beginning, so they are compared from the end. */
  private void compare(List<Line> log, List<Line> history) {
    for (int back = 1; back <= Math.min(log.size(), history.size()); back++) {
      Line line = log.get(log.size() - back);
      Line event = history.get(history.size() - back);
      if (!line.equals(event)) {
        throw new AssertionError(
            "%d from the end, the log has %s and the history %s".formatted(back, line, event));
      }
    }
    assertThat(new HashSet<>(log).size()).as("different lines").isEqualTo(log.size());
    assertThat(log.isEmpty()).as("the log is empty").isEqualTo(history.isEmpty());
    if (!round.excused(Excuse.REMOVAL)) {
      assertThat(log.size()).as("lines").isEqualTo(history.size());
    }
  }

  private static List<Line> lines(Path log) throws IOException {
    List<Line> lines = new ArrayList<>();
    for (Path file : List.of(RankLogWriter.older(log), log)) {
      for (String text : Files.exists(file) ? Files.readAllLines(file) : List.<String>of()) {
        Matcher line = LINE.matcher(text);
        if (!line.matches()) {
          throw new AssertionError("a torn line in " + file + ": " + text);
        }
        lines.add(
            new Line(
                Long.parseLong(line.group(1) + line.group(2)),
                Long.parseLong(line.group(3)),
                Long.parseLong(line.group(4))));
      }
    }
    return lines;
  }

  /** A call that had begun and not returned when its process died may be recorded or not. */
  private Score balance(Map<Long, Boolean> made, Account account) {
    assertThat(account).as("the logs of a process that made " + made.size() + " calls").isNotNull();
    assertThat(account.counts.stream().filter(count -> !made.containsKey(count)).limit(5))
        .as("calls that were never made")
        .isEmpty();
    List<Long> returned = made.keySet().stream().filter(made::get).toList();
    long missing = returned.stream().filter(count -> !account.counts.contains(count)).count();
    long counted = account.lost + account.removed;
    assertThat(counted)
        .as("calls counted as lost or trimmed, of %d made", made.size())
        .isBetween(missing, (long) made.size() - account.counts.size());
    if (!round.excused(Excuse.LOSS)) {
      assertThat(account.lost).as("calls lost with room in the ring").isZero();
    }
    if (!round.excused(Excuse.REMOVAL)) {
      assertThat(account.removed).as("calls trimmed with room in the logs").isZero();
    }
    if (!round.excused(Excuse.NEWEST) && !returned.isEmpty()) {
      assertThat(account.counts.contains(returned.get(returned.size() - 1)))
          .as("the newest call is logged")
          .isTrue();
    }
    return Score.ofCalls(
        account.counts.size() - account.unlisted, account.lost, account.removed + account.unlisted);
  }
}
