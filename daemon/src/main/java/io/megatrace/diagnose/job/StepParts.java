package io.megatrace.diagnose.job;

import java.util.List;
import java.util.Optional;

/**
 * Where a step's time went, as its GPU saw it, or the difference between two such. In nanoseconds.
 *
 * @param host outside NCCL, before the host had made the next call
 * @param gpu outside NCCL, though the host had made the next call
 * @param communication inside NCCL's launches, waiting for other ranks included
 */
public record StepParts(long host, long gpu, long communication) {
  /** The three parts. */
  public enum Part {
    HOST,
    GPU,
    COMMUNICATION
  }

  /** The mean over several ranks, if there are any. */
  public static Optional<StepParts> mean(List<StepParts> all) {
    return all.stream()
        .reduce(
            (a, b) ->
                new StepParts(a.host + b.host, a.gpu + b.gpu, a.communication + b.communication))
        .map(
            sum ->
                new StepParts(
                    sum.host / all.size(), sum.gpu / all.size(), sum.communication / all.size()));
  }

  /** One part's time. */
  public long of(Part part) {
    return switch (part) {
      case HOST -> host;
      case GPU -> gpu;
      case COMMUNICATION -> communication;
    };
  }

  /** How much longer each part is than in {@code before}. */
  public StepParts minus(StepParts before) {
    return new StepParts(
        host - before.host, gpu - before.gpu, communication - before.communication);
  }

  /**
   * The part that made a step change from {@code before} to this. Ranks wait longer when their
   * peers work longer, as in a pipeline, so communication is no cause if the work changed in
   * proportion.
   */
  public Part cause(StepParts before) {
    StepParts change = minus(before);
    double work = (double) (change.host + change.gpu) / Math.max(1, before.host + before.gpu);
    double waits = (double) change.communication / Math.max(1, before.communication);
    boolean follows =
        work / waits >= Criteria.IN_PROPORTION
            && Criteria.WAITS_OVER_WORK * Math.abs(change.host + change.gpu)
                >= Math.abs(change.communication);
    return (follows ? new StepParts(change.host, change.gpu, 0) : change).largest();
  }

  /** Of a difference, the part that moved furthest in the direction of the whole. */
  public Part largest() {
    int sign = host + gpu + communication < 0 ? -1 : 1;
    Part largest = Part.HOST;
    for (Part part : Part.values()) {
      largest = sign * of(part) > sign * of(largest) ? part : largest;
    }
    return largest;
  }
}
