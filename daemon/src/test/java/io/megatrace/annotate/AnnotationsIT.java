package io.megatrace.annotate;

import static io.megatrace.annotate.AnnotatedJobs.ON;
import static io.megatrace.annotate.AnnotatedJobs.PRELOAD;
import static io.megatrace.it.TracedJob.HOME;
import static io.megatrace.it.TracedJob.ROOT;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.annotate.AnnotatedJobs.Ended;
import io.megatrace.view.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Annotations from real processes in each language, through the queue and the daemon. */
class AnnotationsIT {
  private static final String PYTHON_PATH = "PYTHONPATH=" + HOME.resolve("lib/python");
  private static final Path EXAMPLES = HOME.resolve("share/megatrace/examples");
  private static final String JAVA = Path.of(System.getProperty("java.home"), "bin/java") + "";
  private static final String JARS = HOME.resolve("lib/java") + "/*";
  private static final String CUT_EUROS = "\u20ac".repeat(341);

  /** What each language's "keys" program records. */
  private static final List<String> KEYS =
      List.of(
          "TRACER test",
          "RECORD test/step",
          "test/step least=" + Long.MIN_VALUE,
          "INTERVAL test/step/put#1 to 5",
          "test/step/put#1 via=ib",
          "INTERVAL test/step/put#2 to 6",
          "end test/step/put#1",
          "POINT test/step/done#7",
          "end test/step",
          "end test");

  @TempDir static Path scratch;
  private static AnnotatedJobs jobs;
  private static String program;

  @BeforeAll
  static void start() throws Exception {
    jobs = new AnnotatedJobs(scratch);
    program = jobs.compile("cc", "test/annotated.c", "-O2");
  }

  @AfterAll
  static void stop() {
    jobs.stop();
  }

  @ParameterizedTest
  @ValueSource(strings = {"-fpie -pie", "-fno-pie -no-pie"})
  void oneBinaryRunsWithAndWithoutTheLibrary(String flags) throws Exception {
    String built = jobs.compile("cc", "test/annotated.c", flags.split(" "));

    assertOff(jobs.run(ON, built, "keys"));
    assertKeys(jobs.run(ON, PRELOAD, built, "keys"));
  }

  @Test
  void theLibraryIsAlsoFoundOnTheLoadersPath() throws Exception {
    assertKeys(jobs.run(ON, "LD_LIBRARY_PATH=" + HOME.resolve("lib"), program, "keys"));
  }

  @Test
  void theyAreOffUnlessAskedFor() throws Exception {
    assertOff(jobs.run(PRELOAD, program, "keys"));
    assertOff(jobs.run("NCCL_CTRAN_ENABLE_PERFTRACE=false", PRELOAD, program, "keys"));
    assertOff(jobs.run(ON, "NCCL_MEGATRACE_ENABLE=0", PRELOAD, program, "keys"));
  }

  @Test
  void theyCanBeOnWithoutPerfTrace() throws Exception {
    assertThat(jobs.run("MEGATRACE_ANNOTATIONS=1", PRELOAD, program, "killed").marks())
        .contains("RECORD test/step");
  }

  @Test
  void anUnusableSettingIsNamed() throws Exception {
    Ended job = jobs.run("NCCL_CTRAN_ENABLE_PERFTRACE=maybe", PRELOAD, program);

    assertThat(job.out()).isEqualTo("off\n");
    assertThat(job.err()).containsOnlyOnce("NCCL_CTRAN_ENABLE_PERFTRACE");
  }

  @Test
  void anOpenIntervalSurvivesAKill() throws Exception {
    Ended job = jobs.run(ON, PRELOAD, program, "killed");

    assertThat(job.status()).isEqualTo(128 + 9);
    assertThat(job.marks())
        .containsExactly("TRACER test", "RECORD test/step", "INTERVAL test/step/dataloader");
    Programs.await(() -> perfTrace(job), text -> text.contains("dataloader"));
    assertThat(perfTrace(job)).contains("unfinished");
  }

  @Test
  void anyBytesStayTextAndLongTextIsCutBetweenCharacters() throws Exception {
    assertThat(jobs.run(ON, PRELOAD, program, "text").marks())
        .containsSequence(
            "test/step bad\uFFFD=\"<\n\\",
            "test/step =",
            "INTERVAL test/step/" + CUT_EUROS,
            "end test/step/" + CUT_EUROS);
  }

  @Test
  void openIntervalsAndWarningsAreBounded() throws Exception {
    Ended job = jobs.run(ON, PRELOAD, program, "too-many");

    assertThat(job.marks()).filteredOn(line -> line.contains("leak")).hasSize(2 * 4096);
    assertThat(job.err()).containsOnlyOnce("limit of 4096").hasLineCount(21);
  }

  @Test
  void threadsShareATracer() throws Exception {
    assertThat(jobs.run(ON, PRELOAD, program, "threads").marks())
        .filteredOn(line -> line.startsWith("end test/work/part"))
        .hasSize(4 * 200);
  }

  @Test
  void aForkedWorkerLeavesTheQueueAlone() throws Exception {
    assertThat(jobs.run(ON, PRELOAD, program, "forks").marks())
        .containsExactly("TRACER test", "RECORD test/step", "end test/step", "end test");
  }

