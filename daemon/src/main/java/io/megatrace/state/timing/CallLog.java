package io.megatrace.state.timing;

import io.megatrace.codec.ByteSink;
import io.megatrace.codec.ByteSource;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * When a rank's host made its calls.
 *
 * <p>A host can only fall behind in a gap between calls, and it only waits in one. So of each burst
 * on a lane the first and last call are kept, which bound the times of the rest, and the cost does
 * not grow with the call rate. The calls around the longest gaps outlive the recent ones.
 *
 * <p>A log that was read stays in its saved form, a quarter of the size, until a call is added. It
 * is most of a rank's state, and a verdict on a hang has no use for it.
 */
final class CallLog {
  private static final int LANES_AROUND_GAP = 10;
  private static final int CALLS_AFTER_GAP = 6;
  private static final int AROUND_GAP = LANES_AROUND_GAP + CALLS_AFTER_GAP;

  private static final class LongGap {
    final Spell spell;
    Points around = new Points(AROUND_GAP);
    int wanted = CALLS_AFTER_GAP;

    LongGap(Spell spell) {
      this.spell = spell;
    }
  }

  /** The saved form of the gaps, the holes and the recent calls, which has been checked. */
  private record Packed(byte[] bytes, int lanes) {}

  final List<Spell> holes = new ArrayList<>();
  private final Timing.Bounds bounds;
  private final List<LongGap> gaps = new ArrayList<>();
  private Points recent;

  /** If set, it stands in for {@link #gaps} and {@link #recent}. */
  private Packed packed;

  private long lastTime;
  private long forgottenUntil;
  private boolean lost;

  CallLog(Timing.Bounds bounds) {
    this.bounds = bounds;
    recent = new Points(bounds.calls());
  }

  void lost() {
    lost = true;
  }

  /** Notes a call that has no lane, so that its time is not taken for a gap. */
  void untracked(long time) {
    lastTime = Math.max(lastTime, time);
  }

  void add(SequenceTiming lane, long sequence, long called, List<SequenceTiming> lanes) {
    if (packed != null) {
      unpack(packed);
    }
    // Threads race by microseconds. More than that is a clock that was set back.
    boolean setBack = called < lastTime - Timing.LONG_GAP;
    if (setBack) {
      forget(called, lanes);
    }
    long time = Math.max(called, lastTime);
    if (lost || time - lane.lastTime >= Timing.GAP || sequence != lane.lastSequence + 1) {
      beginRound(lane, sequence, time, lanes);
    } else if (time - lane.keptTime >= Timing.LONGEST_BURST) {
      keep(lane, sequence, time, false);
    } else {
      lane.pending = true;
    }
    lane.lastSequence = sequence;
    lane.lastTime = time;
    lastTime = time;
  }

  private void beginRound(
      SequenceTiming lane, long sequence, long time, List<SequenceTiming> lanes) {
    if (lane.pending) {
      keep(lane, lane.lastSequence, lane.lastTime, false);
    }
    if (time - lane.lastTime >= Timing.GAP && ++lane.rounds == SequenceTiming.WARM_UP_ROUNDS) {
      lane.warmTime = time;
    }
    long gap = lastTime == 0 ? 0 : time - lastTime;
    if (lost && gap > 0) {
      hole(new Spell(0, 0, lastTime, time));
    } else if (gap >= Timing.LONG_GAP
        && Spell.makeRoom(gaps, kept -> kept.spell, bounds.gaps(), gap)) {
      gaps.add(around(new Spell(lane.index, sequence, lastTime, time), lanes));
    }
    keep(lane, sequence, time, gap >= Timing.GAP && !lost);
    lost = false;
  }

  private static LongGap around(Spell spell, List<SequenceTiming> lanes) {
    LongGap gap = new LongGap(spell);
    lanes.stream()
        .filter(lane -> lane.lastSequence >= 0)
        .sorted(Comparator.comparingLong((SequenceTiming lane) -> lane.lastTime).reversed())
        .limit(LANES_AROUND_GAP)
        .forEach(lane -> gap.around.add(lane.index, lane.lastSequence, lane.lastTime, false));
    return gap;
  }

  /** Too many holes become one that covers them: it hides findings, but makes none. */
  private void hole(Spell spell) {
    if (holes.size() == bounds.gaps()) {
      Spell second = holes.remove(1);
      holes.set(
          0,
          new Spell(
              0,
              0,
              Math.min(holes.get(0).from(), second.from()),
              Math.max(holes.get(0).to(), second.to())));
    }
    holes.add(spell);
  }

