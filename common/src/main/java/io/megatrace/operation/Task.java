package io.megatrace.operation;

import io.megatrace.event.DataTypes;
import io.megatrace.event.SpanDetail;
import java.util.ArrayList;
import java.util.List;

/** One Coll or P2p span: the unit that NCCL spreads over channels. */
final class Task {
  /** NCCL cuts a send into parts of a multiple of this many bytes. */
  private static final long PART_ALIGNMENT = 4096;

  final long span;
  final long operation;

  /** Its place among its communicator's tasks, which is the order each channel runs them in. */
  final long order;

  /** The host time before which its kernel cannot have begun. */
  final long calledAt;

  /** How many channels should report. */
  final int channels;

  /** Whether fewer or more than {@link #channels} may report. */
  final boolean estimated;

  /** A send to the rank itself, which the GPU counts and NCCL never reports. */
  final boolean toSelf;

  /** The receive that runs as one piece of work with this send and shares its parts; or 0. */
  long twinSpan;

  long twinOperation;

  /** The order of the first send or receive of its kernel; a collective's own order. */
  long launch;

  /** Whether it runs in a symmetric kernel. Those are counted apart, so are never shifted. */
  boolean symmetric;

  /** Whether its operation has been handed on. */
  boolean closed;

  final List<Part> parts = new ArrayList<>(2);

  Task(
      long span,
      long operation,
      long order,
      long calledAt,
      int channels,
      boolean estimated,
      boolean toSelf) {
    this.span = span;
    this.operation = operation;
    this.order = order;
    this.launch = order;
    this.calledAt = calledAt;
    this.channels = channels;
    this.estimated = estimated;
    this.toSelf = toSelf;
  }

  /** How many of the channels that a send or a receive announces have bytes to move. */
  static int usedChannels(SpanDetail.P2p p2p) {
    long bytes = p2p.count() * Math.max(1, DataTypes.size(p2p.dataType()));
    if (p2p.channels() <= 1 || bytes <= 0 || bytes > Long.MAX_VALUE / 2) {
      return p2p.channels();
    }
    long part = roundedUp(roundedUp(bytes, p2p.channels()), PART_ALIGNMENT) * PART_ALIGNMENT;
    return (int) roundedUp(bytes, part);
  }

  private static long roundedUp(long dividend, long divisor) {
    return (dividend + divisor - 1) / divisor;
  }

  Part addPart(int channel) {
    Part part = new Part(this, channel);
    parts.add(part);
    return part;
  }

  /** A task's work on one channel. */
  static final class Part {
    final Task task;
    final int channel;

    /** The KernelCh span that describes it, while that is open; else 0. */
    long report;

    /** If a later task's report describes it, that task's order; else 0. */
    long reportedBy;

    /** Whether nothing will ever be known of it. */
    boolean lost;

    /**
     * Whether it follows another send or receive of its kernel on the channel. They run side by
     * side, and the end that NCCL reports for all of them can be that of the first alone.
     */
    boolean follower;

    long startTimer;
    long endTimer;
    long startSeen;
    long endSeen;

    private Part(Task task, int channel) {
      this.task = task;
      this.channel = channel;
    }
  }
}
