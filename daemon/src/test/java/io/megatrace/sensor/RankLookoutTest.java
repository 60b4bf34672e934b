package io.megatrace.sensor;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.RankInfo;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Suspensions;
import io.megatrace.evidence.Topic;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class RankLookoutTest implements Sensor<RankLookoutTest.Log> {
  /** Each occasion so far. */
  public record Log(List<Occasion> occasions) {}

  private static final long SECOND = 1_000_000_000L;
  private static final long START = 1_800_000_000 * SECOND;
  private static final Topic<Log> TOPIC = new Topic<>("log", Log.class, 1);
  private static final RankInfo INFO = new RankInfo(0, 1, 0, 0, 1, true, 0, "", "", 1, "", "", 0);

  private final List<Runnable> blocked = new ArrayList<>();
  private boolean blocks;
  private final Lookout daemon = new Lookout(List.of(this), sensor -> task -> blockOrRun(task));
  private final RankLookout lookout = daemon.post(Readings.NONE);
  private long now = START;
  private long progress = now;
  private long ranAt = now;

  @Override
  public Topic<Log> topic() {
    return TOPIC;
  }

  @Override
  public boolean wants(Occasion occasion) {
    return true;
  }

  @Override
  public Optional<Log> read(Subject rank, Occasion occasion, Optional<Reading<Log>> earlier) {
    List<Occasion> all =
        new ArrayList<>(earlier.map(old -> old.value().occasions()).orElse(List.of()));
    all.add(occasion);
    return Optional.of(new Log(all));
  }

  private void blockOrRun(Runnable task) {
    if (blocks) {
      blocked.add(task);
    } else {
      task.run();
    }
  }

  private Subject subject() {
    return new Subject(INFO, null, Path.of("queue"), now, progress);
  }

  private void pass(int seconds, boolean calls, boolean runs) {
    for (long end = now + seconds * SECOND; now < end; ) {
      now += SECOND / 4;
      progress = calls ? now : progress;
      ranAt = runs ? now : ranAt;
      lookout.alive(subject(), now, ranAt);
    }
  }

  private List<Occasion> occasions() {
    return lookout.readings().latest(TOPIC).orElseThrow().value().occasions();
  }

  @Test
  void aRankIsReadAtEachTurnOfItsLife() {
    pass(40, true, true);
    lookout.ask();
    pass(3, false, true);
    lookout.ended(subject(), true);
    lookout.ended(subject(), true);

    assertThat(occasions())
        .containsExactly(
            Occasion.START, Occasion.ROUTINE, Occasion.ASKED, Occasion.QUIET, Occasion.DEATH);
    assertThat(lookout.awaited(now)).isFalse();
    assertThat(Suspensions.of(lookout.readings()).spans()).isEmpty();
  }

  @Test
  void aSensorThatBlocksIsNotPiledUponAndNotWaitedForLong() {
    blocks = true;
    pass(100, false, true);
    lookout.ended(subject(), true);

    assertThat(blocked).hasSize(1);
    assertThat(lookout.awaited(now + SECOND)).isTrue();
    assertThat(lookout.awaited(now + 4 * SECOND)).isFalse();
  }

  @Test
  void aProcessThatDoesNotRunIsSuspendedUntilItDoes() {
    pass(5, true, true);
    pass(20, false, false);
    assertThat(Suspensions.of(lookout.readings()).lasting()).isTrue();

    pass(5, true, true);

    assertThat(Suspensions.of(lookout.readings()).spans())
        .containsExactly(
            new Suspensions.Span(START + 5 * SECOND, START + 25 * SECOND + SECOND / 4));
  }

  @Test
  void aDaemonThatStartsDuringASuspensionKnowsWhenItBegan() {
    now += 20 * SECOND;

    lookout.alive(subject(), now, ranAt);

    assertThat(Suspensions.of(lookout.readings()).spans())
        .containsExactly(new Suspensions.Span(START, Suspensions.OPEN));
  }

  @Test
  void aDaemonThatWasSuspendedWithItsJobKnowsItAtOnce() {
    pass(5, true, true);
    now += 20 * SECOND;

    assertThat(lookout.alive(subject(), now, now)).isTrue();
    assertThat(Suspensions.of(lookout.readings()).spans())
        .containsExactly(new Suspensions.Span(START + 5 * SECOND, START + 25 * SECOND));
  }
}
