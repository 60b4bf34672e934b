package io.megatrace.source;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.Explanations;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Rhythm;
import io.megatrace.diagnose.slow.Caveat;
import io.megatrace.diagnose.slow.Delay;
import io.megatrace.diagnose.slow.LongerSteps;
import io.megatrace.diagnose.slow.Slowdowns;
import io.megatrace.event.Recording;
import io.megatrace.state.NodeState;
import io.megatrace.text.Text;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/** What is known of a run's past beyond its states, for the search for slowdowns. */
public final class Lookback {
  /** The states are all there is, or all that is needed. */
  static final Lookback NONE = new Lookback(Reach.STATES, List.of());

  private static final int MOST_CLOSE_UPS = 4;

  /** What can be replayed in some seconds, counting each rank's seek as this many operations. */
  private static final long MOST_OPERATIONS = 20_000_000;

  private static final long SEEK = 20_000;

  /** So many healthy steps on each side give a stretch a pace to be compared with. */
  private static final int STEPS_AROUND = 16;

  /** What is searched. */
  private enum Reach {
    STATES,
    /** The states, and the stretches of the history in which the job was slow. */
    SLOW_STRETCHES,
    /** Only the stretch that the user chose. */
    CHOSEN
  }

  private final Reach reach;
  private final List<CloseUp> closeUps;

  private Lookback(Reach reach, List<CloseUp> closeUps) {
    this.reach = reach;
    this.closeUps = closeUps;
  }

  /** Replays a run's slowest stretches, and adds a note if that would take too long. */
  static Lookback atSlowStretches(List<NodeState> nodes, Recording recording, List<String> notes)
      throws IOException {
    Job first =
        Job.of(
            nodes.stream().filter(node -> !node.ranks().isEmpty()).limit(1).toList(),
            Thresholds.DEFAULT);
    JobRank scout = first.members().get(0);
    Recording.Stream stream =
        ReplayedStates.byRank(recording).get(ReplayedStates.key(scout.info()));
    // The verdict on a job that stands still must not wait.
    if (stream == null || scout.still() >= first.timeouts().stall() && !scout.leftInOrder()) {
      return NONE;
    }
    long step = first.rhythm().step();
    long began = first.firstCall() + scout.offset();
    long length = Math.max(1, scout.state().lastCall() - began);
    long start = Math.max(scout.startUpEnd() + scout.offset(), began + Rhythm.leastStartUp(length));
    List<SlowStretches.Stretch> stretches =
        new SlowStretches(stream, start, began + length, step).find();
    List<CloseUp> closeUps = new ArrayList<>();
    Job whole = stretches.isEmpty() ? first : Job.of(nodes, Thresholds.DEFAULT);
    long offset = whole.offsets().of(scout.rank());
    int count = Math.min(MOST_CLOSE_UPS, stretches.size());
    for (SlowStretches.Stretch stretch : stretches.subList(0, count)) {
      long operations = MOST_OPERATIONS / count / whole.members().size() - SEEK;
      long affordable = (long) ((double) operations / scout.state().operations() * length);
      long from = Math.max(start, stretch.from() - STEPS_AROUND * step);
      long to = Math.min(from + affordable, stretch.to() + STEPS_AROUND * step);
      if (affordable >= 2 * STEPS_AROUND * step) {
        closeUps.add(CloseUp.of(whole, recording, from - offset, to - offset));
      } else if (stretch == stretches.get(0)) {
        notes.add(
            "The job lost about %s in a stretch that is too large to replay unasked. To look for a cause, add --from %ds --to %ds."
                .formatted(
                    Text.duration(stretch.lost()),
                    seconds(from - began),
                    seconds(stretch.to() - began) + 1));
      }
    }
    return new Lookback(Reach.SLOW_STRETCHES, closeUps);
  }

  private static long seconds(long nanos) {
    return Duration.ofNanos(nanos).toSeconds();
  }

  /** Replays one stretch. A null moment is the run's first call or its end. */
  static Lookback between(List<NodeState> nodes, Recording recording, Moment from, Moment to)
      throws IOException {
    Job whole = Job.of(nodes, Thresholds.DEFAULT);
    long start = whole.firstCall();
    long end =
        whole.members().stream()
            .mapToLong(member -> member.aligned(member.until()))
            .max()
            .orElse(start);
    long first = from == null ? start : Math.max(start, from.in(start, end));
    long last = to == null ? end : Math.min(end, to.in(start, end));
    if (start == 0 || first >= last) {
      throw new IllegalArgumentException(
          "--from and --to leave nothing of a run that lasts "
              + Text.duration(start == 0 ? 0 : end - start));
    }
    return new Lookback(Reach.CHOSEN, List.of(CloseUp.of(whole, recording, first, last)));
  }

  /** The slowdowns of a job. One that shows in several stretches is given by its costliest. */
  Verdict slowdowns(Job whole) {
    Verdict ofRanks = ofRanks(whole);
    return LongerSteps.find(whole)
        .filter(
            longer ->
                reach != Reach.CHOSEN
                    || longer.from() < closeUps.get(0).to() && longer.to() > closeUps.get(0).from())
        .map(longer -> Explanations.add(ofRanks, whole, longer))
        .orElse(ofRanks);
  }

  private static Verdict ofRanks(CloseUp closeUp) {
    return Explanations.of(closeUp.job(), Slowdowns.find(closeUp.job()));
  }

  private Verdict ofRanks(Job whole) {
    if (reach == Reach.CHOSEN) {
      return ofRanks(closeUps.get(0));
    }
    Slowdowns found = Slowdowns.find(whole);
    Verdict saved =
        Explanations.of(
            whole, reach == Reach.STATES ? found : found.without(Caveat.About.RECENT_CALLS_ONLY));
    List<Finding> findings = new ArrayList<>(saved.findings());
    closeUps.forEach(closeUp -> findings.addAll(ofRanks(closeUp).findings()));
    findings.sort(Comparator.comparingLong(Finding::lostNanos).reversed());
    Set<List<Object>> seen = new HashSet<>();
    findings.removeIf(finding -> !seen.add(List.of(finding.kind(), finding.culprits())));
    return saved.with(findings, saved.notes());
  }

  /**
   * Tells the sink of the delays that those slowdowns rest on, as {@link Slowdowns#delays} does.
   */
  public void delays(Job whole, Consumer<Delay> sink) {
    List<CloseUp> told = new ArrayList<>();
    Consumer<Delay> once =
        delay -> {
          if (told.stream().noneMatch(closeUp -> closeUp.covers(delay.time()))) {
            sink.accept(delay);
          }
        };
    for (CloseUp closeUp : closeUps) {
      Slowdowns.delays(closeUp.job(), once);
      told.add(closeUp);
    }
    if (reach != Reach.CHOSEN) {
      Slowdowns.delays(whole, once);
    }
  }
}
