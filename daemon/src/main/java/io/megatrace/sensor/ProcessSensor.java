package io.megatrace.sensor;

import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.ProcessState.Threads;
import io.megatrace.evidence.ProcessState.Usage;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Topic;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads a quiet process's threads, processor time and I/O from /proc. */
final class ProcessSensor implements Sensor<ProcessState> {
  private static final int MAX_THREAD_GROUPS = 32;
  private static final int MAX_CHILDREN = 256;

  /** A spell's first reading has none before it, so it measures over this long. */
  private static final long FIRST_SPAN_MILLIS = 250;

  /** A signal wakes a thread that then sleeps on. */
  private static final int STRAY_WAKINGS = 1;

  /** /proc counts processor time in hundredths of a second on every platform. */
  private static final long TICK_NANOS = 10_000_000;

  /** The start of a stat file. The name may hold blanks, brackets and line breaks itself. */
  private static final Pattern STAT =
      Pattern.compile(
          "(?s)\\d+ \\((?<name>.*)\\) (?<state>\\S)(?: \\S+){10} (?<user>\\d{1,18}) (?<system>\\d{1,18}) ");

  @Override
  public Topic<ProcessState> topic() {
    return ProcessState.TOPIC;
  }

  @Override
  public boolean wants(Occasion occasion) {
    return occasion == Occasion.QUIET || occasion == Occasion.ASKED;
  }

  @Override
  public Optional<ProcessState> read(
      Subject rank, Occasion occasion, Optional<Reading<ProcessState>> earlier)
      throws InterruptedException {
    Optional<ProcEntry> process = ProcEntry.find(rank);
    return process.isEmpty()
        ? Optional.empty()
        : read(process.get(), rank.quietSince(), rank.inThisSpell(earlier));
  }

  static Optional<ProcessState> read(
      ProcEntry process, long quietSince, Optional<ProcessState> before)
      throws InterruptedException {
    Usage previous = before.map(ProcessState::counters).orElseGet(() -> counters(process));
    Usage first = before.map(state -> previous.minus(state.sinceQuiet())).orElse(previous);
    if (before.isEmpty()) {
      Thread.sleep(FIRST_SPAN_MILLIS);
    }
    Usage now = counters(process);
    List<Threads> threads = grouped(process.threads().stream().flatMap(ProcessSensor::thread));
    List<Threads> children =
        grouped(
            process.descendants(MAX_CHILDREN).stream()
                .flatMap(ProcessSensor::thread)
                .filter(child -> child.stopped() || child.stuck()));
    if (threads.isEmpty() || now.cpuNanos() < previous.cpuNanos()) {
      return Optional.empty(); // it has just ended
    }
    Usage lately = now.minus(previous);
    long asleepSince = 0;
    if (lately.mainWakings() <= STRAY_WAKINGS && lately.mainCpuNanos() <= TICK_NANOS) {
      long since = before.map(ProcessState::asleepSince).orElse(quietSince);
      asleepSince = since == 0 ? previous.nanos() : since;
    }
    return Optional.of(
        new ProcessState(threads, children, asleepSince, now, lately, now.minus(first)));
  }

  @Override
  public ProcessState settled(ProcessState state) {
    List<Threads> main = state.threads().stream().limit(1).toList();
    return new ProcessState(
        main,
        state.children(),
        state.asleepSince(),
        state.counters(),
        state.lately(),
        state.sinceQuiet());
  }

  private static Usage counters(ProcEntry process) {
    String io = process.text("io");
    return new Usage(
        System.currentTimeMillis() * 1_000_000,
        cpuNanos(process.text("stat")),
        cpuNanos(process.text("task/" + process.pid() + "/stat")),
        ProcEntry.count(process.text("status"), "voluntary_ctxt_switches"),
        ProcEntry.count(io, "rchar"),
        ProcEntry.count(io, "wchar"));
  }

  private static long cpuNanos(String stat) {
    Matcher fields = STAT.matcher(stat);
    return fields.lookingAt()
        ? (Long.parseLong(fields.group("user")) + Long.parseLong(fields.group("system")))
            * TICK_NANOS
        : 0;
  }

  private static Stream<Threads> thread(ProcEntry entry) {
    Matcher fields = STAT.matcher(entry.text("stat"));
    if (!fields.lookingAt()) {
      return Stream.empty();
    }
    String channel = entry.text("wchan").strip();
    return Stream.of(
        new Threads(
            fields.group("name"), fields.group("state"), channel.equals("0") ? "" : channel, 1));
  }

  /** The first stays first, and those that are stopped or stuck come next. */
  private static List<Threads> grouped(Stream<Threads> threads) {
    Map<Threads, Integer> counts = new LinkedHashMap<>();
    threads.forEach(thread -> counts.merge(thread, 1, Integer::sum));
    Threads first = counts.keySet().stream().findFirst().orElse(null);
    return counts.keySet().stream()
        .sorted(Comparator.comparing(one -> !(one == first || one.stopped() || one.stuck())))
        .limit(MAX_THREAD_GROUPS)
        .map(one -> new Threads(one.name(), one.state(), one.channel(), counts.get(one)))
        .toList();
  }
}
