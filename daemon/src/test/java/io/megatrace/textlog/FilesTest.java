package io.megatrace.textlog;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import com.github.luben.zstd.Zstd;
import io.megatrace.event.Event;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What happens to files between the job and the reader. */
class FilesTest {
  private static final Map<Integer, List<Event>> JOB = Logs.dataParallel(60);

  /** Stores one rank's text, and returns anything. */
  interface Storing {
    Object store(Path directory, int rank, String text) throws IOException;
  }

  @TempDir Path directory;

  static Stream<Named<Storing>> encodings() {
    return Stream.of(
        Named.of("CRLF", (d, r, t) -> save(d, r, t.replace("\n", "\r\n").getBytes(UTF_8))),
        Named.of("CR", (d, r, t) -> save(d, r, t.replace("\n", "\r").getBytes(UTF_8))),
        Named.of("BOM", (d, r, t) -> save(d, r, ("\uFEFF" + t).getBytes(UTF_8))),
        Named.of("UTF-16BE", (d, r, t) -> save(d, r, t.getBytes(UTF_16))),
        Named.of("UTF-16LE", (d, r, t) -> save(d, r, ("\uFEFF" + t).getBytes(UTF_16LE))),
        Named.of("UTF-16LE, no mark", (d, r, t) -> save(d, r, t.getBytes(UTF_16LE))),
        Named.of(
            "no-break spaces",
            (d, r, t) ->
                save(d, r, t.replace("a 2", "a\u00a02").replace("k ", "k\u00a0").getBytes(UTF_8))),
        Named.of("gzip", (d, r, t) -> save(d, r, gzip(t))),
        Named.of("zstd", (d, r, t) -> save(d, r, Zstd.compress(t.getBytes(UTF_8)))),
        Named.of("zstd in parallel", (d, r, t) -> save(d, r, pzstd(t))),
        Named.of(
            "some lines again",
            (d, r, t) -> {
              int cut = t.indexOf('\n', t.length() * 2 / 3) + 1;
              String again = t.substring(t.indexOf('\n', t.length() / (2 + r)) + 1);
              return save(d, r, (t.substring(0, cut) + again).getBytes(UTF_8));
            }),
        Named.of("no last line end", (d, r, t) -> save(d, r, t.strip().getBytes(UTF_8))),
        Named.of("NUL padding", (d, r, t) -> save(d, r, (t + "\0".repeat(99)).getBytes(UTF_8))),
        Named.of("twice in a file", (d, r, t) -> save(d, r, (t + t).getBytes(UTF_8))),
        Named.of(
            "foreign lines",
            (d, r, t) ->
                save(d, r, t.replace("\n", "\n\n[1.0] [Rank 9] loss 2.5\n").getBytes(UTF_8))));
  }

  static Stream<Named<Storing>> arrangements() {
    return Stream.of(
        Named.of("renamed", (d, r, t) -> Files.writeString(LineLayout.file(d, 7 - r), t)),
        Named.of("no extension", (d, r, t) -> Files.writeString(d.resolve("copy " + r), t)),
        Named.of("rotated", FilesTest::rotate),
        Named.of(
            "a folder a node",
            (d, r, t) -> save(Files.createDirectories(d.resolve("n" + r)), 0, t.getBytes(UTF_8))),
        Named.of(
            "an earlier copy beside it",
            (d, r, t) -> {
              Files.writeString(d.resolve("old" + r), t.substring(0, t.length() / 2));
              return save(d, r, t.getBytes(UTF_8));
            }),
        Named.of(
            "all in one file",
            (d, r, t) -> {
              Path file = d.resolve("all.txt");
              return Files.writeString(file, (r == 0 ? "" : Files.readString(file)) + t);
            }),
        Named.of(
            "foreign files",
            (d, r, t) -> {
              Files.write(d.resolve("core." + r), new byte[3 << 20]);
              Files.writeString(d.resolve("train.log"), "step 1\n");
              return save(d, r, t.getBytes(UTF_8));
            }));
  }

