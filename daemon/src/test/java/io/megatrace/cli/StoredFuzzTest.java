package io.megatrace.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.github.luben.zstd.Zstd;
import io.megatrace.evidence.Document;
import io.megatrace.evidence.Readings;
import io.megatrace.fuzz.Fuzz;
import io.megatrace.source.MangledText;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.file.AtomicFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The verbs on a kept log directory whose evidence, verdicts or archive are mangled. */
@Tag("slow")
class StoredFuzzTest {
  private static final String RECORDING = "history-4-state-2.zip";
  private static final List<String> PROPERTIES =
      List.of(
          "=",
          "\\",
          "\\u",
          "\\u001b",
          "\\u0000",
          "/",
          "../",
          "\"",
          "{",
          "\nname=",
          "\nfindings=",
          "\nfolder.0=",
          "\nsteps=-");

  private record Said(int status, String text) {}

  @TempDir Path directory;
  private Path logs;

  @BeforeEach
  void unpack() throws IOException {
    logs = directory.resolve("logs");
    Recordings.unpack(RECORDING, logs);
  }

  /** The checksums are made anew, and the verdict must stand without the evidence. */
  @Test
  void documentsOfEvidence() throws IOException {
    Path run = logs.resolve("runs/loader-hang");
    Path file = AtomicFiles.list(run, "*.state").get(0);
    byte[] original = Files.readAllBytes(file);

    double withLine =
        Fuzz.rounds(
            60,
            random -> {
              NodeState node = StateCodec.decode(original);
              for (NodeState.Rank rank : node.ranks()) {
                rank.state().keep(mangled(rank.state().readings(), random));
              }
              Files.write(file, StateCodec.encode(node));
              assertThat(Recordings.findings(json("diagnose", "--json", run.toString())))
                  .isEqualTo("missing-call [2]");
              Path page = directory.resolve("report.html");
              Files.deleteIfExists(page);
              assertThat(run("report", "-o", page.toString(), run.toString()).status()).isZero();
              return run("diagnose", run.toString()).text().contains("(train.py:10)");
            });

    assertThat(withLine).isBetween(0.2, 0.95);
  }

  @Test
  void keptVerdicts() {
    double kept =
        Fuzz.rounds(
            60,
            random -> {
              FileUtils.deleteDirectory(logs.toFile());
              Recordings.unpack(RECORDING, logs);
              JsonNode whole = json("runs", "--json", logs.toString()).get("runs");
              for (Path file : AtomicFiles.list(logs.resolve(".verdicts"), "*")) {
                // Without the comment, which has the time of day.
                String text = Files.readString(file, ISO_8859_1).replaceFirst("#.*\n", "");
                if (random.nextBoolean()) {
                  Files.writeString(file, MangledText.of(text, PROPERTIES, random), ISO_8859_1);
                }
              }
              JsonNode list = json("runs", "--json", logs.toString());
              assertThat(list.get("runs")).contains(whole.get(0), whole.get(1)).isSubsetOf(whole);
              assertThat(run("runs", logs.toString()).status()).isZero();
              assertThat(run("clean", "--keep", "0", logs.toString()).status()).isZero();
              assertThat(logs.resolve("runs")).isEmptyDirectory();
              return list.get("runs").size() == 3;
            });

    assertThat(kept).isBetween(0.05, 0.95);
  }

  /** Damage to the packed bytes must never pass for the logs' own. */
  @Test
  void archives() throws IOException {
    byte[] tar = tar(logs.resolve("runs/gpu-stall"));
    byte[] packed = gzip(tar);
    String whole =
        run("diagnose", Files.write(directory.resolve("whole.tgz"), packed).toString()).text();

    double opened =
        Fuzz.rounds(
            100,
            random -> {
              boolean outside = random.nextBoolean();
              Path archive = Files.createTempFile(directory, "logs", ".tar.gz");
              Files.write(
                  archive,
                  outside ? Fuzz.mangle(packed, random) : gzip(withMangledHeader(tar, random)));
              Said said = run("diagnose", archive.toString());
              Files.delete(archive);
              if (said.status() == Errors.STATUS) {
                assertThat(said.text()).contains(archive.toString());
              } else if (outside) {
                assertThat(said.text()).isEqualTo(whole);
              }
              return said.status() != Errors.STATUS;
            });

    assertThat(opened).isBetween(0.1, 0.9);
  }

  private static Readings mangled(Readings readings, SplittableRandom random) {
    List<Readings.Entry> entries = new ArrayList<>();
    for (Readings.Entry entry : readings.entries()) {
      byte[] plain = Zstd.decompress(entry.reading().value().bytes());
      Document document =
          Document.stored(Zstd.compress(random.nextBoolean() ? Fuzz.mangle(plain, random) : plain));
      entries.add(new Readings.Entry(entry.topic(), entry.reading().with(document)));
    }
    return new Readings(entries);
  }

  /** Changes one entry's header, or the extended header that follows one, and sums it anew. */
  private static byte[] withMangledHeader(byte[] original, SplittableRandom random) {
    String text = new String(original, ISO_8859_1);
    int block = text.lastIndexOf("ustar", random.nextInt(512, text.length())) / 512 * 512;
    byte[] tar = original.clone();
    String marks = "0777xgLKS125/.\0 \u0080\u00ff";
    int[] fields = {0, 20, 124, 125, 127, 136, 156, 156, 345, 512, 513, 520};
    for (int left = random.nextInt(1, 4); left > 0; left--) {
      int at = random.nextBoolean() ? fields[random.nextInt(fields.length)] : random.nextInt(560);
      tar[block + at] = (byte) marks.charAt(random.nextInt(marks.length()));
    }
    int sum = 0;
    for (int at = 0; at < 512; at++) {
      sum += at >= 148 && at < 156 ? ' ' : tar[block + at] & 0xff;
    }
    System.arraycopy("%06o\0 ".formatted(sum).getBytes(ISO_8859_1), 0, tar, block + 148, 8);
    return tar;
  }

  private static byte[] tar(Path folder) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (TarArchiveOutputStream tar = new TarArchiveOutputStream(bytes, 10_240);
        Stream<Path> files = Files.walk(folder)) {
      tar.setAddPaxHeadersForNonAsciiNames(true);
      for (Path file : files.filter(Files::isRegularFile).sorted().toList()) {
        TarArchiveEntry entry = new TarArchiveEntry("données/" + folder.relativize(file));
        entry.setSize(Files.size(file));
        entry.setModTime(0);
        tar.putArchiveEntry(entry);
        Files.copy(file, tar);
        tar.closeArchiveEntry();
      }
    }
    return bytes.toByteArray();
  }

  private static byte[] gzip(byte[] plain) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(bytes)) {
      out.write(plain);
    }
    return bytes.toByteArray();
  }

  private static JsonNode json(String... arguments) throws IOException {
    return new ObjectMapper().readTree(run(arguments).text());
  }

  private static Said run(String... arguments) {
    StringWriter said = new StringWriter();
    PrintWriter terminal = new PrintWriter(said);
    int status = Megatrace.commandLine().setOut(terminal).setErr(terminal).execute(arguments);
    assertThat(said.toString()).doesNotContain("Exception", "\tat ", "\0", "\u001b");
    return new Said(status, said.toString());
  }
}
