package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.FindingKind;
import io.megatrace.diagnose.StackGroup;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Topic;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** A finding while the {@link Witness}es add to it. All text is raw, and in whole sentences. */
public final class Inquiry {
  private final Job job;
  private final Finding finding;
  private final List<JobRank> culprits;
  private final List<JobRank> waiting;
  private final List<String> evidence;
  private String summary;
  private String advice;
  private List<StackGroup> stacks = List.of();

  /** Begins with the finding as the rules left it. */
  public Inquiry(Job job, Finding finding) {
    this.job = job;
    this.finding = finding;
    culprits = members(finding.culprits());
    waiting =
        finding.culprits().isEmpty() || finding.kind() == FindingKind.EXTRA_CALL
            ? job.members().stream().filter(Predicate.not(Set.copyOf(culprits)::contains)).toList()
            : members(finding.waiting());
    evidence = new ArrayList<>(finding.evidence());
    summary = finding.summary();
    advice = finding.advice();
  }

  /** The whole job, against whose other ranks a culprit can be compared. */
  public Job job() {
    return job;
  }

  /** The finding as the rules left it. */
  public Finding finding() {
    return finding;
  }

  /** Those of its culprits that left a log. */
  public List<JobRank> culprits() {
    return culprits;
  }

  /**
   * The ranks that wait; where there is no culprit, or it alone waits in an extra call, all others.
   */
  public List<JobRank> waiting() {
    return waiting;
  }

  /** The reading that shows a rank during the fault: where it stopped, or within a pause. */
  public <T extends Record> Optional<Reading<T>> during(JobRank member, Topic<T> topic) {
    if (finding.hang() || finding.kind() == FindingKind.SILENT) {
      return sinceProgress(member, topic);
    }
    Readings readings = member.state().readings();
    long from = finding.since() + member.offset();
    return finding.kind() == FindingKind.PAUSE
        ? readings.between(topic, from, from + finding.durationNanos())
        : Optional.empty();
  }

  /** The newest reading, unless the rank has made progress since. */
  static <T extends Record> Optional<Reading<T>> sinceProgress(JobRank member, Topic<T> topic) {
    return member.state().readings().between(topic, member.lastProgress(), Long.MAX_VALUE);
  }

  /** Adds a sentence to the evidence. */
  public void add(String fact) {
    evidence.add(fact);
  }

  /** Adds a sentence to the summary, for what explains the fault. */
  public void conclude(String sentence) {
    summary += " " + sentence;
  }

  /** Replaces the advice. A later witness overrules an earlier one. */
  public void advise(String next) {
    advice = next;
  }

  /** Replaces the summary, which becomes the first of the evidence. */
  void lead(String sentence) {
    evidence.add(0, summary);
    summary = sentence;
  }

  void show(List<StackGroup> groups) {
    stacks = groups;
  }

  /** The finding with all that was added. */
  public Finding result() {
    return new Finding(
        finding.kind(),
        finding.culprits(),
        finding.waiting(),
        summary,
        finding.where(),
        finding.comm(),
        finding.call(),
        finding.since(),
        finding.durationNanos(),
        finding.lostNanos(),
        finding.hang(),
        finding.waits(),
        List.copyOf(evidence),
        advice,
        finding.rule(),
        finding.suspects(),
        stacks,
        finding.bearings());
  }

  private List<JobRank> members(List<Integer> ranks) {
    Set<Integer> wanted = new HashSet<>(ranks);
    return job.members().stream().filter(member -> wanted.contains(member.rank())).toList();
  }
}