  @Test
  void scopeGuardsEndWithTheirScopes() throws Exception {
    String ring = jobs.compile("c++", "examples/hello_ranks.cc", "-std=c++11");

    assertThat(jobs.run(ON, PRELOAD, "RANK=1", "WORLD_SIZE=4", ring).marks())
        .startsWith("TRACER hello", "RECORD hello/ring", "hello/ring chunks=4")
        .containsSequence("INTERVAL hello/ring/setup", "end hello/ring/setup")
        .containsSequence("end hello/ring/send#3", "POINT hello/ring/received#3 to 0")
        .endsWith("end hello/ring", "end hello");
  }

  @Test
  void pythonFindsTheLibraryInItsTree() throws Exception {
    assertKeys(jobs.run(ON, PYTHON_PATH, python(), ROOT + "/intercept/test/annotated.py", "keys"));
  }

  @Test
  void pythonKeepsOddTextAndNestsByContext() throws Exception {
    String script = ROOT + "/intercept/test/annotated.py";

    assertThat(jobs.run(ON, PRELOAD, PYTHON_PATH, python(), script, "scopes").marks())
        .containsExactly(
            "TRACER python",
            "RECORD python/outer",
            "python/outer name=a?b?",
            "RECORD python/inner",
            "INTERVAL python/inner/" + CUT_EUROS,
            "end python/inner/" + CUT_EUROS,
            "end python/inner",
            "POINT python/outer/caught",
            "end python/outer",
            "RECORD python/alone");
  }

  @Test
  void aCopyOfThePythonModuleRunsWithoutTheLibrary() throws Exception {
    Path copy = Files.createDirectories(scratch.resolve("project/vendor"));
    Files.copy(HOME.resolve("lib/python/megatrace.py"), copy.resolve("megatrace.py"));

    assertOff(
        jobs.run(
            ON, "PYTHONPATH=" + copy, python(), ROOT + "/intercept/test/annotated.py", "keys"));
  }

  @Test
  void javaFindsTheLibraryInItsTreeAndRunsWithoutIt() throws Exception {
    String tests = Keys.class.getProtectionDomain().getCodeSource().getLocation().getPath();
    String classes = ROOT.resolve("common/target/classes").toString();
    String main = Keys.class.getName();

    assertKeys(jobs.run(ON, JAVA, "-Xcheck:jni", "-cp", JARS + ":" + tests, main));
    assertKeys(jobs.run(ON, PRELOAD, JAVA, "-cp", classes + ":" + tests, main));
    assertOff(jobs.run(ON, JAVA, "-cp", classes + ":" + tests, main));
  }

  @Test
  void theHelloWorldsRecordTheSame() throws Exception {
    List<String> inC = jobs.run(ON, PRELOAD, jobs.compile("cc", "examples/hello.c")).marks();
    Ended java = jobs.run(ON, JAVA, "-cp", JARS, EXAMPLES + "/Hello.java");
    Ended python = jobs.run(ON, PYTHON_PATH, python(), EXAMPLES + "/hello.py");

    assertThat(inC).hasSize(23).contains("hello/step/dataloader shard=train-0007");
    assertThat(java.marks()).isEqualTo(inC);
    assertThat(python.marks())
        .map(line -> line.replace("python", "hello"))
        .isEqualTo(inC.subList(0, 22));
  }

  @Test
  void theExampleScriptListsATraceForEachRank() throws Exception {
    Programs.require("c++");
    Ended script = jobs.run(EXAMPLES + "/run.sh", "dist");

    List<String> files = script.out().lines().filter(line -> line.endsWith(".json")).toList();
    assertThat(files).as(script.err()).hasSize(4);
    for (String file : files) {
      Programs.await(() -> Files.readString(Path.of(file)), text -> text.contains("received"));
    }
  }

  private static void assertKeys(Ended job) throws Exception {
    assertThat(job.out()).as(job.err()).isEqualTo("on\n");
    assertThat(job.marks()).isEqualTo(KEYS);
    assertThat(job.err().lines())
        .allMatch(line -> line.contains("[WARN]"))
        .satisfiesExactly(
            first -> assertThat(first).contains("\"put\" with seqNum 1"),
            second -> assertThat(second).contains("\"get\" with seqNum 2"));
  }

  private static void assertOff(Ended job) {
    assertThat(List.of(job.status(), job.out(), job.err())).containsExactly(0, "off\n", "");
    assertThat(job.directory().toFile().list()).allMatch(name -> name.endsWith(".txt"));
  }

  private static String python() {
    return Programs.require("python3").toString();
  }

  private static String perfTrace(Ended job) throws Exception {
    List<String> texts = new ArrayList<>();
    try (var files = Files.newDirectoryStream(job.directory(), "ctran_trace_log.*.rank0.0.json")) {
      for (Path file : files) {
        texts.add(Files.readString(file));
      }
    }
    return String.join("", texts);
  }

  /** The Java twin of the "keys" programs. */
  static final class Keys {
    private Keys() {}

    public static void main(String[] arguments) {
      try (Tracer tracer = new Tracer("test")) {
        Tracer.Record step = tracer.record("step");
        step.meta("least", Long.MIN_VALUE);
        step.beginInterval("put", 1, 5).meta("via", "ib");
        step.beginInterval("put", 2, 6);
        step.endInterval("put", 1);
        step.endInterval("put", 1);
        step.endInterval("get", 2);
        step.point("done", 7, Tracer.NO_PEER);
        step.close();
        step.close();
        step.point("too late");
      }
      System.out.println(Tracer.enabled() ? "on" : "off");
    }
  }
}
