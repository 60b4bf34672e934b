package io.megatrace.diagnose.slow;

import static io.megatrace.diagnose.job.Numbers.SECOND;

import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.KernelLog;
import io.megatrace.state.timing.Spell;
import io.megatrace.state.timing.Timing;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** Finds the times that one rank stood still for a second or more while others waited for it. */
public final class Pauses {
  /** A second, less what the others were still working when a pause of a second began. */
  private static final long LEAST = SECOND * 95 / 100;

  /** Kept times are rounded by less than this. */
  private static final long CLOCK_STEP = 2_000;

  /** More are the rank's routine, or a straggler's. */
  private static final int MOST = 5;

  /** The delay is how long others were held up; {@code nanos} how long the rank was away. */
  public record Pause(Delay delay, long nanos, boolean onGpu) {}

  private record Waiter(JobRank member, int point) {}

  private record KernelKey(MatchedSequence matched, long sequence) {}

  private final Job job;
  private final Supplier<Waits> waits;
  private final long forgottenGap;
  private final boolean clocksCertain;
  private Map<JobRank, List<Waiter>> waiters;
  private Map<KernelKey, Long> earliestStarts;

  Pauses(Job job, Supplier<Waits> waits, boolean clocksCertain) {
    this.clocksCertain = clocksCertain;
    this.job = job;
    this.waits = waits;
    forgottenGap =
        job.members().stream().mapToLong(member -> member.calls().forgottenGap()).max().orElse(0);
  }

  /** The pauses of each member that has a few, in order. */
  Map<JobRank, List<Pause>> find() {
    List<Pause> found = new ArrayList<>();
    for (JobRank member : job.members()) {
      Cancellation.check();
      List<Pause> pauses = onHost(member);
      for (Pause pause : member.calls().kernelsUnseen() ? List.<Pause>of() : onGpu(member)) {
        if (pauses.stream().noneMatch(other -> overlap(pause, other))) {
          pauses.add(pause);
        }
      }
      List<Pause> later =
          pauses.stream()
              .filter(pause -> pause.delay().time() - pause.nanos() > member.startUpEnd())
              .sorted(Comparator.comparingLong(pause -> pause.delay().time()))
              .toList();
      long usual = Numbers.median(later, Pause::nanos);
      long alike =
          pauses.stream().filter(pause -> 10 * Math.abs(pause.nanos() - usual) < usual).count();
      if (Math.max(later.size(), alike) <= MOST) {
        found.addAll(later);
      }
    }
    return withoutFollowers(found);
  }

  /** Ranks of one node that stop at the same times are one fault. */
  static Map<List<JobRank>, List<Pause>> faults(Job job, Map<JobRank, List<Pause>> pauses) {
    Map<String, List<List<JobRank>>> byNode = new LinkedHashMap<>();
    pauses.forEach(
        (member, own) -> {
          List<List<JobRank>> groups =
              byNode.computeIfAbsent(job.placement().node(member), node -> new ArrayList<>());
          groups.stream()
              .filter(group -> overlap(pauses.get(group.get(0)).get(0), own.get(0)))
              .findFirst()
              .ifPresentOrElse(
                  group -> group.add(member), () -> groups.add(new ArrayList<>(List.of(member))));
        });
    Map<List<JobRank>, List<Pause>> faults = new LinkedHashMap<>();
    byNode
        .values()
        .forEach(groups -> groups.forEach(group -> faults.put(group, pauses.get(group.get(0)))));
    return faults;
  }

  private static boolean overlap(Pause one, Pause other) {
    long to = one.delay().time();
    long otherTo = other.delay().time();
    return 2 * Numbers.overlap(to - one.nanos(), to, otherTo - other.nanos(), otherTo)
        >= Math.min(one.nanos(), other.nanos());
  }

  private Map<JobRank, List<Pause>> withoutFollowers(List<Pause> candidates) {
    Map<JobRank, List<Pause>> found = new LinkedHashMap<>();
    Pause leader = null;
    for (Pause pause :
        candidates.stream()
            .sorted(Comparator.comparingLong(each -> each.delay().time()))
            .toList()) {
      boolean unseen = pause.delay().member().calls().waitsUnseen();
      boolean follows = leader != null && overlap(leader, pause);
      leader = follows ? leader : pause;
      boolean forgotten = pause.delay().from() <= pause.delay().member().completeFrom();
      boolean elsewhere =
          follows
              && !job.placement()
                  .node(leader.delay().member())
                  .equals(job.placement().node(pause.delay().member()));
      if (follows && (unseen || forgotten && elsewhere || leader.onGpu() && !pause.onGpu())) {
        continue;
      }
      // Who moved first cannot be told by clocks that were only guessed.
      JobRank member = pause.delay().member();
      boolean doubtful =
          unseen
              && member.calls().waitsUnseenBefore(member.calls().pointFrom(pause.delay().time()));
      Pause root = !doubtful ? pause : clocksCertain ? traced(pause) : null;
      if (root != null) {
        found.computeIfAbsent(root.delay().member(), unused -> new ArrayList<>()).add(root);
      }
    }
    return found;
  }

  private List<Pause> onHost(JobRank member) {
    List<Pause> pauses = new ArrayList<>();
    if (member.calls().longGaps().stream()
        .allMatch(gap -> gap.from() - member.offset() <= member.startUpEnd())) {
      return pauses;
    }
    List<Long> work = new ArrayList<>();
    for (int point = 1; point < member.calls().points().size(); point++) {
      long to = member.calls().time(point);
      if (member.calls().points().afterGap(point)
          && to - member.calls().time(point - 1) >= Timing.LONG_GAP) {
        long from = member.calls().time(point - 1) + waits.get().atMostBefore(member, point);
        work.add(to - from);
        long held = to - from < LEAST ? 0 : held(member, from, to);
        if (held >= LEAST && !inKernel(member, to - held, to) && !hidden(member, to, held)) {
          pauses.add(
              new Pause(new Delay(member.calls().participant(point), to, held), to - from, false));
        }
      }
    }
    pauses.removeIf(pause -> ordinary(pause, work));
    return pauses;
  }

