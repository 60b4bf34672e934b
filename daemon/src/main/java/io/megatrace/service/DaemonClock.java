package io.megatrace.service;

import java.time.Instant;

/** The daemon's two clocks. Deadlines use only the one that is never stepped. */
public interface DaemonClock {
  /** The host's clocks. */
  DaemonClock SYSTEM =
      new DaemonClock() {
        @Override
        public long unixNanos() {
          Instant now = Instant.now();
          return now.getEpochSecond() * 1_000_000_000L + now.getNano();
        }

        @Override
        public long steadyNanos() {
          return System.nanoTime();
        }
      };

  /** The time of day, as events carry it. */
  long unixNanos();

  /** Nanoseconds since some fixed moment. */
  long steadyNanos();
}
