package io.megatrace.event;

import java.util.List;

/** Names and sizes for NCCL's data type and reduction values. */
public final class DataTypes {
  private static final List<String> NAMES =
      List.of(
          "ncclInt8",
          "ncclUint8",
          "ncclInt32",
          "ncclUint32",
          "ncclInt64",
          "ncclUint64",
          "ncclFloat16",
          "ncclFloat32",
          "ncclFloat64",
          "ncclBfloat16",
          "ncclFloat8e4m3",
          "ncclFloat8e5m2");
  private static final int[] SIZES = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  private static final List<String> REDUCTIONS = List.of("Sum", "Prod", "Max", "Min", "Avg");

  private DataTypes() {}

  /** For example {@code ncclFloat32}, or {@code Unknown}. */
  public static String name(int dataType) {
    return dataType >= 0 && dataType < NAMES.size() ? NAMES.get(dataType) : "Unknown";
  }

  /** Bytes in one element, or 0 if the type is not known. */
  public static int size(int dataType) {
    return dataType >= 0 && dataType < SIZES.length ? SIZES[dataType] : 0;
  }

  /** Whether the value names one of NCCL's own reductions; others differ from rank to rank. */
  public static boolean builtInReduction(int reduction) {
    return reduction >= 0 && reduction < REDUCTIONS.size();
  }

  /** For example {@code Sum}; {@code Custom} for a user's own; empty for none. */
  public static String reductionName(int reduction) {
    if (reduction == Event.UNKNOWN) {
      return "";
    }
    return builtInReduction(reduction) ? REDUCTIONS.get(reduction) : "Custom";
  }
}
