package io.megatrace.watch;

import io.megatrace.diagnose.Thresholds;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A watcher with default thresholds that acts after a minute, and all that it has said. */
public final class Journal {
  /** What the watcher is given. */
  public static final Watcher.Policy POLICY =
      new Watcher.Policy(Thresholds.DEFAULT, Duration.ofMinutes(1));

  private final List<String> notices = new ArrayList<>();
  private final List<Long> times = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private final Watcher.Clock clock;

  /** Notices are stamped with this clock. */
  public Journal(Watcher.Clock clock) {
    this.clock = clock;
  }

  /** A watcher that writes here. */
  public Watcher watch(StateSource feed, Watcher.Policy policy) {
    return new Watcher(feed, policy, clock, this::note, warnings::add);
  }

  /** Each reads like {@code job appeared missing-call [2]}, with the reason last if it has one. */
  public List<String> notices() {
    return notices;
  }

  /** When each notice came. */
  public List<Long> times() {
    return times;
  }

  /** Feeds may add theirs. */
  public List<String> warnings() {
    return warnings;
  }

  private void note(Notice notice) {
    String line =
        String.join(
            " ",
            notice.run(),
            notice.type().label(),
            notice.finding().kind().label(),
            notice.finding().culprits().toString(),
            notice.reason());
    notices.add(line.strip());
    times.add(clock.nanos());
  }
}
