package io.megatrace.state;

import io.megatrace.event.DataTypes;
import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import java.util.List;

/**
 * What the ranks in one operation must agree on.
 *
 * @param shape all but the count, packed: kind, type, reduction, root, algorithm and protocol. A
 *     field that was not seen is 0.
 */
public record Arguments(long count, long shape) {
  private static final OpKind[] KINDS = OpKind.values();
  private static final List<String> ALGORITHMS =
      List.of("TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT");
  private static final List<String> PROTOCOLS = List.of("LL", "LL128", "SIMPLE");

  private static final long KIND = 0xfL;
  private static final long TYPE = 0x3fL << 4;
  private static final long REDUCTION = 0x7L << 10;
  private static final long TUNING = 0xffL << 13;
  private static final long ROOT = 0xffffffffL << 21;

  /** Every rank has its own handle for a reduction of its own, so all count as this one. */
  private static final int CUSTOM_REDUCTION = 5;

  /** The ways in which two ranks' calls can differ, the gravest first. */
  public enum Difference {
    OPERATION,
    COUNT,
    TYPE,
    REDUCTION,
    ROOT,
    ALGORITHM,
    SIZE
  }

  /** Those of an operation. */
  public static Arguments of(Operation op) {
    return new Arguments(count(op), shape(op));
  }

  /** The count to compare, or {@link Event#UNKNOWN} if it need not agree. */
  static long count(Operation op) {
    return op.is(Operation.UNEVEN) ? Event.UNKNOWN : op.count();
  }

  static long shape(Operation op) {
    int reduction = op.reduction();
    if (reduction != Event.UNKNOWN && !DataTypes.builtInReduction(reduction)) {
      reduction = CUSTOM_REDUCTION;
    }
    long root = op.kind().rooted() ? op.peer() + 1L : 0;
    return op.kind().ordinal()
        | (op.dataType() + 1L) << 4 & TYPE
        | (reduction + 1L) << 10
        | root << 21 & ROOT;
  }

  static boolean valid(long shape) {
    return (shape & KIND) < KINDS.length;
  }

  /** The shape with the algorithm and protocol that NCCL chose, if their names are known. */
  static long tuned(long shape, String algorithmName, String protocolName) {
    long algorithm = ALGORITHMS.indexOf(algorithmName) + 1;
    long protocol = PROTOCOLS.indexOf(protocolName) + 1;
    return algorithm == 0 || protocol == 0
        ? shape
        : shape & ~TUNING | (algorithm << 3 | protocol) << 13;
  }

  static long tuning(long shape) {
    return shape & TUNING;
  }

  /** A number that is equal on all sides of a sound operation that was seen through one door. */
  static long essence(long count, long shape) {
    return pointToPoint(shape)
        ? bytes(count, shape)
        : count * 0x9e3779b97f4a7c15L + (shape & ~TUNING);
  }

  /** How two calls differ, or null. What one side did not see is no difference. */
  static Difference compare(long count, long shape, long otherCount, long otherShape) {
    if (count == otherCount && shape == otherShape) {
      return null;
    }
    if (pointToPoint(shape)) {
      return bytes(count, shape) == bytes(otherCount, otherShape) ? null : Difference.SIZE;
    }
    if ((shape & KIND) != (otherShape & KIND)) {
      return Difference.OPERATION;
    }
    if (count != otherCount) {
      return Difference.COUNT;
    }
    if (differ(shape, otherShape, TYPE)) {
      return Difference.TYPE;
    }
    if (differ(shape, otherShape, REDUCTION)) {
      return Difference.REDUCTION;
    }
    if (differ(shape, otherShape, ROOT)) {
      return Difference.ROOT;
    }
    return differ(shape, otherShape, TUNING) ? Difference.ALGORITHM : null;
  }

  /** How the other call differs from this one, or null. */
  public Difference compare(Arguments other) {
    return compare(count, shape, other.count, other.shape);
  }

  /** The operation. */
  public OpKind kind() {
    return KINDS[(int) (shape & KIND)];
  }

  /** Whether it combines the ranks' data, and does not only move it. */
  public boolean reduces() {
    return kind() == OpKind.ALL_REDUCE
        || kind() == OpKind.REDUCE_SCATTER
        || kind() == OpKind.REDUCE;
  }

  /** Whether it is a broadcast from this rank of the communicator. */
  public boolean broadcastsFrom(int rank) {
    return kind() == OpKind.BROADCAST && (shape & ROOT) >> 21 == rank + 1L;
  }

  /** The count times the element's size. */
  public long bytes() {
    return bytes(count, shape);
  }

  /** For example {@code RING/LL}; empty if it was not seen. */
  public String algorithm() {
    int algorithm = (int) ((shape & TUNING) >> 16) - 1;
    int protocol = (int) (shape >> 13 & 7) - 1;
    boolean known =
        algorithm >= 0
            && algorithm < ALGORITHMS.size()
            && protocol >= 0
            && protocol < PROTOCOLS.size();
    return known ? ALGORITHMS.get(algorithm) + "/" + PROTOCOLS.get(protocol) : "";
  }

  /** For example {@code 4096 x ncclFloat32, Sum, root 1}. */
  public String describe() {
    int type = dataType(shape);
    int reduction = (int) ((shape & REDUCTION) >> 10) - 1;
    long root = ((shape & ROOT) >> 21) - 1;
    String size = count + (type == Event.UNKNOWN ? " elements" : " x " + DataTypes.name(type));
    return (count == Event.UNKNOWN ? DataTypes.name(type) : size)
        + (reduction == Event.UNKNOWN ? "" : ", " + DataTypes.reductionName(reduction))
        + (root == Event.UNKNOWN ? "" : ", root " + root);
  }

  private static boolean differ(long shape, long other, long field) {
    return (shape & field) != 0 && (other & field) != 0 && (shape & field) != (other & field);
  }

  private static boolean pointToPoint(long shape) {
    return KINDS[(int) (shape & KIND)].pointToPoint();
  }

  private static int dataType(long shape) {
    return (int) ((shape & TYPE) >> 4) - 1;
  }

  /** The one type that NCCL's profiler cannot name is a byte wide. */
  private static long bytes(long count, long shape) {
    return count * Math.max(1, DataTypes.size(dataType(shape)));
  }
}
