package io.megatrace.dump;

import static io.megatrace.dump.DumpSet.USUAL_NAME;
import static io.megatrace.dump.DumpSet.brief;
import static io.megatrace.dump.DumpSet.judge;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.megatrace.diagnose.Verdict;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that are no dumps, or that ask for more than a dump may. */
class BadDumpsTest {
  /** A pickle up to the value of its first key. */
  private static final String BEGUN = "\u0080\u0002}(X\t\0\0\0pg_config";

  @TempDir Path temp;

  private void assertRefused(byte[] file, String reason) {
    assertThatIOException()
        .isThrownBy(() -> judge(temp, Map.of(0, file)))
        .withMessageContainingAll("nccl_trace_rank_0", reason);
  }

  private void assertRefused(String file, String reason) {
    assertRefused(file.getBytes(ISO_8859_1), reason);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"cdecimal\nDecimal\n", "NN\u0093", "(idecimal\nDecimal\n", "NNR", "NNb", "NQ"})
  void noObjectIsEverNamedOrBuilt(String opcodes) {
    assertRefused(BEGUN + opcodes + "u.", "Python objects");
  }

  @Test
  void oneSuchFileAmongGoodOnesIsLeftOut() throws IOException {
    Map<Integer, byte[]> files = DumpSet.files("loader-hang");
    files.put(0, (BEGUN + "cdecimal\nDecimal\nu.").getBytes(ISO_8859_1));
    Verdict verdict = judge(temp, files);
    assertThat(brief(verdict)).isEqualTo("missing-call [2]");
    assertThat(verdict.notes()).anyMatch(note -> note.matches(".*rank_0 was left out.*objects.*"));
  }

  @Test
  void aSizeThatIsNoNumberAccusesNobody() throws IOException {
    DumpSet job = DumpSet.real("loader-hang");
    job.entries(0).get(0).put("input_sizes", List.of(List.of("n/a")));
    Verdict verdict = judge(temp, job.json());
    assertThat(brief(verdict)).isEqualTo("missing-call [2]");
    assertThat(verdict.notes())
        .anyMatch(note -> note.matches(".*rank_0 was left out.*no number.*"));
  }

  @Test
  void deepNestingIsRefused() {
    assertRefused(BEGUN + "](".repeat(100_000), "limit of 32 levels");
    assertRefused("{\"pg_config\":" + "[".repeat(100_000), "limit of 32 levels");
  }

  @Test
  void aHugeFileIsRefusedUnread() throws IOException {
    Path folder = DumpSet.write(temp, DumpSet.files("loader-hang"), USUAL_NAME);
    try (var file = new RandomAccessFile(folder.resolve(USUAL_NAME.apply(1)).toFile(), "rw")) {
      file.setLength(DumpLimits.MAX_BYTES + 1L);
    }
    assertThatIOException()
        .isThrownBy(() -> judge(folder))
        .withMessageContainingAll("rank_1", "limit of 128 MiB");
  }

  @Test
  void aListThatIsUsedManyTimesCountsEachTime() {
    String entry = "}(X\u0011\0\0\0collective_seq_idK\u0001";
    entry += "X\u000e\0\0\0profiling_nameX\u0006\0\0\0reduceX\u000b\0\0\0input_sizes](";
    String shape = "](" + "K\u0001".repeat(10_000) + "eq\u0001";
    assertRefused(
        BEGUN + "}X\u0007\0\0\0entries](" + entry + shape + "h\u0001".repeat(10_000) + "eueu.",
        "limit of 20,000,000 values");
  }

  @Test
  void claimedLengthsAndCyclesCostNothing() {
    assertRefused(BEGUN + "X\u00ff\u00ff\u00ff\u007f", "damaged");
    assertRefused(BEGUN + "}]q\u0001h\u0001aNsu.", "no entry");
  }

  @Test
  void pythonsOwnPicklesAndJsonFromWindowsAreRead() throws IOException {
    Map<Integer, byte[]> files = DumpSet.real("loader-hang").json();
    files.compute(0, (rank, json) -> recoded(json, "\uFEFF", "UTF-8"));
    files.compute(1, (rank, json) -> recoded(json, "\uFEFF\r\n", "UTF-16LE"));
    // Protocol 4, with a frame, short texts, an implicit memo and items that are set one by one.
    String idle =
        "\u0080\u0004\u0095\0\0\0\0\0\0\0\0}\u0094\u008c\tpg_config\u0094}\u008c\u00010}"
            + "\u008c\u0005ranks\u008c\u000c[0, 1, 2, 3]sss.";
    files.put(2, idle.getBytes(ISO_8859_1));
    Verdict verdict = judge(temp, files);
    assertThat(brief(verdict)).isEqualTo("missing-call [2]");
    assertThat(verdict.findings().get(0).waiting()).containsExactly(0, 1, 3);
    assertThat(verdict.notes().toString()).doesNotContain("no log", "damaged");
  }

  @Test
  void numbersMayBeText() throws IOException {
    Map<Integer, byte[]> files = DumpSet.real("uneven-data").json();
    String json = new String(files.get(3), ISO_8859_1);
    files.put(3, json.replaceAll("\":(\\d+)", "\":\"$1\"").getBytes(ISO_8859_1));
    assertThat(brief(judge(temp, files))).isEqualTo("mismatch [3]");
  }

  private static byte[] recoded(byte[] json, String lead, String encoding) {
    return (lead + new String(json, StandardCharsets.UTF_8)).getBytes(Charset.forName(encoding));
  }

  @Test
  void dumpsThatCannotHelpSayWhy() {
    assertRefused("# rank 0\n{\"pg_config\":{}}", "damaged before its first entry");
    assertRefused("{\"version\":\"2.10\",\"pg_config\":{}}", "TORCH_FR_BUFFER_SIZE");
    assertRefused("{\"entries\":[{\"profiling_name\":\"nccl:send\",\"seq_id\":1}]}", "before 2.4");
    Map<String, Object> gloo = Map.of("collective_seq_id", 1, "profiling_name", "gloo:all_reduce");
    assertRefused(PickleWriter.of(Map.of("entries", Collections.nCopies(2, gloo))), "Gloo");
  }

  @Test
  void aNameWithoutARankSaysSo() throws IOException {
    Path folder = DumpSet.write(temp, DumpSet.files("loader-hang"), rank -> "abcd".substring(rank));
    assertThatIOException()
        .isThrownBy(() -> judge(folder))
        .withMessageContaining("number of a rank");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "node1:4711:4711 [0] NCCL INFO Bootstrap: Using eth0 | NCCL's debug log",
        "NCCL version 2.28.9 compiled with CUDA 12.9 | NCCL's RAS output",
        "{\"nccl_version\": \"2.29.1\", \"communicators_count\": 0} | NCCL's RAS output",
        "{\"header\": {\"rank\": 0}, \"coll_perf\": {\"coll_sn\": 1}} | NCCL Inspector's JSON",
        "{\"distributedInfo\": {\"pg_config\": []}, \"traceEvents\": []} | a profiler's trace"
      })
  void aKnownKindOfFileIsNamed(String content, String kind) {
    assertRefused(content, " is " + kind + ", which Megatrace does not read");
  }

  @Test
  void soAreGzippedDumps() throws IOException {
    try (OutputStream out =
        new GZIPOutputStream(Files.newOutputStream(temp.resolve("trace_0.gz")))) {
      out.write(DumpSet.files("loader-hang").get(0));
    }
    assertThatIOException()
        .isThrownBy(() -> judge(temp))
        .withMessageContaining("trace_0.gz is a gzipped dump, so unpack the dumps first");
  }

  @Test
  void soIsAnyOtherPickle() {
    assertRefused(PickleWriter.of(List.of(1, 2)), "no Flight Recorder dump");
  }
}
