package io.megatrace.simulate;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.state.timing.Timing;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * Scores the full diagnosis on simulated jobs. A finding is right only if both its kind and its
 * culprits are exactly those planted; every other finding counts against its own kind. The one
 * exception has a count of its own: a hang whose cause the recording hides, and that is reported as
 * a missing call with no culprit.
 */
public final class Accuracy {
  /** The counts for one kind. */
  public static final class Score {
    private int visible;
    private int found;
    private int hidden;
    private int foundHidden;
    private int unnamed;
    private int wrong;

    /** The share of this kind's findings that were right. */
    public double precision() {
      int right = found + foundHidden;
      return right + wrong == 0 ? 1 : (double) right / (right + wrong);
    }

    /** The share found of the faults that their recording can show. */
    public double recall() {
      return visible == 0 ? 1 : (double) found / visible;
    }
  }

  private static final List<FindingKind> STOPS =
      List.of(FindingKind.MISSING_CALL, FindingKind.GPU_STALL, FindingKind.DEAD_RANK);

  private final JobSpec.Detail detail;
  private final boolean replayed;
  private final Map<FindingKind, Score> scores = new EnumMap<>(FindingKind.class);
  private final List<String> mistakes = new ArrayList<>();
  private final int[] pairsByNamed = new int[3];
  private int pairs;
  private int healthy;
  private int falseAlarms;

  /** Judges the states that a daemon saves, or if {@code replayed} those of a replayed history. */
  public Accuracy(JobSpec.Detail detail, boolean replayed) {
    this.detail = detail;
    this.replayed = replayed;
    for (FindingKind kind : FindingKind.values()) {
      scores.put(kind, new Score());
    }
  }

  /** Plants the fault, or none if it is null, in the job of this seed and judges it. */
  public void trial(FindingKind kind, long seed) {
    JobSpec job = job(kind, seed);
    Timing.Bounds bounds = replayed ? Timing.Bounds.history(job.ranks()) : Timing.Bounds.LIVE;
    Simulation run = Simulation.of(job, () -> new Timing(bounds));
    // A third of the jobs are judged after the scheduler has killed them.
    boolean killed = seed % 3 == 0 && kind != FindingKind.SILENT;
    List<Finding> findings = (killed ? run.killAll() : run).diagnose().findings();
    Truth truth = run.truth().orElse(null);
    if (!score(truth, findings)) {
      List<String> said =
          findings.stream()
              .map(finding -> finding.kind().label() + " " + finding.culprits())
              .toList();
      mistakes.add(
          job
              + (killed ? ", killed: " : ": ")
              + (truth == null ? "healthy" : truth)
              + " -> "
              + said);
    }
  }

  private JobSpec job(FindingKind kind, long seed) {
    JobSpec job = JobSpec.random(seed).detail(detail).plant(kind);
    if (kind == null || !kind.slowdown()) {
      vary(job, seed);
    }
    if (kind != null && !kind.slowdown()) {
      return job;
    }
    if (seed % 4 == 1) {
      job.noisyHosts();
    }
    job.churn(seed % 7 == 2 ? 40 : 0).lengthen();
    // A link slows a few milliseconds of each step, so it takes many steps to cost a second.
    return kind == FindingKind.SLOW_LINK && detail.kernels()
        ? job.steps(Math.max(job.steps, 400))
        : job;
  }

  private JobSpec vary(JobSpec job, long seed) {
    if (seed % 5 == 1 && detail == JobSpec.Detail.PROGRESS) {
      job.graphs();
    }
    return seed % 5 == 2 ? job.smallMessages() : job;
  }

  /** Plants two hangs at once. One may hide the other, but no third rank may be named. */
  public void trialOfTwo(long seed) {
    JobSpec job = vary(JobSpec.random(seed).detail(detail), seed);
    job.plant(STOPS.get((int) (seed % 3))).alsoPlant(STOPS.get((int) (seed / 3 % 3)));
    // Each rank has then ended the step before.
    job.reduceLoss = true;
    Simulation run = Simulation.of(job);
    Truth truth = run.truth().orElseThrow();
    List<Finding> hangs = run.diagnose().findings().stream().filter(Finding::hang).toList();
    List<Integer> named = hangs.stream().flatMap(hang -> hang.culprits().stream()).toList();
    pairs++;
    if (hangs.isEmpty() || !truth.culprits().containsAll(named)) {
      mistakes.add(job + ": " + truth + " -> " + named);
    } else {
      pairsByNamed[(int) named.stream().distinct().count()]++;
    }
  }

  private boolean score(Truth truth, List<Finding> findings) {
    if (unnamedHang(truth, findings)) {
      scores.get(truth.kind()).hidden++;
      scores.get(truth.kind()).unnamed++;
      return true;
    }
    int right = 0;
    for (Finding finding : findings) {
      if (right == 0
          && truth != null
          && finding.kind() == truth.kind()
          && finding.culprits().equals(truth.culprits())) {
        right++;
      } else {
        scores.get(finding.kind()).wrong++;
      }
    }
    if (truth == null) {
      healthy++;
      falseAlarms += findings.isEmpty() ? 0 : 1;
    } else if (truth.visible()) {
      scores.get(truth.kind()).visible++;
      scores.get(truth.kind()).found += right;
    } else {
      scores.get(truth.kind()).hidden++;
      scores.get(truth.kind()).foundHidden += right;
    }
    return findings.size() == right && (right == 1 || truth == null || !truth.visible());
  }

  private static boolean unnamedHang(Truth truth, List<Finding> findings) {
    return truth != null
        && !truth.visible()
        && !truth.kind().slowdown()
        && findings.size() == 1
        && findings.get(0).kind() == FindingKind.MISSING_CALL
        && findings.get(0).culprits().isEmpty();
  }

  /** The counts for one kind. */
  public Score of(FindingKind kind) {
    return scores.get(kind);
  }

  /** How many healthy jobs had a finding. */
  public int falseAlarms() {
    return falseAlarms;
  }

  /** A line for each job that was judged wrongly. */
  public List<String> mistakes() {
    return mistakes;
  }

  /** The scores, in Markdown. */
  public String table() {
    StringBuilder text =
        new StringBuilder(
            "| Kind | Visible | Found | Hidden | Found anyway | Hang, no culprit | Wrong findings |"
                + " Precision | Recall |\n");
    text.append("|---|--:|--:|--:|--:|--:|--:|--:|--:|\n");
    scores.forEach(
        (kind, score) -> {
          if (score.visible + score.hidden + score.wrong > 0) {
            text.append(
                String.format(
                    "| `%s` | %d | %d | %d | %d | %d | %d | %.3f | %.3f |%n",
                    kind.label(),
                    score.visible,
                    score.found,
                    score.hidden,
                    score.foundHidden,
                    score.unnamed,
                    score.wrong,
                    score.precision(),
                    score.recall()));
          }
        });
    if (pairs > 0) {
      text.append(
          String.format(
              "%nOf %d jobs with two hangs at once, both ranks were named in %d, one in %d, and"
                  + " neither in %d. The rest named a third rank or missed the hang.%n",
              pairs, pairsByNamed[2], pairsByNamed[1], pairsByNamed[0]));
    }
    return text + String.format("%nHealthy jobs with a finding: %d of %d.%n", falseAlarms, healthy);
  }
}