  @ParameterizedTest
  @MethodSource({"encodings", "arrangements"})
  void changesNothing(Storing storing) throws IOException {
    for (LineLayout layout :
        List.of(LineLayout.PRELOADED, LineLayout.NO_SAVE_COUNT, LineLayout.PREFIXED)) {
      Path changed = Files.createDirectory(directory.resolve("changed" + layout));
      for (int rank : JOB.keySet()) {
        storing.store(changed, rank, text(layout, rank));
      }

      Logs logs = Logs.read(changed);

      assertThat(logs.problems()).isEmpty();
      assertThat(logs.events())
          .isEqualTo(Logs.read(layout.write(directory.resolve("" + layout), JOB)).events());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"PATCHED", "PRELOADED", "PREFIXED"})
  void onlyTheNewestRunIsRead(LineLayout layout) throws IOException {
    Map<Integer, List<Event>> alone = Logs.read(layout.write(directory, JOB)).events();
    for (int rank = 0; rank < 6; rank++) {
      String earlier = String.join("\n", layout.lines(rank, JOB.get(0))) + "\n";
      Files.writeString(
          directory.resolve("megatrace_1_rank_" + rank + ".log"),
          earlier.replace("[175587767", "[175587765"));
    }

    Logs logs = Logs.read(directory);

    assertThat(logs.events()).isEqualTo(alone);
    assertThat(logs.problems()).singleElement().asString().contains("more than one run");
  }

  @Test
  void aTornArchiveGivesWhatItHoldsAndANote() throws IOException {
    byte[] packed = gzip(text(LineLayout.PATCHED, 0));
    Path file = save(directory, 0, Arrays.copyOf(packed, packed.length * 3 / 4));

    Logs logs = Logs.read(directory);

    assertThat(logs.operations(0)).hasSizeBetween(30, 59);
    assertThat(logs.problems()).singleElement().asString().contains(file + " is damaged");
  }

  @Test
  void aLongStretchThatIsRepeatedCountsOnce() throws IOException {
    List<String> lines = LineLayout.PATCHED.lines(0, Logs.dataParallel(9000).get(0));
    List<String> joined = new ArrayList<>(lines.subList(0, 8000));
    joined.addAll(lines.subList(2500, 9000));

    Logs logs = Logs.read(Files.write(directory.resolve("joined"), joined));

    assertThat(logs.events())
        .isEqualTo(Logs.read(Files.write(directory.resolve("whole"), lines)).events());
  }

  @Test
  void aFileThatKeepsGoingBackGetsANote() throws IOException {
    List<String> lines =
        new ArrayList<>(LineLayout.PATCHED.lines(0, Logs.dataParallel(100).get(0)));
    Collections.reverse(lines);
    Path file = Files.write(LineLayout.file(directory, 0), lines);

    assertThat(Logs.read(directory).problems())
        .singleElement()
        .asString()
        .contains(file + " goes back in time more than 64 times");
  }

  @ParameterizedTest
  @CsvSource({"xz, fd377a585a00", "bzip2, 425a6839", "zip, 504b0304", "lz4, 04224d18"})
  void anotherCompressionIsNamed(String name, String magic) throws IOException {
    byte[] packed = HexFormat.of().parseHex(magic + "00".repeat(20));
    Path archive = Files.write(directory.resolve("logs.tar." + name), packed);
    for (Path path : List.of(archive, directory)) {
      assertThatIOException()
          .isThrownBy(() -> Logs.read(path))
          .withMessageContainingAll(archive.toString(), "packed with " + name);
    }

    LineLayout.PATCHED.write(directory, JOB);
    Path rotated = Files.write(directory.resolve("rank_0.log.1." + name), packed);

    assertThat(Logs.read(directory).problems())
        .singleElement()
        .asString()
        .contains(rotated.toString(), "packed with " + name);
  }

  @Test
  void aDanglingLinkAmongGoodLogsIsTold() throws IOException {
    LineLayout.PATCHED.write(directory, JOB);
    Files.createSymbolicLink(LineLayout.file(directory, 4), Path.of("runs/gone/rank_4.log"));
    Files.createSymbolicLink(directory.resolve("checkpoint"), Path.of("gone"));

    assertThat(Logs.read(directory).problems()).singleElement().asString().contains("rank_4.log");
  }

