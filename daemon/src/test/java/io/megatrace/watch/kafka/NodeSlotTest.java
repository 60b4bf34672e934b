package io.megatrace.watch.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.FindingKind;
import io.megatrace.simulate.JobSpec;
import io.megatrace.state.NodeState;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class NodeSlotTest {
  private final List<SimulatedMessages.Message> messages =
      SimulatedMessages.of(
          JobSpec.of(2, 1, 1).layers(2, 150_000_000).plant(FindingKind.MISSING_CALL, 1),
          "a",
          Duration.ofSeconds(12));

  private Envelope envelope(int index) throws IOException {
    return Envelope.parse(messages.get(Math.floorMod(index, messages.size())).value());
  }

  @Test
  void aDecodedStateIsLetGoAsSoonAsItsRanksHaveMovedOn() throws IOException {
    NodeSlot slot = new NodeSlot(envelope(1));
    assertThat(slot.decode()).isNull();
    long before = slot.state().ranks().get(0).state().operations();

    slot.replace(envelope(2));

    assertThat(slot.state()).isNull();
    assertThat(slot.decode()).isNull();
    assertThat(slot.state().ranks().get(0).state().operations()).isGreaterThan(before);
  }

  @Test
  void ranksThatStandStillAreDecodedOnce() throws IOException {
    NodeSlot slot = new NodeSlot(envelope(-3));
    slot.decode();
    NodeState before = slot.state();

    slot.replace(envelope(-2));
    slot.replace(envelope(-1));
    slot.decode();

    assertThat(slot.state().heartbeat()).isEqualTo(envelope(-1).heartbeat());
    assertThat(slot.state().ranks().get(0).state()).isSameAs(before.ranks().get(0).state());
  }
}
