package io.megatrace.simulate;

import static io.megatrace.simulate.JobSpec.MILLI;
import static io.megatrace.simulate.JobSpec.SECOND;

import io.megatrace.event.OpKind;
import io.megatrace.event.RankEnd;
import io.megatrace.simulate.Action.Launch;
import io.megatrace.simulate.Action.Op;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** What one healthy rank of a training job does, step by step, on a 1F1B pipeline schedule. */
final class Program {
  /** The step in which communicators are made. */
  static final int SET_UP = -1;

  private static final long ACTIVATION = 4 << 20;
  private static final long GRADIENTS = 24 << 20;

  private final JobSpec job;
  private final int rank;
  private final int stage;
  private final List<Comm> comms;
  private final Comm tensor;
  private final Comm data;
  private final Comm experts;
  private final Comm pipeline;
  private final SplittableRandom random;
  private final SplittableRandom noise;
  private final double layerNanos;
  private List<Action> actions;

  Program(JobSpec job, Layout layout, int rank) {
    this.job = job;
    this.rank = rank;
    stage = job.stage(rank);
    comms = layout.all(rank);
    tensor = layout.tensor(rank);
    data = layout.data(rank);
    experts = layout.experts(rank);
    pipeline = layout.pipeline(rank);
    random = job.random("program", rank);
    noise = job.random("noise", rank);
    double stageWork = 1 + job.stageSpread * job.random("stage", stage).nextDouble();
    layerNanos = job.layerNanos * stageWork * random.nextDouble(0.99, 1.01);
  }

  /** The actions of a step; the one after the last tears the job down. */
  List<Action> step(int step) {
    actions = new ArrayList<>();
    if (step == SET_UP) {
      actions.add(new Action.Work(random.nextLong(2 * SECOND)));
      comms.forEach(comm -> actions.add(new Action.Init(comm)));
      collective(comms.get(0), OpKind.ALL_REDUCE, 1);
      actions.add(new Action.Sync());
      churn();
    } else if (step < job.steps) {
      train(step);
      if (job.noisyHosts && noise.nextInt(3) == 0) {
        actions.add(noise.nextInt(actions.size()), new Action.Work(noise.nextLong(25 * MILLI)));
      }
    } else {
      comms.forEach(comm -> actions.add(new Action.Destroy(comm)));
      actions.add(new Action.Exit(RankEnd.How.EXITED, 0));
    }
    return actions;
  }

  private void churn() {
    for (int made = 0; made < job.churn; made++) {
      Comm brief = Comm.of(job, "brief" + made, comms.get(0).members());
      actions.add(new Action.Init(brief));
      collective(brief, OpKind.ALL_REDUCE, 8);
      actions.add(new Action.Sync());
      actions.add(new Action.Destroy(brief));
    }
  }

  private void train(int step) {
    load(step);
    int warmUp = Math.min(job.stages - stage - 1, job.microbatches);
    int steady = job.microbatches - warmUp;
    for (int i = 0; i < warmUp; i++) {
      exchange(receive(-1));
      pass(1);
      exchange(send(1));
    }
    exchange(receive(-1));
    for (int i = 0; i < steady; i++) {
      pass(1);
      exchange(send(1), receive(1));
      backward(warmUp == 0 && i == steady - 1);
      exchange(send(-1), i == steady - 1 ? null : receive(-1));
    }
    for (int i = 0; i < warmUp; i++) {
      exchange(receive(1));
      backward(i == warmUp - 1);
      exchange(send(-1));
    }
    update();
  }

  /** Data loading has a long tail, and the first steps also compile and tune. */
  private void load(int step) {
    long nanos = vary(MILLI, 0.3);
    long tail = random.nextInt(200) == 0 ? random.nextLong(40 * MILLI) : 0;
    nanos += job.loadingTail ? tail : 0;
    if (step < job.slowSteps) {
      nanos += random.nextLong(8 * SECOND >> step);
    }
    if (job.checkpoint && step == job.steps / 3) {
      nanos += vary(6 * SECOND, 0.08);
    }
    actions.add(new Action.Work(nanos));
  }

  private void pass(double work) {
    for (int layer = 0; layer < job.layers; layer++) {
      compute(work, job.jitter);
      collective(tensor, OpKind.ALL_REDUCE, ACTIVATION);
      if (experts.size() > 1) {
        collective(experts, OpKind.ALL_TO_ALL, ACTIVATION / experts.size());
        // Routing gives each expert a different number of tokens every time.
        compute(work / 2, 0.15);
        collective(experts, OpKind.ALL_TO_ALL, ACTIVATION / experts.size());
      }
    }
  }

  private void backward(boolean last) {
    if (!last || !job.overlap || data.size() == 1) {
      pass(2);
      return;
    }
    for (int bucket = 0; bucket < job.buckets; bucket++) {
      pass(2.0 / job.buckets);
      actions.add(new Launch(data, List.of(gradients(bucket)), true, false));
    }
  }

  private void update() {
    for (int bucket = 0; !job.overlap && data.size() > 1 && bucket < job.buckets; bucket++) {
      actions.add(new Launch(data, gradients(bucket)));
    }
    actions.add(new Action.Join());
    compute(0.3, job.jitter);
    if (job.reduceLoss) {
      collective(comms.get(0), OpKind.ALL_REDUCE, 1);
    }
    actions.add(new Action.Sync());
  }

  private Op gradients(int bucket) {
    return Op.collective(OpKind.ALL_REDUCE, GRADIENTS / job.buckets + 1024L * bucket);
  }

  private void compute(double work, double jitter) {
    actions.add(new Action.Work(vary(layerNanos * work / 8, 0.1)));
    double factor = rank == job.slowGpu ? job.slowGpuFactor : 1;
    actions.add(new Action.Compute(vary(layerNanos * work * factor, jitter)));
  }

  private void collective(Comm comm, OpKind kind, long count) {
    if (comm.size() > 1) {
      actions.add(new Launch(comm, Op.collective(kind, count)));
    }
  }

  private void exchange(Op... wanted) {
    List<Op> ops = new ArrayList<>();
    for (Op op : wanted) {
      if (op != null) {
        ops.add(op);
      }
    }
    if (!ops.isEmpty()) {
      actions.add(new Launch(pipeline, ops, false, false));
      if (job.syncAfterExchange) {
        actions.add(new Action.Sync());
      }
    }
  }

  private Op send(int towards) {
    return hasStage(towards) ? Op.send(pipeline.neighbour(rank, towards), message()) : null;
  }

  private Op receive(int from) {
    return hasStage(from) ? Op.receive(pipeline.neighbour(rank, from), message()) : null;
  }

  private long message() {
    return job.smallMessages ? ACTIVATION >> 8 : ACTIVATION;
  }

  private boolean hasStage(int distance) {
    return stage + distance >= 0 && stage + distance < job.stages;
  }

  private long vary(double nanos, double jitter) {
    return (long) (nanos * Math.exp(jitter * random.nextGaussian()));
  }
}