  /**
   * A rank whose sends and receives name no peer may have been waiting in one. Of the ranks that
   * stood still with it, the first to move again is the one that the others were behind.
   */
  private Pause traced(Pause pause) {
    Pause first = pause;
    for (JobRank member : job.members()) {
      for (Spell gap : member.calls().longGaps()) {
        long to = gap.to() - member.offset();
        long common =
            Numbers.overlap(
                gap.from() - member.offset(), to, pause.delay().from(), pause.delay().time());
        if (2 * common >= pause.delay().nanos() && to < first.delay().time() - CLOCK_STEP) {
          Delay delay =
              new Delay(
                  member.timed().get(gap.lane()), to, Math.min(gap.nanos(), pause.delay().nanos()));
          first = new Pause(delay, gap.nanos(), false);
        }
      }
    }
    return first == pause || !ordinary(first, List.of()) ? first : null;
  }

  /**
   * Whether the rank often works this long, or all ranks stopped here, as for a checkpoint, and
   * this one only a little longer.
   */
  private static boolean ordinary(Pause pause, List<Long> work) {
    long common = pause.nanos() - pause.delay().nanos();
    long usual = work.stream().sorted(Comparator.reverseOrder()).skip(MOST).findFirst().orElse(0L);
    long alike =
        work.stream().filter(nanos -> 10 * Math.abs(nanos - pause.nanos()) < pause.nanos()).count();
    return alike > MOST || common > pause.delay().nanos() && 2 * common > 3 * usual;
  }

  /** For how long before {@code to} another rank had been blocked on a call of this member's. */
  private long held(JobRank member, long from, long to) {
    long since = to;
    for (Waiter waiter : waiters().getOrDefault(member, List.of())) {
      JobRank other = waiter.member();
      boolean last = waiter.point() + 1 == other.calls().points().size();
      long resumed = last ? Long.MAX_VALUE : other.calls().time(waiter.point() + 1);
      long blocked = Math.max(from, other.calls().time(waiter.point()));
      if (waits.get().released(other, waiter.point()) >= to
          && Numbers.overlap(blocked, resumed, from, to) >= LEAST) {
        since = Math.min(since, blocked);
      }
    }
    return to - since;
  }

  /** By the member awaited, the calls after which a rank made none for long, or none at all. */
  private Map<JobRank, List<Waiter>> waiters() {
    if (waiters == null) {
      waiters = new HashMap<>();
      for (JobRank member : job.members()) {
        for (int point = 0; point < member.calls().points().size(); point++) {
          boolean stopped =
              point + 1 == member.calls().points().size()
                  || member.calls().points().afterGap(point + 1)
                      && member.calls().time(point + 1) - member.calls().time(point) >= LEAST;
          if (stopped && waits.get().awaited(member, point) != member) {
            waiters
                .computeIfAbsent(waits.get().awaited(member, point), unused -> new ArrayList<>())
                .add(new Waiter(member, point));
          }
        }
      }
    }
    return waiters;
  }

  /** Whether its GPU was in an NCCL kernel for most of this time, so that its host was waiting. */
  private static boolean inKernel(JobRank member, long from, long to) {
    return member.timing().kernels().longKernels().stream()
        .anyMatch(
            kernel ->
                2
                        * Numbers.overlap(
                            kernel.from() - member.offset(),
                            kernel.to() - member.offset(),
                            from,
                            to)
                    > to - from);
  }

  /** Whether the rank that everyone was really waiting for may have lost or forgotten it. */
  private boolean hidden(JobRank member, long time, long held) {
    if (time - held <= member.completeFrom()
        && 4 * held <= 5 * Math.max(forgottenGap, Timing.LONG_GAP)) {
      return true;
    }
    return waits.get().unknown(time - SECOND, time);
  }

  private List<Pause> onGpu(JobRank member) {
    KernelLog kernels = member.timing().kernels();
    List<Pause> pauses = new ArrayList<>();
    for (Spell work : kernels.longWork()) {
      Participant participant = member.timed().get(work.lane());
      long to = work.to() - member.offset();
      long held =
          Math.min(
              work.nanos(),
              to
                  - earliestStarts()
                      .getOrDefault(new KernelKey(participant.sequence(), work.sequence()), to));
      if (held >= LEAST) {
        pauses.add(
            new Pause(new Delay(participant, to, held), work.nanos(), !calledLate(member, work)));
      }
    }
    List<Long> work = kernels.longWork().stream().map(Spell::nanos).toList();
    pauses.removeIf(pause -> ordinary(pause, work));
    return pauses;
  }

  private static boolean calledLate(JobRank member, Spell work) {
    return member.timed().get(work.lane()).times().exact(work.sequence())
        > work.to() - member.offset() - work.nanos() / 2;
  }

  /** When the first member began each operation that some member spent long in. */
  private Map<KernelKey, Long> earliestStarts() {
    if (earliestStarts == null) {
      earliestStarts = new HashMap<>();
      for (JobRank member : job.members()) {
        for (Spell kernel : member.timing().kernels().longKernels()) {
          MatchedSequence matched = member.timed().get(kernel.lane()).sequence();
          if (matched != null) {
            earliestStarts.merge(
                new KernelKey(matched, kernel.sequence()),
                kernel.from() - member.offset(),
                Math::min);
          }
        }
      }
    }
    return earliestStarts;
  }
}
