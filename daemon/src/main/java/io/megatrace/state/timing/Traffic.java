package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import io.megatrace.event.OpKind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A rank's operations of one kind on one communicator. */
public final class Traffic {
  /** Only the largest sizes are followed singly. Gradients are among them. */
  private static final int MOST_SIZES = 4;

  /** So few elements are losses, metrics or flags. */
  private static final long SMALL = 1024;

  /** That of any size, then those of single sizes, the largest first. */
  final List<Cadence> cadences = new ArrayList<>(2);

  private final long comm;
  private final OpKind kind;
  private long elements;

  Traffic(long comm, OpKind kind) {
    this.comm = comm;
    this.kind = kind;
    cadences.add(new Cadence(this, Cadence.ANY_SIZE));
  }

  /** The communicator's id. */
  public long comm() {
    return comm;
  }

  /** The kind of operation. */
  public OpKind kind() {
    return kind;
  }

  /** How many there were. */
  public long calls() {
    return cadences.get(0).calls.count;
  }

  /** The sum of their counts. */
  public long elements() {
    return elements;
  }

  /** Whether they add up gradients or activations, rather than a few numbers. */
  public boolean reducesTensors() {
    return reducesTensors(largest());
  }

  boolean reducesTensors(long size) {
    return size > SMALL
        && (kind == OpKind.ALL_REDUCE || kind == OpKind.REDUCE_SCATTER || kind == OpKind.REDUCE);
  }

  long largest() {
    return cadences.size() > 1 ? cadences.get(1).elements : 0;
  }

  long lastCall() {
    return cadences.get(0).calls.last;
  }

  /** Takes a call. {@code kept} keeps its place even if its size is no longer among the largest. */
  void called(long time, long count, Cadence kept) {
    cadences.get(0).called(time);
    int place = 1;
    while (place < cadences.size() && cadences.get(place).elements > count) {
      place++;
    }
    if (place < cadences.size() && cadences.get(place).elements == count) {
      cadences.get(place).called(time);
    } else if (place <= MOST_SIZES && !kind.pointToPoint()) {
      cadences.add(place, new Cadence(this, count));
      cadences.get(place).called(time);
      if (cadences.size() > MOST_SIZES + 1) {
        cadences.remove(cadences.get(MOST_SIZES + 1) == kept ? MOST_SIZES : MOST_SIZES + 1);
      }
    }
    elements += count;
  }

  void write(ByteSink out, long origin) {
    out.bigEndian(comm);
    out.numbers(kind.ordinal(), elements, cadences.size() - 1);
    cadences.get(0).write(out, origin);
    for (Cadence cadence : cadences.subList(1, cadences.size())) {
      out.number(cadence.elements);
      cadence.write(out, origin);
    }
  }

  static Traffic read(ByteSource in, long origin) throws IOException {
    Traffic traffic =
        new Traffic(in.bigEndian(), OpKind.values()[in.upTo(OpKind.values().length - 1)]);
    traffic.elements = in.number();
    int sizes = in.upTo(MOST_SIZES);
    traffic.cadences.get(0).read(in, origin);
    while (traffic.cadences.size() <= sizes) {
      Cadence cadence = new Cadence(traffic, in.number());
      cadence.read(in, origin);
      traffic.cadences.add(cadence);
    }
    return traffic;
  }
}
