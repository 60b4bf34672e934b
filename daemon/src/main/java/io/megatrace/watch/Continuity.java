package io.megatrace.watch;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Whether the silence of a job's node can be believed.
 *
 * <p>A node that is silent while the others are heard has died. But after a break in which none was
 * heard, as when a broker or a file server was down, they come back one by one. So after a break,
 * silence means nothing until the others have been heard for {@link #GRACE}. All times are the
 * nodes' own heartbeats.
 */
public final class Continuity {
  /** Several times what a client needs to reconnect. */
  public static final Duration GRACE = Duration.ofSeconds(30);

  private static final long JITTER = TimeUnit.SECONDS.toNanos(1);

  private long newest;
  private long window;
  private long unbrokenSince;
  private boolean broken;

  private Continuity(long newest, long unbrokenSince) {
    this.newest = newest;
    this.unbrokenSince = unbrokenSince;
  }

  /** Nothing is known of the time before this heartbeat's window. */
  public static Continuity from(long heartbeat, int windowMillis) {
    return new Continuity(heartbeat, heartbeat - TimeUnit.MILLISECONDS.toNanos(windowMillis));
  }

  /** There was no break before this heartbeat. */
  public static Continuity unbroken(long heartbeat) {
    return new Continuity(heartbeat, 0);
  }

  /** Takes a node's new heartbeat. */
  public void heard(long heartbeat, int windowMillis) {
    window = Math.max(window, TimeUnit.MILLISECONDS.toNanos(windowMillis));
    if (heartbeat - newest > window + window / 2 + JITTER) {
      broken = true;
      unbrokenSince = heartbeat - window;
    }
    newest = Math.max(newest, heartbeat);
  }

  /** The reader saw an outage end just now, which may have cut off only some of the nodes. */
  public void outageEnded() {
    broken = true;
    unbrokenSince = newest;
  }

  /** The newest heartbeat of all. */
  public long newest() {
    return newest;
  }

  /** Whether a node that was last heard at this time may only have been cut off. */
  public boolean excuses(long heartbeat) {
    return heartbeat < unbrokenSince && inGrace();
  }

  /** Whether a node that was never heard may only have been cut off. */
  public boolean excusesUnheard() {
    return broken && inGrace();
  }

  private boolean inGrace() {
    return newest - unbrokenSince < Math.max(GRACE.toNanos(), 3 * window);
  }
}
