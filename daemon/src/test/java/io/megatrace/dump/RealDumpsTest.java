package io.megatrace.dump;

import static io.megatrace.dump.DumpSet.USUAL_NAME;
import static io.megatrace.dump.DumpSet.brief;
import static io.megatrace.dump.DumpSet.files;
import static io.megatrace.dump.DumpSet.judge;
import static io.megatrace.dump.DumpSet.real;
import static io.megatrace.dump.DumpSet.write;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.cli.Megatrace;
import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.Verdict;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Dumps of real PyTorch jobs with planted faults, as they are and as users may have them. */
@Tag("slow")
class RealDumpsTest {
  record Planted(String job, String kind, int culprit) {
    String verdict() {
      return kind + " [" + culprit + "]";
    }
  }

  @TempDir Path temp;

  static Stream<Planted> stalls() {
    return Stream.of(
        new Planted("loader-hang", "missing-call", 2),
        new Planted("pipeline-host-stall", "missing-call", 1),
        new Planted("fsdp-host-stall", "missing-call", 3));
  }

  static Stream<Planted> jobs() {
    return Stream.concat(stalls(), Stream.of(new Planted("uneven-data", "mismatch", 3)));
  }

  @ParameterizedTest
  @MethodSource("jobs")
  void pickledOrAsJson(Planted planted) throws IOException {
    Verdict verdict = judge(temp, files(planted.job()));
    assertThat(brief(verdict)).isEqualTo(planted.verdict());
    assertThat(verdict.findings().get(0).hang()).isTrue();
    assertThat(verdict.findings().get(0).waiting()).hasSize(3);
    assertThat(brief(judge(temp, real(planted.job()).json()))).isEqualTo(planted.verdict());
  }

  @ParameterizedTest
  @MethodSource("jobs")
  void wrappedAnywhere(Planted planted) throws IOException {
    for (int kept = 20; kept < 130; kept += 7) {
      Verdict verdict = real(planted.job()).wrapped(kept).judgeIn(temp);
      assertThat(brief(verdict)).as("%d kept", kept).isEqualTo(planted.verdict());
    }
  }

  @ParameterizedTest
  @MethodSource("stalls")
  void withOnlyTheUnfinishedEntries(Planted planted) throws IOException {
    Verdict verdict = real(planted.job()).onlyUnfinished().judgeIn(temp);
    assertThat(brief(verdict)).isEqualTo(planted.verdict());
    assertThat(verdict.findings().get(0).call())
        .containsAnyOf("AllReduce #25 ", "from rank 0 to rank 1", "AllGather #61 ");
  }

  @ParameterizedTest
  @MethodSource("stalls")
  void aCulpritWithNoDumpIsNamedWithDoubt(Planted planted) throws IOException {
    Verdict verdict = real(planted.job()).without(planted.culprit()).judgeIn(temp);
    assertThat(brief(verdict)).isEqualTo(planted.verdict());
    Finding finding = verdict.findings().get(0);
    assertThat(finding.summary()).startsWith("The likely cause is rank " + planted.culprit());
    assertThat(finding.evidence()).anyMatch(line -> line.contains("not proven"));
    assertThat(finding.call()).containsAnyOf("#25 ", "message 47 ", "#61 ", "#39 ");
  }

  @ParameterizedTest
  @MethodSource("jobs")
  void aVictimWithNoDumpIsNotAccused(Planted planted) throws IOException {
    for (int victim = 0; victim < 4; victim++) {
      if (victim != planted.culprit()) {
        Verdict verdict = real(planted.job()).without(victim).judgeIn(temp);
        assertThat(brief(verdict)).as("without %d", victim).isEqualTo(planted.verdict());
        assertThat(verdict.notes().toString()).contains("no log of rank " + victim);
      }
    }
  }

  @ParameterizedTest
  @MethodSource("jobs")
  void oneWaitingRanksDumpShowsAHangAndNoCulprit(Planted planted) throws IOException {
    Verdict verdict = real(planted.job()).without(1, 2, 3).judgeIn(temp);
    assertThat(brief(verdict)).isEqualTo("missing-call []");
    assertThat(verdict.findings().get(0).waiting()).containsExactly(0);
    assertThat(verdict.findings().get(0).suspects()).isNotEmpty();
  }

