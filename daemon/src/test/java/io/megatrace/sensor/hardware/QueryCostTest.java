package io.megatrace.sensor.hardware;

import static io.megatrace.sensor.hardware.FakeNode.BEGAN;
import static io.megatrace.sensor.hardware.FakeNode.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.sensor.Occasion;
import io.megatrace.sensor.Subject;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How seldom the hardware of a healthy job is asked. */
class QueryCostTest {
  @TempDir private Path directory;

  @Test
  void aSlowQueryIsSpacedOutForAllRanksButNotWhenOneIsQuiet() throws Exception {
    AtomicLong spent = new AtomicLong();
    SharedQuery<Long> query = new SharedQuery<>(() -> spent.addAndGet(SECOND / 5), spent::get);
    long day = 86_400 * SECOND;
    for (long now = BEGAN; now < BEGAN + day; now += 30 * SECOND) {
      for (int rank = 0; rank < 8; rank++) {
        query.get(at(now + rank), Occasion.ROUTINE);
      }
    }
    assertThat((double) spent.get() / day).isBetween(0.0005, 0.0007);
    assertThat(query.get(at(BEGAN + day), Occasion.QUIET).time()).isEqualTo(BEGAN + day);
  }

  @Test
  void whileARankWorksOnlyItsClockIsAskedFor() throws Exception {
    FakeNode node = new FakeNode(directory, 0).read(Occasion.START, 1);
    node.commands.clear();
    node.read(Occasion.ROUTINE, 3600);
    assertThat(node.commands).singleElement().asString().startsWith(FakeNode.CLOCKS);
  }

  private Subject at(long now) {
    return new Subject(null, null, directory, now, now);
  }
}
