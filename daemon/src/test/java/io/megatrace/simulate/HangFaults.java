package io.megatrace.simulate;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.event.OpKind;
import io.megatrace.event.RankEnd;
import io.megatrace.simulate.Action.Launch;
import io.megatrace.simulate.Action.Op;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Plants the faults that stop a job, and mismatches. */
final class HangFaults {
  private static final Action STOP = new Action.Work(Action.FOREVER);

  private final JobSpec job;
  private final Layout layout;
  private final int culprit;
  private final SplittableRandom random;
  private final int when;
  private final boolean kernels;

  HangFaults(JobSpec job, Layout layout, int culprit) {
    this.job = job;
    this.layout = layout;
    this.culprit = culprit;
    random = job.random("fault", 0);
    when = job.hangStep >= 0 ? job.hangStep : job.steps / 2 + random.nextInt(job.steps / 4 + 1);
    kernels = job.detail != JobSpec.Detail.CALLS;
  }

  Fault make() {
    if (job.secondFault != null) {
      return two();
    }
    return switch (job.fault) {
      case MISSING_CALL -> before("sleeps", STOP);
      case EXTRA_CALL -> extraCall();
      case DEAD_RANK -> deadRank();
      case EARLY_EXIT -> earlyExit();
      case GPU_STALL -> gpuStall();
      case NETWORK_STALL -> networkStall();
      case MISMATCH -> mismatch();
      case DEADLOCK -> random.nextBoolean() ? receivesFirst() : crossedOrder();
      case FAILED_CALL -> failedCall();
      case INIT_STALL -> initStall();
      case SILENT -> silent();
      default -> throw new IllegalArgumentException(job.fault + " is no hang");
    };
  }

  /** Two ranks stop at the start of a step, before either can hold the other up. */
  private Fault two() {
    List<Integer> pair = ranks(others(2));
    return new Fault(
        new Truth(job.fault, pair, true, "rank " + culprit + ", and " + job.secondFault),
        (rank, step, actions) -> {
          if (step == when && pair.contains(rank)) {
            actions.add(0, stop(rank == culprit ? job.fault : job.secondFault));
          }
        });
  }

  private static Action stop(FindingKind kind) {
    return switch (kind) {
      case MISSING_CALL -> STOP;
      case GPU_STALL -> new Action.Compute(Action.FOREVER);
      case DEAD_RANK -> new Action.Exit(RankEnd.How.KILLED, -1);
      default -> throw new IllegalArgumentException(kind + " is not planted beside another fault");
    };
  }

  private Fault before(String how, Action action) {
    return onCulprit(
        truth(true, how), actions -> actions.add(anyLaunch(actions, launch -> true), action));
  }

  /** The culprit alone gathers the weights, while the rest are idle, in a barrier, or done. */
  private Fault extraCall() {
    Comm group = job.tensor > 1 ? layout.tensor(culprit) : layout.data(culprit);
    boolean company = job.data * job.tensor > 2;
    int variant = random.nextInt(3);
    boolean idle = company && variant == 0;
    boolean barrier = company && variant == 1 && group.size() < job.ranks();
    Comm comm = idle || barrier ? group : layout.world();
    return new Fault(
        truth(
            true,
            "saves alone, with the rest " + (idle ? "idle" : barrier ? "in a barrier" : "done")),
        (rank, step, actions) -> {
          if (step != when) {
            return;
          }
          actions.clear();
          if (rank == culprit) {
            actions.add(new Launch(comm, Op.collective(OpKind.ALL_GATHER, 7 << 20)));
          } else if (barrier) {
            actions.add(new Launch(layout.world(), Op.collective(OpKind.ALL_REDUCE, 1)));
          } else if (!idle) {
            actions.add(new Action.Exit(RankEnd.How.EXITED, 0));
          }
          actions.add(STOP);
        });
  }

