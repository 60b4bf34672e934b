package io.megatrace.evidence;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.luben.zstd.Zstd;
import io.megatrace.diagnose.Scene;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import java.io.IOException;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import net.openhft.chronicle.bytes.Bytes;
import net.openhft.chronicle.wire.BinaryWire;
import net.openhft.chronicle.wire.TextWire;
import net.openhft.chronicle.wire.Wire;
import org.junit.jupiter.api.Test;

class ReadingsTest {
  public enum Colour {
    UNKNOWN,
    RED
  }

  public record Inner(String name, List<Long> counts) {}

  public record Every(
      long big,
      int small,
      double share,
      boolean flag,
      Colour colour,
      Inner one,
      List<Inner> many) {}

  public record Older(List<Inner> many, String dropped, int small, Colour shade, Inner two) {}

  private static final Topic<Every> TOPIC = new Topic<>("every", Every.class, 2);

  private static Every every(int small) {
    Inner odd = new Inner("données \u001b\n\"😀\" !type", List.of(1L, Long.MIN_VALUE));
    List<Inner> many = List.of(odd, new Inner("", List.of()));
    return new Every(Long.MAX_VALUE, small, 0.1234567891, true, Colour.RED, odd, many);
  }

  @Test
  void aRecordComesBackWhole() {
    assertThat(Document.of(every(-7)).as(Every.class)).contains(every(-7));
  }

  @Test
  void stockChronicleReadsItWithNoSchema() {
    byte[] plain = Zstd.decompress(Document.of(new CodeLine("step", "train.py", 88)).bytes());
    Wire text = new TextWire(Bytes.allocateElasticOnHeap());

    new BinaryWire(Bytes.wrapForRead(plain)).copyTo(text);

    assertThat(text.toString()).contains("function: step", "file: train.py", "line: 88");
  }

  @Test
  void fieldsMayComeAndGo() {
    assertThat(Document.of(every(3)).as(Older.class))
        .contains(new Older(every(3).many(), "", 3, Colour.UNKNOWN, new Inner("", List.of())));
  }

  @Test
  void equalDocumentsAreOne() {
    Document first = Document.of(every(1));

    assertThat(Document.stored(first.bytes().clone())).isSameAs(first);
  }

  @Test
  void aDamagedDocumentIsReadOrPassedOver() {
    byte[] plain = WireRecords.write(every(1));
    SplittableRandom random = new SplittableRandom(1);
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
      byte[] changed = plain.clone();
      changed[random.nextInt(changed.length)] = (byte) random.nextInt();
      refused += Document.stored(Zstd.compress(changed)).as(Every.class).isEmpty() ? 1 : 0;
    }
    assertThat(refused).isBetween(100, 2900);
    assertThat(Document.stored(new byte[] {1, 2, 3}).as(Every.class)).isEmpty();
  }

  @Test
  void theLastReadingOfEachOfTheNewestSpellsIsKept() {
    Readings readings =
        Readings.NONE
            .with(TOPIC, new Reading<>(every(1), 15, 10))
            .with(TOPIC, new Reading<>(every(2), 25, 20))
            .with(TOPIC, new Reading<>(every(3), 35, 30))
            .with(TOPIC, new Reading<>(every(4), 39, 30));

    assertThat(readings.all(TOPIC)).extracting(each -> each.value().small()).containsExactly(2, 4);
    assertThat(readings.between(TOPIC, 20, 30)).contains(new Reading<>(every(2), 25, 20));
    assertThat(readings.latest(Stacks.TOPIC)).isEmpty();
  }

  @Test
  void aStateCarriesThem() throws IOException {
    NodeState node = Scene.started(2, Scene.GPU).nodes().get(0);
    Reading<Every> reading = new Reading<>(every(5), 15, 10);
    node.ranks().get(0).state().keep(Readings.NONE.with(TOPIC, reading));

    NodeState again = StateCodec.decode(StateCodec.encode(node));

    assertThat(again.ranks().get(0).state().readings().latest(TOPIC)).contains(reading);
  }

  @Test
  void aDeepStackKeepsBothEnds() {
    List<CodeLine> frames =
        IntStream.range(0, 1000).mapToObj(line -> new CodeLine("f", "f.py", line)).toList();

    assertThat(new CallStack(frames).frames())
        .hasSize(CallStack.MAX_DEPTH)
        .startsWith(frames.get(0))
        .endsWith(frames.get(999));
  }
}
