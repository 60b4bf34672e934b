package io.megatrace.operation;

import java.util.ArrayList;
import java.util.List;

/** One Coll or P2p span: the unit that NCCL spreads over channels. */
final class Task {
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
    this.calledAt = calledAt;
    this.channels = channels;
    this.estimated = estimated;
    this.toSelf = toSelf;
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

    long startTimer;
    long endTimer;
    long startSeen;
    long endSeen;

    private Part(Task task, int channel) {
      this.task = task;
      this.channel = channel;
    }

    boolean done() {
      return lost || endSeen != 0;
    }
  }
}