  @ParameterizedTest
  @ValueSource(strings = {"\n", "\r\n", "\r"})
  void callsThatCannotBeReadAreTold(String lineEnd) throws IOException {
    String text =
        text(LineLayout.PATCHED, 0).replace("AllGather", "AllGatherV").replace("\n", lineEnd);
    Path file = save(directory, 0, text.getBytes(UTF_8));

    Logs logs = Logs.read(directory);

    assertThat(logs.operations(0)).hasSize(40);
    assertThat(logs.problems())
        .singleElement()
        .asString()
        .contains(file.toString(), "20 lines", "line 3");
  }

  @Test
  void linesSpilledToDiskReadTheSame() throws IOException {
    LineLayout.PATCHED.write(directory, Logs.dataParallel(5000));
    List<Double> progress = new ArrayList<>();

    Logs spilled = Logs.of(TextLogs.read(directory, progress::add, 20_000));

    assertThat(spilled.events()).isEqualTo(Logs.read(directory).events());
    assertThat(progress).isSorted().hasSizeGreaterThan(8).endsWith(1.0);
  }

  @Test
  void aLinePastTheLimitIsRefused() throws IOException {
    String text = text(LineLayout.PATCHED, 0);
    save(directory, 0, (text + "x".repeat(TextFile.MAX_LINE) + "\n").getBytes(UTF_8));
    assertThat(Logs.read(directory).operations(0)).hasSize(60);

    Path file = save(directory, 0, gzip(text + "x".repeat(TextFile.MAX_LINE + 1)));

    assertThatIOException()
        .isThrownBy(() -> Logs.read(directory))
        .withMessage(file + ": line 61 is longer than the limit of 1 MiB");
  }

  @Test
  void tooManyStreamsAreRefused() throws IOException {
    StringBuilder text = new StringBuilder();
    for (int stream = 0; stream <= RankLog.MAX_LANES; stream++) {
      text.append("[1.0] [Rank 0] Fun Reduce Data 1 stream 0x").append(stream).append('\n');
    }
    save(directory, 0, text.toString().getBytes(UTF_8));

    assertThatIOException()
        .isThrownBy(() -> Logs.read(directory))
        .withMessageContaining("limit of 65536 streams");
  }

  @Test
  void aDirectoryWithoutCallsSaysWhy() throws IOException {
    assertThatIOException().isThrownBy(() -> Logs.read(directory)).withMessageContaining("empty");

    save(directory, 0, "hello\n".getBytes(UTF_8));
    assertThatIOException()
        .isThrownBy(() -> Logs.read(directory))
        .withMessageContaining("no logged call in 1 file");

    Files.createSymbolicLink(LineLayout.file(directory, 1), Path.of("runs/gone/rank_1.log"));
    assertThatIOException().isThrownBy(() -> Logs.read(directory)).withMessageContaining("cp -L");
  }

  private static Object rotate(Path directory, int rank, String text) throws IOException {
    int first = text.indexOf('\n', text.length() / 3) + 1;
    int second = text.indexOf('\n', text.length() * 2 / 3) + 1;
    String name = "megatrace_20250822_rank_" + rank + ".log";
    Files.write(directory.resolve(name + ".2.gz"), gzip(text.substring(0, first)));
    Files.writeString(directory.resolve(name + ".1"), text.substring(first, second));
    return Files.writeString(directory.resolve(name), text.substring(second));
  }

  private static String text(LineLayout layout, int rank) {
    return String.join("\n", layout.lines(rank, JOB.get(rank))) + "\n";
  }

  private static Path save(Path directory, int rank, byte[] bytes) throws IOException {
    return Files.write(LineLayout.file(directory, rank), bytes);
  }

  /** pzstd puts a frame that is to be skipped before each of data. */
  private static byte[] pzstd(String text) {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    packed.writeBytes(HexFormat.of().parseHex("502a4d18" + "04000000" + "00000000"));
    packed.writeBytes(Zstd.compress(text.getBytes(UTF_8)));
    return packed.toByteArray();
  }

  static byte[] gzip(String text) throws IOException {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(packed)) {
      out.write(text.getBytes(UTF_8));
    }
    return packed.toByteArray();
  }
}