  @ParameterizedTest
  @MethodSource("jobs")
  void anyOneFileMayBeTorn(Planted planted) throws IOException {
    for (int rank = 0; rank < 4; rank++) {
      for (double kept : new double[] {0.02, 0.3, 0.6, 0.999}) {
        for (Map<Integer, byte[]> files :
            List.of(files(planted.job()), real(planted.job()).json())) {
          files.put(rank, Arrays.copyOf(files.get(rank), (int) (files.get(rank).length * kept)));
          Verdict verdict = judge(temp, files);
          assertThat(verdict.findings())
              .as("%s of rank %d, %s", kept, rank, (char) files.get(rank)[0])
              .singleElement()
              .extracting(Finding::culprits)
              .isEqualTo(List.of(planted.culprit()));
          assertThat(verdict.notes().toString()).containsAnyOf("damaged", "no log of rank");
        }
      }
    }
  }

  @Test
  void anyPrefixSuffixOrFolder() throws IOException {
    List<IntFunction<String>> names =
        List.of(
            rank -> "" + rank,
            rank -> "job4711" + rank,
            rank -> "trace 2026-01-15_" + rank + ".pkl",
            rank -> "rank" + rank + "_pid" + (9000 - rank) + ".pickle",
            rank -> "node" + rank / 2 + "/.cache/torch/comm_lib_trace_rank_" + rank,
            rank -> "rank_" + rank + "/dump_v2",
            rank -> "trace_" + rank + "_2026-01-01.pkl",
            rank -> "v2_" + rank + ".host" + (rank + 1),
            rank -> rank + "/trace",
            rank -> "unpacked_in_transit_" + rank + ".gz",
            rank -> "node" + rank / 2 + "/home/me/.cache/torch/comm_lib_trace_rank_" + rank,
            rank -> "rank_0" + rank + " (1).log");
    for (IntFunction<String> name : names) {
      Path folder = write(temp, files("loader-hang"), name);
      Files.writeString(folder.resolve("train.log"), "node0:12:12 [0] NCCL INFO Init COMPLETE\n");
      Files.writeString(folder.resolve("config.json"), "{\"version\": 1}");
      assertThat(brief(judge(folder))).as(name.apply(0)).isEqualTo("missing-call [2]");
    }
  }

  @Test
  void theFilesDateMeasuresTheWaitUnlessItIsThatOfACopy() throws IOException {
    Path folder = write(temp, files("loader-hang"), USUAL_NAME);
    long since = judge(folder).findings().get(0).since();
    for (int minutes : new int[] {10, 600}) {
      FileTime date =
          FileTime.from(since + TimeUnit.MINUTES.toNanos(minutes), TimeUnit.NANOSECONDS);
      for (int rank = 0; rank < 4; rank++) {
        Files.setLastModifiedTime(folder.resolve(USUAL_NAME.apply(rank)), date);
      }
      Verdict verdict = judge(folder);
      assertThat(brief(verdict)).isEqualTo("missing-call [2]");
      assertThat(Math.round(verdict.findings().get(0).durationNanos() / 60e9))
          .isEqualTo(minutes == 10 ? 10 : 0);
    }
  }

  @Test
  void findingsNameTheGroupAndTheCallSites() throws IOException {
    String dumps = write(temp, files("pipeline-host-stall"), USUAL_NAME).toString();
    assertThat(run(1, "diagnose", dumps))
        .contains("is default_pg (process group 0)", "main.py:166");
    JsonNode finding = new ObjectMapper().readTree(run(1, "diagnose", "--json", dumps));
    assertThat(finding.at("/findings/0/where/0/stack").findValuesAsText("function"))
        .containsExactly("all_reduce", "wrapper", "pipeline", "<module>");
  }

  @Test
  void everyVerbReadsThem() throws IOException {
    String dumps = write(temp, files("fsdp-host-stall"), USUAL_NAME).toString();
    assertThat(run(0, "stats", dumps)).contains("419 operations on 4 ranks", "mesh_tp", "Scatter");
    Path out = temp.resolve("out");
    run(0, "export", "--format", "csv", "-o", out.toString(), dumps);
    assertThat(Files.readAllLines(out))
        .hasSize(420)
        .anyMatch(row -> row.matches("3,.*mesh_dp.*,2,1,ReduceScatter,60,65792,ncclFloat32,.*"));
    run(0, "export", "--format", "chrome", "-o", out.toString(), dumps);
    assertThat(Files.readString(out)).contains("AllGather", "missing-call");
    run(0, "report", "-o", out.toString(), dumps);
    assertThat(Files.readString(out)).contains("Rank 3 never called");
  }

  private static String run(int status, String... arguments) {
    StringWriter said = new StringWriter();
    PrintWriter terminal = new PrintWriter(said, true);
    assertThat(Megatrace.commandLine().setOut(terminal).setErr(terminal).execute(arguments))
        .as("%s", said)
        .isEqualTo(status);
    return said.toString();
  }
}
