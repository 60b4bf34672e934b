package io.megatrace.state;

import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Lends out objects that hold native memory, and makes only as many as are in use at once. One for
 * each thread would leak, since a daemon starts and ends a thread for every log directory.
 */
final class Spares<T> {
  private final Deque<T> idle = new ConcurrentLinkedDeque<>();
  private final Supplier<T> maker;

  Spares(Supplier<T> maker) {
    this.maker = maker;
  }

  <R> R use(Function<T, R> work) {
    T spare = idle.poll();
    T lent = spare == null ? maker.get() : spare;
    try {
      return work.apply(lent);
    } finally {
      idle.push(lent);
    }
  }
}