  private Fault deadRank() {
    if (job.faultRank >= 0 || job.ranks() <= job.ranksPerHost || random.nextInt(3) > 0) {
      return before("is killed", new Action.Exit(RankEnd.How.KILLED, -1));
    }
    int host = job.host(culprit);
    return new Fault(
        new Truth(job.fault, job.ranksOn(host), true, "its node falls silent"),
        (rank, step, actions) -> {
          if (job.host(rank) == host && step == when) {
            actions.add(0, STOP);
          }
        },
        -1,
        1,
        host);
  }

  private Fault earlyExit() {
    boolean destroys = random.nextBoolean();
    return onCulprit(
        truth(true, destroys ? "destroys and exits" : "exits"),
        actions -> {
          actions.clear();
          if (destroys) {
            layout.all(culprit).forEach(comm -> actions.add(new Action.Destroy(comm)));
          }
          actions.add(new Action.Exit(RankEnd.How.EXITED, 0));
        });
  }

  private Fault gpuStall() {
    return onCulprit(
        truth(kernels, "a kernel never ends"),
        actions ->
            actions.add(
                anyLaunch(actions, HangFaults::outsideGraph), new Action.Compute(Action.FOREVER)));
  }

  private Fault networkStall() {
    return onCulprit(
        new Truth(job.fault, List.of(), kernels, "a transfer of rank " + culprit + " never ends"),
        actions -> {
          int at = anyLaunch(actions, HangFaults::outsideGraph);
          Launch launch = (Launch) actions.get(at);
          actions.set(at, new Launch(launch.comm(), launch.ops(), launch.side(), true));
        });
  }

  /** Inside a graph, a stalled GPU and a stalled network look alike. */
  private static boolean outsideGraph(Launch launch) {
    return !launch.comm().graphed();
  }

  private Fault mismatch() {
    Comm comm =
        job.data > 1 && (job.tensor == 1 || random.nextBoolean())
            ? layout.data(culprit)
            : layout.tensor(culprit);
    if (comm.size() == 1) {
      return sendMismatch();
    }
    int variant = random.nextInt(5);
    boolean hangs = variant >= 3 || random.nextBoolean();
    List<Integer> culprits = comm.size() == 2 ? ranks(comm.members()) : List.of(culprit);
    String how = List.of("count", "type", "reduction", "operation", "extra call").get(variant);
    return onCulprit(
        new Truth(job.fault, culprits, true, how + (hangs ? ", hangs" : ", runs on")),
        actions -> {
          int at = anyLaunch(actions, launch -> launch.comm() == comm);
          Launch launch = (Launch) actions.get(at);
          Launch wrong =
              new Launch(comm, List.of(spoil(launch.ops().get(0), variant)), launch.side(), hangs);
          if (variant == 4) {
            actions.add(at, wrong);
          } else {
            actions.set(at, wrong);
          }
        });
  }

  private static Op spoil(Op op, int variant) {
    return switch (variant) {
      case 0 -> new Op(op.kind(), op.count() - 2, op.dataType(), op.reduction(), op.peer());
      case 1 -> new Op(op.kind(), op.count(), 2, op.reduction(), op.peer());
      case 2 -> new Op(op.kind(), op.count(), op.dataType(), 2, op.peer());
      case 3 -> Op.collective(OpKind.ALL_GATHER, op.count());
      default -> Op.collective(OpKind.ALL_REDUCE, 3);
    };
  }

  private Fault sendMismatch() {
    int peer = layout.pipeline(culprit).neighbour(culprit, job.stage(culprit) == 0 ? 1 : -1);
    Predicate<Launch> toPeer =
        launch -> launch.ops().get(0).kind() == OpKind.SEND && launch.ops().get(0).peer() == peer;
    return onCulprit(
        new Truth(job.fault, ranks(culprit, peer), true, "send size"),
        actions -> {
          int at = anyLaunch(actions, toPeer);
          Launch launch = (Launch) actions.get(at);
          Op[] ops = launch.ops().toArray(Op[]::new);
          ops[0] = spoil(ops[0], 0);
          actions.set(at, new Launch(launch.comm(), List.of(ops), false, true));
        });
  }

