package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.hang.Departure;
import io.megatrace.diagnose.hang.Hangs;
import io.megatrace.diagnose.hang.Silence;
import io.megatrace.diagnose.hang.Wait;
import io.megatrace.diagnose.hang.WaitGraph;
import io.megatrace.diagnose.hang.WaitPoint;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo.Trait;
import io.megatrace.state.CallSequence;
import io.megatrace.state.CommState;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a diagnosis could not see, and what it saw but would not call a fault. */
public final class Notes {
  /** A note about the ranks that pass a test, if any do. A null test stands for a plain note. */
  private record Draft(
      Predicate<JobRank> test, Function<List<JobRank>, String> text, List<JobRank> members) {}

  private final Job job;
  private final WaitGraph graph;
  private final List<Draft> drafts = new ArrayList<>();

  private Notes(Job job, WaitGraph graph) {
    this.graph = graph;
    this.job = job;
  }

  /**
   * The notes on a job.
   *
   * @param hung whether a hang was found, which then says what these would only hint at
   */
  static List<String> on(Job job, Hangs hangs, long now, boolean hung) {
    Notes notes = new Notes(job, hangs.graph());
    notes.addGaps();
    notes.addHeartbeats(now);
    notes.addSight(hung);
    notes.addDetail();
    if (!hung) {
      notes.addHints(hangs.idle().isEmpty() && hangs.undecided().isEmpty());
      notes.addIdle(hangs.idle());
      if (hangs.silence().filter(Silence::inTeardown).isEmpty()) {
        notes.addTeardown();
      }
    }
    return notes.finish();
  }

  /** In a large job, fetching a rank's state from memory costs more than all the tests on it. */
  private List<String> finish() {
    for (JobRank member : job.members()) {
      for (Draft draft : drafts) {
        if (draft.test() != null && draft.test().test(member)) {
          draft.members().add(member);
        }
      }
    }
    return drafts.stream()
        .filter(draft -> draft.test() == null || !draft.members().isEmpty())
        .map(draft -> Words.sentence(draft.text().apply(draft.members())))
        .toList();
  }

  private void addGaps() {
    if (!job.unlogged().isEmpty()) {
      add("there is no log of " + Words.ranks(job.unlogged()) + ", so this verdict is partial");
    } else {
      long partial =
          job.comms().stream()
              .filter(
                  comm ->
                      comm.unseated() > 0
                          && comm.any(CommState.Trait.READY)
                          && comm.seats().stream()
                              .noneMatch(seat -> seat.state().end().isPresent()))
              .count();
      if (partial > 0) {
        add(
            "some ranks of "
                + Text.count(partial, "communicator")
                + " have no log, so this verdict is partial");
      }
    }
    note(member -> member.state().lostRecords() > 0, Notes::losses);
    note(
        member ->
            member.participants().stream()
                .anyMatch(
                    participant ->
                        member.state().mayLack(participant.comm(), participant.state())
                            && participant.sequence().participants().stream()
                                .limit(8)
                                .anyMatch(other -> other.made() > participant.made())),
        "the newest calls of %s may be among the lost records");
    note(
        member -> member.state().forgottenComms() > 0,
        "%s had too many communicators to follow, and the least used were left out");
  }

  private static String losses(List<JobRank> members) {
    long records = members.stream().mapToLong(member -> member.state().lostRecords()).sum();
    long operations = members.stream().mapToLong(member -> member.state().lostOperations()).sum();
    return "%s lost %s (%s); a gap is never taken for a skipped call"
        .formatted(
            Words.ranks(Words.numbers(members)),
            Text.count(records, "record"),
            Text.count(operations, "operation"));
  }

  private void addHeartbeats(long now) {
    note(
        member ->
            member.presence() == JobRank.Presence.UNSEEN
                || member.presence() == JobRank.Presence.SILENT && graph.cause(member) == null,
        "the daemon of %s stopped reporting before the others; what happened there since is"
            + " unknown");
    long newest =
        job.members().stream().mapToLong(member -> member.node().heartbeat()).max().orElse(now);
    long window =
        job.members().stream().mapToLong(member -> member.node().windowMillis()).max().orElse(0)
            * Numbers.MILLI;
    boolean running =
        job.members().stream().anyMatch(member -> member.presence() == JobRank.Presence.ALIVE);
    if (running && now - newest > Math.max(job.timeouts().stall(), 3 * window)) {
      add("no node has reported lately, so this is the job as it was last seen");
    }
  }

  /** Nobody need be told that a healthy job was recorded at the detail that they chose. */
  private void addSight(boolean hung) {
    note(
        member ->
            member.state().launches().status().isPresent()
                ? !member.gpuSeen() || member.gpuError().isPresent()
                : hung && !member.gpuSeen() && member.state().operations() > 0,
        members ->
            members.stream()
                .collect(
                    Collectors.groupingBy(
                        member -> GpuWords.whyUnmarked(member).orElseThrow(),
                        TreeMap::new,
                        Collectors.toList()))
                .entrySet()
                .stream()
                .map(
                    why ->
                        "on "
                            + Words.ranks(Words.numbers(why.getValue()))
                            + " because "
                            + why.getKey())
                .collect(Collectors.joining(", and ", "GPU state is unknown ", "")));
    note(
        member ->
            member.state().operations() > 0
                && member.state().gpu().asked()
                && !member.state().gpu().seen(),
        "NCCL reported no kernel on %s, so there are no GPU times; it does from version 2.26");
    note(
        JobRank::replaysUnseen,
        "%s captured calls into a CUDA graph, and its replays are unseen. The preload shows them at"
            + " its default detail");
  }