  private void keep(SequenceTiming lane, long sequence, long time, boolean afterGap) {
    if (recent.full()) {
      forgottenUntil = Math.max(forgottenUntil, recent.time(0));
    }
    recent.add(lane.index, sequence, time, afterGap);
    lane.keptTime = time;
    lane.pending = false;
    LongGap newest = gaps.isEmpty() ? null : gaps.get(gaps.size() - 1);
    if (newest != null && newest.wanted > 0 && time >= newest.spell.to()) {
      // Only this gap has the calls before it at hand, so no other may count as one.
      newest.around.add(lane.index, sequence, time, newest.wanted-- == CALLS_AFTER_GAP);
    }
  }

  private void forget(long now, List<SequenceTiming> lanes) {
    recent = new Points(bounds.calls());
    gaps.clear();
    holes.clear();
    lastTime = 0;
    forgottenUntil = now;
    for (SequenceTiming lane : lanes) {
      lane.lastTime = 0;
      lane.pending = false;
    }
  }

  boolean forgot() {
    return forgottenUntil != 0;
  }

  void drop(SequenceTiming lane) {
    if (packed != null) {
      unpack(packed);
    }
    if (lane.lastTime > forgottenUntil && lane.operations > 1) {
      // Whoever waited in the calls that go would seem to have been working.
      hole(new Spell(0, 0, lane.firstTime, lane.lastTime));
    }
    recent.remove(lane.index, lane.firstTime);
    gaps.removeIf(gap -> gap.spell.lane() == lane.index);
    gaps.forEach(gap -> gap.around.remove(lane.index, 0));
  }

  Timing.Calls calls(int limit, List<SequenceTiming> lanes) {
    if (packed != null) {
      return unpackedCopy().calls(limit, lanes);
    }
    int skipped = Math.max(0, recent.size() - limit);
    long completeFrom = forgottenUntil;
    for (int point = 0; point < skipped; point++) {
      completeFrom = Math.max(completeFrom, recent.time(point));
    }
    int most = recent.size() - skipped + lanes.size() + gaps.size() * AROUND_GAP;
    Points all = new Points(most, most);
    for (int point = skipped; point < recent.size(); point++) {
      if (recent.time(point) > completeFrom) {
        all.add(recent, point);
      }
    }
    for (SequenceTiming lane : lanes) {
      if (lane.lastTime > 0) {
        all.add(lane.index, lane.lastSequence, lane.lastTime, false);
      }
    }
    for (LongGap gap : gaps) {
      for (int point = 0; point < gap.around.size(); point++) {
        all.add(gap.around, point);
      }
    }
    List<Spell> spells = gaps.stream().map(gap -> gap.spell).toList();
    long forgotten =
        spells.size() < bounds.gaps() ? 0 : spells.stream().mapToLong(Spell::nanos).min().orElse(0);
    return new Timing.Calls(all.sorted(), completeFrom, spells, forgotten);
  }

  void write(ByteSink out, int lanes) {
    if (packed != null) {
      unpackedCopy().write(out, lanes);
      return;
    }
    out.numbers(lastTime, forgottenUntil, lost ? 1 : 0, gaps.size());
    for (LongGap gap : gaps) {
      gap.spell.write(out);
      out.number(gap.wanted);
      gap.around.write(out, lanes);
    }
    Spell.write(out, holes);
    recent.write(out, lanes);
  }

  void read(ByteSource in, int lanes) throws IOException {
    lastTime = in.number();
    forgottenUntil = in.number();
    lost = in.upTo(1) == 1;
    int start = in.position();
    for (int left = in.upTo(bounds.gaps()); left > 0; left--) {
      Spell.read(in, lanes);
      in.upTo(CALLS_AFTER_GAP);
      Points.skip(in, AROUND_GAP, lanes);
    }
    Spell.read(in, holes, bounds.gaps(), lanes);
    Points.skip(in, bounds.calls(), lanes);
    recent = null;
    packed = new Packed(in.readSince(start), lanes);
  }

  /** Threads may judge one state at once, so reading it must not change it. */
  private CallLog unpackedCopy() {
    CallLog copy = new CallLog(bounds);
    copy.lastTime = lastTime;
    copy.forgottenUntil = forgottenUntil;
    copy.lost = lost;
    copy.unpack(packed);
    return copy;
  }

  private void unpack(Packed saved) {
    ByteSource in = new ByteSource("the state", saved.bytes());
    try {
      for (int left = in.upTo(bounds.gaps()); left > 0; left--) {
        LongGap gap = new LongGap(Spell.read(in, saved.lanes()));
        gap.wanted = in.upTo(CALLS_AFTER_GAP);
        gap.around = Points.read(in, AROUND_GAP, saved.lanes());
        gaps.add(gap);
      }
      holes.clear();
      Spell.read(in, holes, bounds.gaps(), saved.lanes());
      recent = Points.read(in, bounds.calls(), saved.lanes());
    } catch (IOException e) {
      throw new IllegalStateException("calls that were checked cannot be read", e);
    }
    packed = null;
  }
}