  private Fault receivesFirst() {
    Comm world = layout.world();
    Comm ring = Comm.of(job, "ring", others(random.nextInt(2, Math.min(3, job.ranks()) + 1)));
    return new Fault(
        new Truth(job.fault, ranks(ring.members()), kernels, "all receive first"),
        (rank, step, actions) -> {
          if (step == when && ring.indexOf(rank) >= 0) {
            actions.add(0, new Launch(world, Op.receive(ring.neighbour(rank, -1), 1 << 20)));
            actions.add(1, new Launch(world, Op.send(ring.neighbour(rank, 1), 1 << 20)));
          }
        });
  }

  private Fault crossedOrder() {
    int[] pair = others(2);
    List<Comm> comms = List.of(Comm.of(job, "first", pair), Comm.of(job, "second", pair));
    boolean waits = random.nextBoolean();
    return new Fault(
        new Truth(
            job.fault, ranks(pair), kernels || waits, "crossed order" + (waits ? ", waiting" : "")),
        (rank, step, actions) -> {
          if (rank != pair[0] && rank != pair[1] || step != Program.SET_UP && step != when) {
            return;
          }
          int at = step == when ? 0 : actions.size();
          for (int i = 0; i < 2; i++) {
            Comm comm = comms.get(step == when && rank == culprit ? 1 - i : i);
            if (step == Program.SET_UP) {
              actions.add(at++, new Action.Init(comm));
            }
            actions.add(at++, new Launch(comm, Op.collective(OpKind.ALL_REDUCE, 4096)));
            if (waits) {
              actions.add(at++, new Action.Sync());
            }
          }
        });
  }

  private Fault failedCall() {
    boolean exits = random.nextBoolean();
    return onCulprit(
        truth(true, exits ? "fails and exits" : "fails and stays"),
        actions -> {
          int at = anyLaunch(actions, Launch::collective);
          Launch launch = (Launch) actions.get(at);
          actions.add(at, new Action.Refused(launch.comm(), launch.ops().get(0)));
          actions.add(at + 1, exits ? new Action.Exit(RankEnd.How.EXITED, 1) : STOP);
        });
  }

  private Fault initStall() {
    int joined = random.nextInt(layout.all(culprit).size());
    return new Fault(
        truth(true, "joins " + joined + " communicators"),
        (rank, step, actions) -> {
          if (rank == culprit && step == Program.SET_UP) {
            actions.add(1 + joined, STOP);
          }
        });
  }

  private Fault silent() {
    return new Fault(
        new Truth(job.fault, List.of(), true, "all sleep"),
        (rank, step, actions) -> {
          if (step == when) {
            actions.add(0, STOP);
          }
        });
  }

  private Truth truth(boolean visible, String how) {
    return new Truth(job.fault, List.of(culprit), visible, how);
  }

  private Fault onCulprit(Truth truth, Consumer<List<Action>> edit) {
    return new Fault(
        truth,
        (rank, step, actions) -> {
          if (rank == culprit && step == when) {
            edit.accept(actions);
          }
        });
  }

  /** The place of a launch that passes the test, or of any launch if none does. */
  private int anyLaunch(List<Action> actions, Predicate<Launch> test) {
    int[] places =
        IntStream.range(0, actions.size())
            .filter(i -> actions.get(i) instanceof Launch launch && test.test(launch))
            .toArray();
    return places.length == 0
        ? anyLaunch(actions, launch -> true)
        : places[random.nextInt(places.length)];
  }

  /** The culprit and some other ranks, ascending. */
  private int[] others(int count) {
    return IntStream.concat(IntStream.of(culprit), random.split().ints(0, job.ranks()))
        .distinct()
        .limit(count)
        .sorted()
        .toArray();
  }

  private static List<Integer> ranks(int... ranks) {
    return Arrays.stream(ranks).sorted().boxed().toList();
  }
}
