package io.megatrace.source;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.job.Job;
import io.megatrace.event.Call;
import io.megatrace.event.CommEnd;
import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.GpuStatus;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.event.SpanStart;
import io.megatrace.text.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntPredicate;

/**
 * The ranks and the stretch of a run that a user chose.
 *
 * @param from null for the start
 * @param to null for the end
 */
public record RunPart(IntPredicate ranks, Moment from, Moment to) {

  /** Two times on a job's shared clock. */
  public record Window(long from, long to) {}

  /** All of a run. */
  public static final RunPart WHOLE = new RunPart(rank -> true, null, null);

  /** Whether it cuts the run in time. */
  public boolean timed() {
    return from != null || to != null;
  }

  /**
   * Its stretch of a job, which starts with the first call. None is an IllegalArgumentException.
   */
  public Window in(Job job) {
    long start = job.firstCall();
    long end =
        job.members().stream()
            .mapToLong(member -> member.aligned(member.until()))
            .max()
            .orElse(start);
    Window window =
        new Window(
            from == null ? 0 : from.in(start, end),
            to == null ? Long.MAX_VALUE / 2 : to.in(start, end));
    if (timed() && (start == 0 || Math.max(start, window.from) >= Math.min(end, window.to))) {
      throw new IllegalArgumentException(
          "--from and --to leave nothing of a run that lasts "
              + Text.duration(start == 0 ? 0 : end - start));
    }
    return window;
  }

  /** Its streams of a run. None is an IllegalArgumentException. */
  public List<? extends Recording.Stream> streams(Recording run) {
    List<? extends Recording.Stream> chosen =
        run.streams().stream().filter(stream -> ranks.test(stream.info().rank())).toList();
    if (chosen.isEmpty()) {
      throw noneOf(run.streams().stream().map(stream -> stream.info().rank()).toList());
    }
    return chosen;
  }

  /** Throws an IllegalArgumentException if the job has none of its ranks, with or without a log. */
  public void requireRank(States states) {
    List<Integer> present =
        states.nodes().stream()
            .flatMap(node -> node.ranks().stream())
            .map(rank -> rank.state().info().rank())
            .sorted()
            .toList();
    if (present.stream().noneMatch(ranks::test)
        && Job.of(states.nodes(), Thresholds.DEFAULT).unlogged().stream().noneMatch(ranks::test)) {
      throw noneOf(present);
    }
  }

  private static IllegalArgumentException noneOf(List<Integer> present) {
    return new IllegalArgumentException(
        "none of those ranks is in the run, which has "
            + (present.isEmpty() ? "no history" : Text.ranges(present, Text.MOST_RANGES)));
  }

  /** Its events of a run, with all that later became known of its calls. */
  public Recording of(Recording run, States states) {
    Job job = Job.of(states.nodes(), Thresholds.DEFAULT);
    Window window = in(job);
    List<Cut> cuts = new ArrayList<>();
    for (Recording.Stream stream : streams(run)) {
      long offset = job.offsets().of(stream.info().rank());
      cuts.add(new Cut(stream, window.from + offset, window.to + offset));
    }
    return new Part(run.name(), cuts, job);
  }

  /**
   * The findings that concern its ranks, as every hang does. All ranks are judged, and a note
   * counts the rest.
   */
  public Verdict of(Verdict verdict) {
    List<Finding> own = verdict.findings().stream().filter(this::concerns).toList();
    List<String> notes = new ArrayList<>(verdict.notes());
    if (own.size() < verdict.findings().size()) {
      notes.add(
          0,
          "--ranks hides "
              + Text.count(verdict.findings().size() - own.size(), "finding")
              + " on other ranks.");
    }
    return verdict.with(own, notes);
  }

  private boolean concerns(Finding finding) {
    return finding.hang()
        || finding.culprits().isEmpty()
        || finding.culprits().stream().anyMatch(ranks::test)
        || finding.waiting().stream().anyMatch(ranks::test);
  }

  /**
   * Some of a run's events.
   *
   * @param whole the job that they are from, whose other ranks give communicators their names
   */
  public record Part(String name, List<? extends Recording.Stream> streams, Job whole)
      implements Recording {}

  private record Cut(Recording.Stream stream, long from, long to) implements Recording.Stream {
    @Override
    public RankInfo info() {
      return stream.info();
    }

    @Override
    public Optional<Map<String, String>> ncclSettings() throws IOException {
      return stream.ncclSettings();
    }

    @Override
    public void replay(Consumer<Event> sink, Consumer<String> problems) throws IOException {
      long[] newestKept = {0};
      stream.replay(
          event -> {
            if (keeps(event, newestKept[0])) {
              newestKept[0] = event instanceof Operation op ? op.id() : newestKept[0];
              sink.accept(event);
            }
          },
          problems);
    }

    private boolean keeps(Event event, long newestKept) {
      if (event.time() < from) {
        return event instanceof RankInfo
            || event instanceof GpuStatus
            || event instanceof CommReady
            || event instanceof CommEnd
            || event instanceof MarkBegin mark && mark.kind() == MarkBegin.Kind.TRACER;
      }
      if (event.time() > to && event instanceof SpanStart span) {
        return span.operation() != 0 && span.operation() <= newestKept;
      }
      boolean begins =
          event instanceof Operation
              || event instanceof Call
              || event instanceof MarkBegin
              || event instanceof Loss;
      return event.time() <= to || !begins;
    }
  }
}
