package io.megatrace.sensor;

import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Decides when one rank has been quiet for long enough to be read, from how long it usually is.
 * Times are Unix nanoseconds.
 */
final class QuietSpells {
  private static final long SECOND = 1_000_000_000L;

  /** For a rank that has shown that its calls come quickly. */
  private static final long SOONEST = 2 * SECOND;

  /** For one that has shown too little yet. */
  private static final long UNPROVEN = 5 * SECOND;

  private static final int PROVEN_AFTER_LOOKS = 4;

  /** It leaves time to read and save before the 10 s at which a wait is a hang by default. */
  private static final long LATEST = 7 * SECOND;

  private static final long LONGEST_PAUSE = 300 * SECOND;
  private static final long CLOSE_PAUSE = 15 * SECOND;
  private static final long MEMORY = 600 * SECOND;
  private static final int REMEMBERED = 8;
  private static final int HABIT = 3;

  private record Quiet(long from, long length) {}

  private final Deque<Quiet> spells = new ArrayDeque<>();
  private long progress;
  private long quietFor;
  private long dueAfter;
  private long pause;
  private int looksWithProgress;

  /**
   * Whether to read the rank now. It is called a few times a second.
   *
   * @param seenUntil up to when its events are known
   */
  boolean due(long lastProgress, long seenUntil) {
    if (lastProgress != progress) {
      if (quietFor >= SECOND) {
        remember(new Quiet(progress, lastProgress - progress));
      }
      spells.removeIf(spell -> lastProgress - spell.from() - spell.length() > MEMORY);
      looksWithProgress = Math.min(looksWithProgress + 1, PROVEN_AFTER_LOOKS);
      progress = lastProgress;
      dueAfter = unusual();
      pause = SOONEST;
    }
    quietFor = seenUntil - lastProgress;
    if (quietFor < dueAfter) {
      return false;
    }
    dueAfter = quietFor + pause;
    pause = Math.min(2 * pause, LONGEST_PAUSE);
    return true;
  }

  /** Keeps the next pause short, because a finding may rest on the last reading alone. */
  void followClosely() {
    dueAfter = Math.min(dueAfter, quietFor + CLOSE_PAUSE);
  }

  private void remember(Quiet spell) {
    if (spells.size() == REMEMBERED) {
      spells.removeFirst();
    }
    spells.addLast(spell);
  }

  /**
   * A little more than its recent spells. Only where long spells are the job's rhythm, and fill
   * most of its time, may that be later than {@link #LATEST}: a checkpoint now and then is none.
   */
  private long unusual() {
    long least = looksWithProgress < PROVEN_AFTER_LOOKS ? UNPROVEN : SOONEST;
    long[] lengths = spells.stream().mapToLong(Quiet::length).sorted().toArray();
    if (lengths.length == 0) {
      return least;
    }
    long after = Math.min(LATEST, lengths[lengths.length - 1] / 4 * 5);
    long total = spells.stream().mapToLong(Quiet::length).sum();
    if (lengths.length >= HABIT && 2 * total > progress - spells.getFirst().from()) {
      after = Math.max(after, lengths[lengths.length - HABIT] / 4 * 5);
    }
    return Math.max(least, after);
  }
}
