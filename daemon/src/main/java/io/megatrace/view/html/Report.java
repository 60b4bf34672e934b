package io.megatrace.view.html;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.job.Job;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Recording;
import io.megatrace.event.SpanType;
import io.megatrace.operation.OperationAssembler;
import io.megatrace.source.JudgedRun;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.text.Text;
import io.megatrace.view.html.LatenessSection.Late;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.DoubleConsumer;
import java.util.stream.Stream;

/**
 * One run as one HTML page. The verdict comes from every rank's state. Only a bounded part of the
 * history is replayed, so the work hardly grows with the job.
 */
public final class Report {
  private static final int SAMPLED_RANKS = 16;
  private static final long SAMPLED_OPERATIONS = 2_000_000;
  private static final int MAX_NOTES = 200;
  private static final int RANKS_WIDTH = 200;

  private final JudgedRun run;
  private final Job job;
  private final List<Finding> findings;
  private final Map<Integer, Recording.Stream> streams = new TreeMap<>();
  private final Set<String> notes;
  private final Set<Integer> trimmed = new TreeSet<>();
  private final Html html = new Html();
  private long sampledOperations;

  private Report(JudgedRun run) {
    this.run = run;
    this.job = Job.of(run.states().nodes(), Thresholds.DEFAULT, run.offsets());
    this.findings = run.verdict().findings();
    this.notes = new LinkedHashSet<>(run.verdict().notes());
    run.recording().streams().forEach(stream -> streams.put(stream.info().rank(), stream));
  }

  /** The page, telling {@code progress} the share done. */
  public static String render(JudgedRun run, DoubleConsumer progress) throws IOException {
    return new Report(run).render(progress);
  }

  private String render(DoubleConsumer progress) throws IOException {
    List<RankInfo> ranks = states().map(RankState::info).toList();
    header(ranks);
    html.open("main");
    VerdictSection.write(html, run.verdict());
    StackTree.write(html, findings);
    WaitSection.write(html, findings, job.labels());
    StepsSection.write(html, job.steps());
    // As the findings count.
    long origin = job.firstCall() == 0 ? run.start() : job.firstCall();
    List<Integer> numbers = ranks.stream().map(RankInfo::rank).toList();
    new LatenessSection(lateness(), numbers, findings, origin).write(html);
    new Comparison(run, streams, notes::add).section(origin, job.labels()).write(html);
    sizes(progress);
    unseen(ranks);
    html.close();
    String outcome = findings.isEmpty() ? "no finding" : findings.get(0).kind().label();
    return Page.render("Megatrace: " + outcome + " in " + run.recording().name(), html);
  }

  private void header(List<RankInfo> ranks) {
    long hosts = ranks.stream().map(RankInfo::host).filter(h -> !h.isEmpty()).distinct().count();
    html.open("header").open("h1").element("span", "Megatrace report · ");
    html.text(run.recording().name()).close();
    html.element(
        "p",
        Text.count(ranks.size(), "rank")
            + (hosts == 0 ? "" : " on " + Text.count(hosts, "host"))
            + " · "
            + Text.duration(run.end() - run.start())
            + " recorded, up to "
            + ReportWords.time(run.end()));
    html.close();
  }

  private List<Late> lateness() throws IOException {
    List<Late> samples = new ArrayList<>();
    run.states()
        .lookback()
        .delays(
            job, delay -> samples.add(new Late(delay.member().rank(), delay.time(), delay.sure())));
    return samples;
  }

  private Stream<RankState> states() {
    return run.states().nodes().stream()
        .flatMap(node -> node.ranks().stream())
        .map(NodeState.Rank::state);
  }

  private void sizes(DoubleConsumer progress) throws IOException {
    SizesSection sizes = new SizesSection();
    List<Integer> all = List.copyOf(streams.keySet());
    int wanted = Math.min(all.size(), SAMPLED_RANKS);
    List<Integer> sampled = new ArrayList<>();
    while (sampled.size() < wanted && sampledOperations < SAMPLED_OPERATIONS) {
      int rank = all.get(sampled.size() * all.size() / wanted);
      OperationAssembler assembler =
          new OperationAssembler(
              execution -> {
                sampledOperations++;
                sizes.accept(execution);
              });
      streams.get(rank).replay(assembler.andThen(event -> noteTrimming(rank, event)), notes::add);
      assembler.finish();
      sampled.add(rank);
      progress.accept((double) sampled.size() / wanted);
    }
    boolean whole = sampled.size() == all.size();
    sizes.write(
        html, whole ? "" : "From a sample: " + ReportWords.ranks(sampled, RANKS_WIDTH) + ".");
  }

  private void noteTrimming(int rank, Event event) {
    if (event instanceof Loss loss && loss.cause() == Loss.Cause.TRIMMED) {
      trimmed.add(rank);
    }
  }

  private void unseen(List<RankInfo> ranks) {
    if (!trimmed.isEmpty()) {
      notes.add(
          "The size limit trimmed the history of "
              + ReportWords.ranks(trimmed, RANKS_WIDTH)
              + ", so the charts lack the oldest calls.");
    }
    html.section("unseen", "What was not seen");
    if (!notes.isEmpty()) {
      html.list(List.copyOf(notes), MAX_NOTES);
    } else {
      html.lede("No record was lost and no rank's log is missing.");
    }
    html.aside(
        String.join(
            " ",
            coverage("GPU kernels", ranks, SpanType.KERNEL_CH),
            coverage("Network transfers", ranks, SpanType.PROXY_OP)));
    html.close();
  }

  private static String coverage(String what, List<RankInfo> ranks, SpanType type) {
    long count = ranks.stream().filter(rank -> rank.records(type)).count();
    if (count == 0) {
      return what + " were not recorded.";
    }
    String where = count == ranks.size() ? "every rank" : "only " + Text.count(count, "rank");
    return what + " were recorded on " + where + ".";
  }
}
