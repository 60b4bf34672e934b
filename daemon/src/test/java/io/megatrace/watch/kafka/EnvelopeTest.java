package io.megatrace.watch.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;

class EnvelopeTest {
  private static final StateOrigin ORIGIN =
      new StateOrigin("jöb", "run~2", "ab/host", 5, -77, 16, List.of(8, 9));
  private static final Envelope SAMPLE =
      new Envelope(ORIGIN, 11, 12, 13, 3000, true, new Pulse(14, 15), new byte[] {1, 2, 3});

  static byte[] resealed(byte[] message) {
    if (message.length >= 4) {
      CRC32C crc = new CRC32C();
      crc.update(message, 0, message.length - 4);
      ByteBuffer.wrap(message).putInt(message.length - 4, (int) crc.getValue());
    }
    return message;
  }

  static byte[] mutated(byte[] message, Random random) {
    byte[] copy = message.clone();
    int at =
        random.nextInt(random.nextBoolean() ? Math.min(120, copy.length - 4) : copy.length - 4);
    switch (random.nextInt(4)) {
      case 0 -> copy = Arrays.copyOf(copy, at);
      case 1 -> copy = Arrays.copyOf(copy, copy.length + 1 + random.nextInt(50));
      case 2 -> ByteBuffer.wrap(copy).putInt(at, Integer.MAX_VALUE - random.nextInt(3));
      default -> copy[at] ^= (byte) (1 << random.nextInt(8));
    }
    return copy;
  }

  @Test
  void survivesTheRoundTrip() throws IOException {
    assertThat(Envelope.parse(SAMPLE.toBytes())).usingRecursiveComparison().isEqualTo(SAMPLE);
  }

  @Test
  void skipsHeaderFieldsThatALaterReleaseAdded() throws IOException {
    byte[] message = SAMPLE.withState(new byte[] {9, 9, 1, 2, 3}).toBytes();
    ByteBuffer frame = ByteBuffer.wrap(message);
    frame.putInt(5, frame.getInt(5) + 2);
    assertThat(Envelope.parse(resealed(message))).usingRecursiveComparison().isEqualTo(SAMPLE);
  }

  @Test
  void refusesANewerVersionAndAnOversizedMessage() {
    byte[] newer = SAMPLE.toBytes();
    newer[4] = Envelope.VERSION + 1;
    assertThatIOException()
        .isThrownBy(() -> Envelope.parse(newer))
        .withMessageContaining("upgrade");
    byte[] large = SAMPLE.withState(new byte[Envelope.MAX_BYTES]).toBytes();
    assertThatIOException().isThrownBy(() -> Envelope.parse(large)).withMessageContaining("16 MiB");
  }

  @Test
  void oneWritersStatesAreOrderedEvenIfItsClockStepsBack() {
    assertThat(
            new Envelope(ORIGIN, 11, 13, 1, 3000, false, Pulse.UNKNOWN, new byte[0])
                .supersedes(SAMPLE))
        .isTrue();
    assertThat(
            new Envelope(ORIGIN, 99, 13, 1, 3000, false, Pulse.UNKNOWN, new byte[0])
                .supersedes(SAMPLE))
        .isFalse();
    assertThat(
            new Envelope(ORIGIN, 99, 1, 14, 3000, false, Pulse.UNKNOWN, new byte[0])
                .supersedes(SAMPLE))
        .isTrue();
    assertThat(SAMPLE.supersedes(SAMPLE)).isFalse();
  }

  @Test
  void damageIsAlwaysNoticedAndNeverCrashesEvenUnderAGoodChecksum() {
    Random random = new Random(6);
    for (int i = 0; i < 20_000; i++) {
      byte[] damaged = mutated(SAMPLE.toBytes(), random);
      assertThatIOException().isThrownBy(() -> Envelope.parse(damaged));
      try {
        assertThat(Envelope.parse(resealed(damaged)).origin().ranks()).hasSizeLessThan(50);
      } catch (IOException refused) {
        assertThat(refused.getMessage()).startsWith("it").doesNotContain("null");
      }
    }
  }
}
