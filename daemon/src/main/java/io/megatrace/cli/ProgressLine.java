package io.megatrace.cli;

import java.io.PrintWriter;
import java.util.function.DoubleConsumer;
import java.util.function.LongSupplier;

/** Shows how far long work has got, on one line of a terminal that is cleared at the end. */
final class ProgressLine implements DoubleConsumer, AutoCloseable {
  /** Work that is quicker than this shows nothing. */
  private static final long DELAY_NANOS = 500_000_000;

  private final PrintWriter terminal;
  private final String label;
  private final LongSupplier clock;
  private final long start;
  private int shown = -1;

  ProgressLine(PrintWriter terminal, String label, LongSupplier clock) {
    this.terminal = terminal;
    this.label = label;
    this.clock = clock;
    start = clock.getAsLong();
  }

  /** One that writes to {@code err} if the command runs on a terminal, and is otherwise mute. */
  static ProgressLine on(PrintWriter err, String label) {
    PrintWriter terminal =
        System.console() == null ? new PrintWriter(PrintWriter.nullWriter()) : err;
    return new ProgressLine(terminal, label, System::nanoTime);
  }

  /** Takes the share that is done, from 0 to 1. */
  @Override
  public synchronized void accept(double share) {
    int percent = (int) (100 * Math.min(1, share));
    if (percent > shown && clock.getAsLong() - start >= DELAY_NANOS) {
      shown = percent;
      terminal.print("\r" + label + " " + percent + "%");
      terminal.flush();
    }
  }

  @Override
  public synchronized void close() {
    if (shown >= 0) {
      terminal.print("\r" + " ".repeat((label + " 100%").length()) + "\r");
      terminal.flush();
    }
  }
}
