package io.megatrace.diagnose.slow;

import static io.megatrace.diagnose.job.Numbers.SECOND;

import io.megatrace.diagnose.job.Cancellation;
import io.megatrace.diagnose.job.Numbers;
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

  private record Waiter(TimedRank member, int point) {}

  private record Operation(TimedSequence matched, long sequence) {}

  private final Run job;
  private final Supplier<Waits> waits;
  private final long forgottenGap;
  private final boolean clocksCertain;
  private Map<TimedRank, List<Waiter>> waiters;
  private Map<Operation, Long> earliestStarts;

  Pauses(Run job, Supplier<Waits> waits, boolean clocksCertain) {
    this.clocksCertain = clocksCertain;
    this.job = job;
    this.waits = waits;
    forgottenGap = job.members.stream().mapToLong(TimedRank::forgottenGap).max().orElse(0);
  }

  /** The pauses of each member that has a few, in order. */
  Map<TimedRank, List<Pause>> find() {
    List<Pause> found = new ArrayList<>();
    for (TimedRank member : job.members) {
      Cancellation.check();
      List<Pause> pauses = onHost(member);
      for (Pause pause : member.kernelsUnseen() ? List.<Pause>of() : onGpu(member)) {
        if (pauses.stream().noneMatch(other -> overlap(pause, other))) {
          pauses.add(pause);
        }
      }
      List<Pause> later =
          pauses.stream()
              .filter(pause -> pause.delay().time() - pause.nanos() > member.startUpEnd)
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
  static Map<List<TimedRank>, List<Pause>> faults(Run job, Map<TimedRank, List<Pause>> pauses) {
    Map<String, List<List<TimedRank>>> byNode = new LinkedHashMap<>();
    pauses.forEach(
        (member, own) -> {
          List<List<TimedRank>> groups =
              byNode.computeIfAbsent(job.node(member), node -> new ArrayList<>());
          groups.stream()
              .filter(group -> overlap(pauses.get(group.get(0)).get(0), own.get(0)))
              .findFirst()
              .ifPresentOrElse(
                  group -> group.add(member), () -> groups.add(new ArrayList<>(List.of(member))));
        });
    Map<List<TimedRank>, List<Pause>> faults = new LinkedHashMap<>();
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

  private Map<TimedRank, List<Pause>> withoutFollowers(List<Pause> candidates) {
    Map<TimedRank, List<Pause>> found = new LinkedHashMap<>();
    Pause leader = null;
    for (Pause pause :
        candidates.stream()
            .sorted(Comparator.comparingLong(each -> each.delay().time()))
            .toList()) {
      boolean unseen = pause.delay().member().waitsUnseen();
      boolean follows = leader != null && overlap(leader, pause);
      leader = follows ? leader : pause;
      boolean forgotten = pause.delay().from() <= pause.delay().member().completeFrom;
      boolean elsewhere =
          follows && !job.node(leader.delay().member()).equals(job.node(pause.delay().member()));
      if (follows && (unseen || forgotten && elsewhere || leader.onGpu() && !pause.onGpu())) {
        continue;
      }
      // Who moved first cannot be told by clocks that were only guessed.
      TimedRank member = pause.delay().member();
      boolean doubtful = unseen && member.waitsUnseenBefore(member.pointFrom(pause.delay().time()));
      Pause root = !doubtful ? pause : clocksCertain ? traced(pause) : null;
      if (root != null) {
        found.computeIfAbsent(root.delay().member(), unused -> new ArrayList<>()).add(root);
      }
    }
    return found;
  }

  private List<Pause> onHost(TimedRank member) {
    List<Pause> pauses = new ArrayList<>();
    if (member.longGaps().stream()
        .allMatch(gap -> gap.from() - member.offset <= member.startUpEnd)) {
      return pauses;
    }
    List<Long> work = new ArrayList<>();
    for (int point = 1; point < member.points.size(); point++) {
      long to = member.time(point);
      if (member.points.afterGap(point) && to - member.time(point - 1) >= Timing.LONG_GAP) {
        long from = member.time(point - 1) + waits.get().atMostBefore(member, point);
        work.add(to - from);
        long held = to - from < LEAST ? 0 : held(member, from, to);
        if (held >= LEAST && !inKernel(member, to - held, to) && !hidden(member, to, held)) {
          pauses.add(new Pause(new Delay(member.participant(point), to, held), to - from, false));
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
    for (TimedRank member : job.members) {
      for (Spell gap : member.longGaps()) {
        long to = gap.to() - member.offset;
        long common =
            Numbers.overlap(
                gap.from() - member.offset, to, pause.delay().from(), pause.delay().time());
        if (2 * common >= pause.delay().nanos() && to < first.delay().time() - CLOCK_STEP) {
          Delay delay =
              new Delay(
                  member.timed.get(gap.lane()), to, Math.min(gap.nanos(), pause.delay().nanos()));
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
  private long held(TimedRank member, long from, long to) {
    long since = to;
    for (Waiter waiter : waiters().getOrDefault(member, List.of())) {
      TimedRank other = waiter.member();
      boolean last = waiter.point() + 1 == other.points.size();
      long resumed = last ? Long.MAX_VALUE : other.time(waiter.point() + 1);
      long blocked = Math.max(from, other.time(waiter.point()));
      if (waits.get().released(other, waiter.point()) >= to
          && Numbers.overlap(blocked, resumed, from, to) >= LEAST) {
        since = Math.min(since, blocked);
      }
    }
    return to - since;
  }

  /** By the member awaited, the calls after which a rank made none for long, or none at all. */
  private Map<TimedRank, List<Waiter>> waiters() {
    if (waiters == null) {
      waiters = new HashMap<>();
      for (TimedRank member : job.members) {
        for (int point = 0; point < member.points.size(); point++) {
          boolean stopped =
              point + 1 == member.points.size()
                  || member.points.afterGap(point + 1)
                      && member.time(point + 1) - member.time(point) >= LEAST;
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
  private static boolean inKernel(TimedRank member, long from, long to) {
    return member.timing.kernels().longKernels().stream()
        .anyMatch(
            kernel ->
                2
                        * Numbers.overlap(
                            kernel.from() - member.offset, kernel.to() - member.offset, from, to)
                    > to - from);
  }

  /** Whether the rank that everyone was really waiting for may have lost or forgotten it. */
  private boolean hidden(TimedRank member, long time, long held) {
    if (time - held <= member.completeFrom
        && 4 * held <= 5 * Math.max(forgottenGap, Timing.LONG_GAP)) {
      return true;
    }
    return waits.get().unknown(time - SECOND, time);
  }

  private List<Pause> onGpu(TimedRank member) {
    KernelLog kernels = member.timing.kernels();
    List<Pause> pauses = new ArrayList<>();
    for (Spell work : kernels.longWork()) {
      TimedParticipant participant = member.timed.get(work.lane());
      long to = work.to() - member.offset;
      long held =
          Math.min(
              work.nanos(),
              to
                  - earliestStarts()
                      .getOrDefault(new Operation(participant.sequence, work.sequence()), to));
      if (held >= LEAST) {
        pauses.add(
            new Pause(new Delay(participant, to, held), work.nanos(), !calledLate(member, work)));
      }
    }
    List<Long> work = kernels.longWork().stream().map(Spell::nanos).toList();
    pauses.removeIf(pause -> ordinary(pause, work));
    return pauses;
  }

  private static boolean calledLate(TimedRank member, Spell work) {
    return member.timed.get(work.lane()).exact(work.sequence())
        > work.to() - member.offset - work.nanos() / 2;
  }

  /** When the first member began each operation that some member spent long in. */
  private Map<Operation, Long> earliestStarts() {
    if (earliestStarts == null) {
      earliestStarts = new HashMap<>();
      for (TimedRank member : job.members) {
        for (Spell kernel : member.timing.kernels().longKernels()) {
          TimedSequence matched = member.timed.get(kernel.lane()).sequence;
          if (matched != null) {
            earliestStarts.merge(
                new Operation(matched, kernel.sequence()),
                kernel.from() - member.offset,
                Math::min);
          }
        }
      }
    }
    return earliestStarts;
  }
}