  private void addTeardown() {
    note(
        member ->
            member
                .teardown()
                .filter(call -> member.until() - call.since() >= job.timeouts().clearly())
                .isPresent(),
        "the end of a communicator (ncclCommDestroy or ncclCommFinalize) has not returned on %s");
  }

  private void addIdle(List<JobRank> idle) {
    if (!idle.isEmpty()) {
      add(
          Words.ranks(Words.numbers(idle), "waits", "wait")
              + " for the next request, as an idle server's workers and later stages do");
    }
  }

  static String unseenTraffic(List<JobRank> members) {
    String ways =
        Stream.of(
                Map.entry(Trait.DEVICE_API, "NCCL's device API"),
                Map.entry(Trait.SIGNALS, "NCCL's signals"),
                Map.entry(Trait.NVSHMEM, "NVSHMEM"))
            .filter(way -> members.stream().anyMatch(member -> member.info().has(way.getKey())))
            .map(Map.Entry::getValue)
            .collect(Collectors.joining(" and "));
    return "some traffic of %s is unseen, as it goes through %s"
        .formatted(Words.ranks(Words.numbers(members)), ways);
  }

  static String withheld(List<JobRank> members) {
    return "NCCL's profiler events were turned off through RAS on %s, so calls there are unseen"
        .formatted(Words.ranks(Words.numbers(members)));
  }

  private void addDetail() {
    note(member -> member.info().hasUnseenTraffic(), Notes::unseenTraffic);
    note(JobRank::callsWithheld, Notes::withheld);
    note(
        member ->
            member.state().comms().stream().anyMatch(comm -> comm.has(CommState.Trait.UNPAIRED)),
        "some sends and receives of %s name no peer, so they were not paired");
    note(
        member ->
            member.participants().stream()
                .anyMatch(
                    participant ->
                        !participant.comparable()
                            && CallSequence.collective(participant.key())
                            && !CallSequence.replays(participant.key())),
        "some calls of %s could not be lined up with their partners', and were not compared");
  }

  private void addHints(boolean atWork) {
    boolean survivors =
        job.members().stream().anyMatch(member -> member.presence() == JobRank.Presence.ALIVE);
    note(
        member -> member.state().host().failure().isPresent(),
        members ->
            Words.ranks(Words.numbers(members))
                + " got an error from NCCL, but no rank is seen waiting because of it"
                + Evidence.said(members.get(0).state().host().failure().orElseThrow()));
    Predicate<JobRank> cut =
        member ->
            member
                    .state()
                    .end()
                    .filter(end -> end.how() == RankEnd.How.KILLED || end.status() > 0)
                    .isPresent()
                && !member.closedAll();
    note(
        cut,
        survivors
            ? "%s ended without closing NCCL, but no rank is seen waiting because of it"
            : "%s ended without closing NCCL, but nothing shows a hang before that");
    if (!survivors && atWork) {
      addLastWords(cut);
    }
    long longest =
        job.members().stream()
            .flatMap(member -> graph.waits(member).stream())
            .filter(wait -> wait.strength() != Wait.Strength.INFERRED)
            .mapToLong(Wait::age)
            .max()
            .orElse(0);
    if (longest >= Numbers.SECOND && longest < job.timeouts().stall()) {
      add(
          "some ranks have waited "
              + Text.duration(longest)
              + ", which is less than --stall-after");
    }
  }

  /** Where to look first when a launcher ended the job too soon for any hang to show. */
  private void addLastWords(Predicate<JobRank> cut) {
    Predicate<JobRank> killed =
        member -> member.state().end().filter(end -> end.how() == RankEnd.How.KILLED).isPresent();
    List<JobRank> crashed =
        job.members().stream()
            .filter(
                member ->
                    Optional.ofNullable(graph.departures().of(member))
                        .filter(Departure::ownError)
                        .isPresent())
            .filter(killed.negate())
            .toList();
    if (!crashed.isEmpty() && job.members().stream().anyMatch(killed)) {
      add(
          Words.ranks(Words.numbers(crashed))
              + " exited after an error where others were killed, so read that output first");
      return;
    }
    Map<WaitPoint, Boolean> holds = new HashMap<>();
    note(
        cut.and(member -> graph.waits(member).isEmpty())
            .and(
                member ->
                    graph.awaitedAt(member).stream()
                        .anyMatch(point -> holds.computeIfAbsent(point, WaitPoint::surelyHolds))),
        "the job ended with %s behind the others. Any job that is killed whole can, but if its"
            + " launcher reports that a rank died, look there first");
  }

  private void note(Predicate<JobRank> test, String text) {
    note(test, members -> text.replace("%s", Words.ranks(Words.numbers(members))));
  }

  private void note(Predicate<JobRank> test, Function<List<JobRank>, String> text) {
    drafts.add(new Draft(test, text, new ArrayList<>()));
  }

  private void add(String text) {
    note(null, none -> text);
  }
}
