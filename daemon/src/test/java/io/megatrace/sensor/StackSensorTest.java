package io.megatrace.sensor;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CodeLine;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Stacks;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class StackSensorTest {
  private static final long QUIET_SINCE = 5;
  private static final CallStack STACK = new CallStack(List.of(new CodeLine("load", "a.py", 3)));
  private static final Stacks TAKEN =
      new Stacks(Stacks.Origin.SAMPLE, STACK, 0, 0, false, List.of(), "");

  private static Optional<Stacks> askInVain(long quietSince) throws InterruptedException {
    return new StackSensor(Path.of("none"), "", false)
        .read(
            new Subject(null, null, Path.of("queue"), 20, quietSince),
            Occasion.ASKED,
            Optional.of(new Reading<>(TAKEN, 10, QUIET_SINCE)));
  }

  @Test
  void aReadingWithNoStackDoesNotReplaceOneOfTheSameStandstill() throws InterruptedException {
    assertThat(askInVain(QUIET_SINCE)).isEmpty();
  }

  @Test
  void itDoesOnceTheRankHasMovedOn() throws InterruptedException {
    assertThat(askInVain(15).orElseThrow().missing()).contains("turns them off");
  }
}
