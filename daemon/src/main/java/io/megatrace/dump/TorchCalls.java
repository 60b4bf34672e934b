package io.megatrace.dump;

import static java.util.Map.entry;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Translates the entries of one dump from PyTorch's names and tensors to NCCL's calls. */
final class TorchCalls {
  private static final Pattern MESSAGE = Pattern.compile("(send|recv) \\d+(?:->|<-)(\\d{1,7})");

  /** By how a name begins, without its underscores. Of two that fit, the first holds. */
  private static final List<Map.Entry<String, OpKind>> COLLECTIVES =
      List.of(
          entry("allreduce", OpKind.ALL_REDUCE),
          entry("barrier", OpKind.ALL_REDUCE),
          entry("allgather", OpKind.ALL_GATHER),
          entry("alltoall", OpKind.ALL_TO_ALL),
          entry("reducescatter", OpKind.REDUCE_SCATTER),
          entry("reduce", OpKind.REDUCE),
          entry("broadcast", OpKind.BROADCAST),
          entry("gather", OpKind.GATHER),
          entry("scatter", OpKind.SCATTER));

  /** The {@code ncclDataType_t} that PyTorch passes for each of its types. */
  private static final Map<String, Integer> TYPES =
      Map.ofEntries(
          entry("Char", 0),
          entry("Byte", 1),
          entry("Bool", 1),
          entry("Int", 2),
          entry("UInt32", 3),
          entry("Long", 4),
          entry("UInt64", 5),
          entry("Half", 6),
          entry("Float", 7),
          entry("Double", 8),
          entry("BFloat16", 9),
          entry("Float8_e4m3fn", 10),
          entry("Float8_e5m2", 11));

  /** No GPU holds this many elements, and a product with an element's size cannot overflow. */
  static final double MAX_COUNT = 0x1p48;

  /** What a profiling name says. The kind is null if the name is not known. */
  private record Title(OpKind kind, int peer) {}

  private final Map<String, Title> titles = new HashMap<>();
  private final DumpLimits limits;

  TorchCalls(DumpLimits limits) {
    this.limits = limits;
  }

  /** The call of an entry, or null if its name is not known or it has no tensor. */
  DumpedCall of(String name, Dict entry) throws IOException {
    Title title = titles.computeIfAbsent(name, TorchCalls::title);
    List<?> inputs = entry.list("input_sizes");
    List<?> types = entry.list("input_dtypes");
    if (title.kind() == null || inputs.isEmpty()) {
      return null;
    }
    List<?> outputs = entry.list("output_sizes");
    long input = elements(inputs);
    long output = elements(outputs);
    // Only the root of a gather or a scatter has the list of all pieces. Every rank has one piece.
    long count =
        switch (title.kind()) {
          case REDUCE_SCATTER -> output;
          case GATHER, SCATTER -> input == 0 ? output : elements(inputs.subList(0, 1));
          default -> input;
        };
    String type = types.isEmpty() ? "" : DataTree.text(types.get(0));
    boolean square = title.kind() == OpKind.ALL_TO_ALL && input == output;
    return new DumpedCall(
        title.kind(), TYPES.getOrDefault(type, Event.UNKNOWN), count, title.peer(), square);
  }

  private long elements(List<?> tensors) throws IOException {
    double sum = 0;
    for (Object tensor : tensors) {
      List<?> shape = DataTree.list(tensor);
      limits.spend(1 + shape.size());
      double product = 1;
      for (Object extent : shape) {
        if (!(extent instanceof Number)) {
          throw new IOException("it is damaged: the size of a tensor is no number");
        }
        product *= DataTree.number(extent);
      }
      sum += product;
    }
    return (long) Math.min(sum, MAX_COUNT);
  }

  /** For names such as {@code nccl:_all_gather_base} and {@code nccl:recv 3<-0}. */
  private static Title title(String name) {
    String bare = name.substring(name.indexOf(':') + 1).replace("_", "").toLowerCase(Locale.ROOT);
    Matcher message = MESSAGE.matcher(bare);
    if (message.matches()) {
      OpKind kind = message.group(1).equals("send") ? OpKind.SEND : OpKind.RECV;
      return new Title(kind, Integer.parseInt(message.group(2)));
    }
    OpKind kind =
        COLLECTIVES.stream()
            .filter(known -> bare.startsWith(known.getKey()))
            .map(Map.Entry::getValue)
            .findFirst()
            .orElse(null);
    return new Title(kind, Event.UNKNOWN);
  }
}
