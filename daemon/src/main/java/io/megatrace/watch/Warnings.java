package io.megatrace.watch;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;

/** Passes each warning on once, so that a fault that lasts does not flood the terminal. */
public final class Warnings implements Consumer<String> {
  private static final int MAX_DISTINCT = 100;

  private final Set<String> given = new LinkedHashSet<>();
  private final Consumer<String> sink;
  private long periodStart = System.nanoTime();

  /** A warning may come again after {@link StateSource#FORGET_AFTER}. */
  public Warnings(Consumer<String> sink) {
    this.sink = sink;
  }

  @Override
  public void accept(String warning) {
    if (System.nanoTime() - periodStart > StateSource.FORGET_AFTER.toNanos()) {
      periodStart = System.nanoTime();
      given.clear();
    }
    if (given.size() < MAX_DISTINCT && given.add(warning)) {
      sink.accept(warning);
    }
  }
}
