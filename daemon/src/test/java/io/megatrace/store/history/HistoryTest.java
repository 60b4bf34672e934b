package io.megatrace.store.history;

import static io.megatrace.service.Workload.START;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.megatrace.codec.ByteSink;
import io.megatrace.event.Call;
import io.megatrace.event.CommEnd;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import io.megatrace.record.EventBatch;
import io.megatrace.service.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HistoryTest {
  private static final RankInfo INFO = Workload.info(1, 0, 2);

  @TempDir Path folder;
  private final List<String> problems = new ArrayList<>();

  private HistoryWriter write(List<Event> events, long segmentBytes, int flushEvery)
      throws IOException {
    HistoryWriter writer = new HistoryWriter(folder, segmentBytes, HistoryWriter.Position.START);
    for (int i = 0; i < events.size(); i++) {
      writer.append(EventBatch.of(events.get(i)));
      if (i % flushEvery == flushEvery - 1) {
        HistoryWriter.Position position = writer.flush();
        writer =
            i / flushEvery % 3 == 2 ? new HistoryWriter(folder, segmentBytes, position) : writer;
      }
    }
    writer.flush();
    return writer;
  }

  private List<Event> read() throws IOException {
    List<Event> events = new ArrayList<>();
    problems.clear();
    HistoryReader.replay(folder, events::add, problems::add);
    return events;
  }

  private static List<Event> operations(int count) {
    List<Event> events = new ArrayList<>(List.of(INFO, Workload.ready(5, 0, 2)));
    for (int i = 0; i < count; i++) {
      events.add(Workload.operation(i));
    }
    return events;
  }

  private static List<Event> arbitrary(long seed, int count) {
    RandomEvents random = new RandomEvents(seed);
    List<Event> events = new ArrayList<>(List.of(INFO));
    while (events.size() < count) {
      events.add(random.next());
    }
    return events;
  }

  private static String withoutTime(Event event) {
    return event.toString().replaceFirst("time=\\d+", "");
  }

  @Test
  void everyFieldOfEveryEventSurvivesSegmentsAndRestarts() throws IOException {
    List<Event> written = arbitrary(1, 30_000);
    write(written, 100_000, 997);
    List<Event> read = read();

    assertThat(problems).isEmpty();
    assertThat(Segments.list(folder)).hasSizeGreaterThan(3);
    assertThat(read).hasSameSizeAs(written);
    for (int i = 0; i < read.size(); i++) {
      Event event = written.get(i);
      long unit =
          event instanceof Operation || event instanceof Call || event instanceof RankInfo
              ? 1
              : 1000;
      assertThat(withoutTime(read.get(i))).isEqualTo(withoutTime(event));
      assertThat(read.get(i).time() / unit).isEqualTo(event.time() / unit);
    }
  }

  @Test
  void aBatchGivesBackTheEventsThatItTook() {
    List<Event> given = arbitrary(5, 5000);
    List<Event> taken = new ArrayList<>();

    EventBatch.of(given).forEach(taken::add);

    assertThat(taken).isEqualTo(given);
  }

  @Test
  void aRoundedReturnNeverPrecedesItsCall() throws IOException {
    write(
        List.of(INFO, Workload.operation(0, START + 700), new Return(START + 900, 1, 0)),
        1 << 20,
        9);
    assertThat(read()).extracting(Event::time).isSorted();
  }

  @Test
  void aTearAnywhereKeepsEveryWholeBlockBeforeIt() throws IOException {
    List<Event> written = operations(48);
    write(written, 1 << 20, 10);
    Path file = Segments.path(folder, 1);
    byte[] whole = Files.readAllBytes(file);
    int silent = 0;
    for (int length = whole.length - 1; length >= 0; length--) {
      Files.write(file, Arrays.copyOf(whole, length));
      List<Event> read = read();
      read.removeIf(Loss.class::isInstance);
      assertThat(read).isEqualTo(written.subList(0, read.size() / 10 * 10));
      assertThat(problems).allMatch(problem -> problem.contains(file.toString()));
      silent += problems.isEmpty() ? 1 : 0;
      if (length == whole.length - 1) {
        assertThat(read).hasSize(40);
      }
    }
    assertThat(silent).as("cuts that fall between blocks").isEqualTo(5);
  }

  @Test
  void aTornSegmentIsLeftHoweverOftenTheWriterRestarts() throws IOException {
    HistoryWriter.Position position = write(operations(48), 1 << 20, 10).flush();
    Path file = Segments.path(folder, 1);
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), (int) position.length() - 1));
    position = new HistoryWriter(folder, 1 << 20, position).flush();

    HistoryWriter writer = new HistoryWriter(folder, 1 << 20, position);
    writer.append(EventBatch.of(Workload.operation(48)));
    position = writer.flush();

    assertThat(read()).endsWith(Workload.operation(48));
    assertThat(position.length()).isEqualTo(Files.size(Segments.path(folder, 2)));
  }

  @Test
  void aTrimmedHistoryOpensWithLiveCommunicatorsAndCountsWhatIsGone() throws IOException {
    List<Event> written = operations(1000);
    written.add(2, Workload.ready(6, 0, 2));
    written.add(3, new CommEnd(START, 6, CommEnd.How.DESTROY));
    HistoryWriter writer = write(written, 300, 100);
    writer.trim();

    List<Event> read = read();
    Loss loss = (Loss) read.get(2);
    assertThat(read.subList(0, 2)).isEqualTo(written.subList(0, 2));
    assertThat(loss.cause()).isEqualTo(Loss.Cause.TRIMMED);
    assertThat(loss.operations()).isEqualTo(loss.records() - 4);
    assertThat(read.subList(3, read.size()))
        .isEqualTo(written.subList((int) loss.records(), written.size()));
  }

  @Test
  void aReplayFromATimeSkipsOnlySegmentsBeforeIt() throws IOException {
    List<Event> written = operations(1000);
    write(written, 300, 100);

    for (int from : List.of(2, 550, 1001)) {
      List<Event> read = new ArrayList<>();
      HistoryReader.replayFrom(folder, written.get(from).time(), read::add, problems::add);
      assertThat(read).startsWith(INFO).containsSequence(written.subList(from, written.size()));
      assertThat(read).hasSizeLessThan(written.size() - from + 400);
    }
    assertThat(problems).isEmpty();
  }

  @Test
  void damageInTheMiddleIsCountedAndReadingGoesOn() throws IOException {
    write(operations(1000), 100, 100);
    Files.writeString(Segments.path(folder, 2), "overwritten");

    List<Event> read = read();
    assertThat(problems).singleElement().asString().contains("000002.events");
    Loss loss = (Loss) read.stream().filter(Loss.class::isInstance).findFirst().orElseThrow();
    assertThat(loss.cause()).isEqualTo(Loss.Cause.DAMAGED);
    assertThat(read).hasSize(1002 - (int) loss.operations() + 1).endsWith(Workload.operation(999));
  }

  @Test
  void aSegmentMissingFromTheMiddleIsTold() throws IOException {
    write(operations(1000), 100, 100);
    Files.delete(Segments.path(folder, 2));

    Loss loss = (Loss) read().stream().filter(Loss.class::isInstance).findFirst().orElseThrow();

    assertThat(loss.cause()).isEqualTo(Loss.Cause.DAMAGED);
    assertThat(problems)
        .singleElement()
        .asString()
        .contains(loss.records() + " events", "000003.events");
  }

  @Test
  void trimmingThatOvertakesAReaderIsNoDamage() throws IOException {
    write(operations(1000), 100, 100);
    List<Event> read = new ArrayList<>();

    HistoryReader.replay(
        folder,
        event -> {
          Segments.path(folder, 1).toFile().delete();
          Segments.path(folder, 2).toFile().delete();
          read.add(event);
        },
        problems::add);

    assertThat(problems).isEmpty();
    assertThat(read.stream().filter(Loss.class::isInstance).map(loss -> ((Loss) loss).cause()))
        .containsExactly(Loss.Cause.TRIMMED);
  }

  @Test
  void aNewerFormatIsRefused() throws IOException {
    Files.write(Segments.path(folder, 1), new byte[] {'M', 'T', 'H', 5});
    assertThatIOException()
        .isThrownBy(this::read)
        .withMessageContainingAll("000001.events", "format 5", "upgrade");
  }

  @Test
  void anUpgradedWriterLeavesASegmentOfFormatOneAsItIs() throws IOException {
    List<Event> written = operations(48);
    HistoryWriter.Position position = write(written, 1 << 20, 10).flush();
    byte[] old = Files.readAllBytes(Segments.path(folder, 1));
    old[3] = 1;
    Files.write(Segments.path(folder, 1), old);

    for (int i = 48; i < 50; i++) {
      HistoryWriter writer = new HistoryWriter(folder, 1 << 20, position);
      writer.append(EventBatch.of(Workload.operation(i)));
      position = writer.flush();
    }

    assertThat(read()).isEqualTo(operations(50));
    assertThat(problems).isEmpty();
    assertThat(Segments.list(folder)).containsExactly(1, 2);
    assertThat(Segments.path(folder, 1)).hasBinaryContent(old);
    assertThat(Files.readAllBytes(Segments.path(folder, 2)))
        .startsWith('M', 'T', 'H', Block.VERSION);
  }

  @Test
  void mutatedFilesYieldOnlyTrueEvents() throws IOException {
    List<Event> written = operations(500);
    write(written, 1 << 20, 100);
    byte[] whole = Files.readAllBytes(Segments.path(folder, 1));
    Random random = new Random(2);
    for (int round = 0; round < 500; round++) {
      byte[] bytes = whole.clone();
      int at = 4 + random.nextInt(bytes.length - 8);
      Arrays.fill(bytes, at, at + 1 + random.nextInt(4), (byte) (bytes[at] == -1 ? 0 : -1));
      Files.write(Segments.path(folder, 1), bytes);
      List<Event> read = read();
      read.removeIf(Loss.class::isInstance);
      assertThat(problems).hasSize(1);
      assertThat(read).isEqualTo(written.subList(0, read.size()));
    }
  }

  @Test
  void mutatedBlocksWithRightChecksumsNeverCrashTheDecoder() throws IOException {
    EventEncoder encoder = new EventEncoder();
    EventBatch batch = EventBatch.of(arbitrary(3, 200));
    for (int row = 0; row < batch.size(); row++) {
      encoder.encode(batch, row);
    }
    Random random = new Random(4);
    int refused = 0;
    for (int round = 0; round < Integer.getInteger("fuzz.rounds", 2000); round++) {
      byte[] payload = encoder.output().toByteArray();
      for (int flips = 1 + random.nextInt(5); flips > 0; flips--) {
        payload[random.nextInt(payload.length)] =
            (byte) (random.nextBoolean() ? -1 : random.nextInt());
      }
      ByteSink file = new ByteSink();
      Block.writeFileHeader(file);
      Block.write(Block.Kind.values()[random.nextInt(4)], payload, payload.length, file);
      Files.write(Segments.path(folder, 1), file.toByteArray());
      assertThat(read().size()).isLessThanOrEqualTo(8 * payload.length);
      refused += problems.size();
    }
    assertThat(refused).isPositive();
  }
}
