package io.megatrace.export;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.github.luben.zstd.ZstdInputStream;
import io.megatrace.event.Call;
import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.output.Output;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.RecordComponent;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OutputsTest {
  private static final String SERVICES = "META-INF/services/" + Output.class.getName();

  @TempDir private Path temp;
  private final List<String> problems = new ArrayList<>();

  private JobSettings settings(Map<String, String> variables) {
    return new JobSettings(temp, temp, 3000, false, 1 << 30, "ERROR", "", "", 0, variables);
  }

  private Map<String, String> liveTargets(Map<String, String> variables) {
    Map<String, String> targets = new TreeMap<>();
    for (Output output : Outputs.load("", problems::add)) {
      output
          .liveTarget(settings(variables))
          .ifPresent(path -> targets.put(output.name(), temp.relativize(path).toString()));
    }
    return targets;
  }

  @Test
  void eachIsOffUntilItsVariableAsksForIt() {
    assertThat(liveTargets(Map.of("NCCL_TRACE_PREFIX", ""))).isEmpty();
    assertThat(
            liveTargets(
                Map.of(
                    "NCCL_TRACER_DUMP_FILE_NAME", "a/trace",
                    "NCCL_TRACE_PREFIX", "b/",
                    "MEGATRACE_OUTPUT_EVENTS", "c",
                    "MEGATRACE_OUTPUT_CSV", "d",
                    "NCCL_CTRAN_PERFTRACE_DIR", temp + "/e")))
        .hasToString("{calls=b/nccl_trace, csv=d, events=c, ndjson=a/trace, perftrace=e}");
    assertThat(problems).isEmpty();
  }

  @Test
  void theManualsExampleCompilesLoadsAndWrites() throws IOException {
    String manual = Files.readString(Path.of("../docs/outputs.md"));
    Matcher example = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL).matcher(manual);
    assertThat(example.find()).isTrue();
    Path source = Files.writeString(temp.resolve("SlowKernels.java"), example.group(1));
    String[] arguments = {
      "-proc:none", "-cp", System.getProperty("java.class.path"), source.toString()
    };
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments)).isZero();
    register("SlowKernels");

    Output output = Outputs.load(temp.toString(), problems::add).get(6);

    assertThat(problems).isEmpty();
    assertThat(output.name()).isEqualTo("slow-kernels");
    assertThat(output.liveTarget(settings(Map.of("MEGATRACE_OUTPUT_SLOW", "s"))))
        .contains(temp.resolve("s"));
    assertThat(MemoryFiles.of(output, SampleStreams.rank(3, "")).text("out/slow_3.txt"))
        .isEqualTo("AllReduce 1 took 2000 us\n");
  }

  @Test
  void aBrokenOutputIsNamedAndTheOthersLoad() throws IOException {
    register("no.such.Output");

    assertThat(Outputs.load(temp + ":" + temp.resolve("gone.jar"), problems::add)).hasSize(6);
    assertThat(problems).hasSize(2);
    assertThat(problems.get(0)).contains("gone.jar");
    assertThat(problems.get(1)).contains("no.such.Output");
  }

  private void register(String className) throws IOException {
    Files.createDirectories(temp.resolve(SERVICES).getParent());
    Files.writeString(temp.resolve(SERVICES), className + "\n");
  }

  @Test
  void anyValuesInAnyOrderGiveWellFormedFiles() throws Exception {
    List<Event> seeds = new ArrayList<>(SampleStreams.rank(0, "x"));
    seeds.add(new MarkBegin(0, 11, 12, 0, MarkBegin.Kind.RECORD, "x", 0, 0));
    seeds.add(new MarkMeta(0, 11, "k", "v"));
    seeds.add(new MarkEnd(0, 11));
    seeds.add(new Call(0, 10, 0, "ncclX", "cp", List.of(1L, 2L), 0));
    seeds.add(new Loss(0, 1, 1, Loss.Cause.DAMAGED));
    List<Output> outputs = Outputs.load("", problems::add);
    for (int seed = 0; seed < 100; seed++) {
      Random random = new Random(seed);
      List<Event> events = new ArrayList<>(seeds.subList(0, 1));
      for (int i = 0; i < 300; i++) {
        events.add((Event) mutate(seeds.get(random.nextInt(seeds.size())), random));
      }
      for (Output output : outputs) {
        MemoryFiles files = MemoryFiles.of(output, events);
        for (String name : files.names()) {
          assertWellFormed(name, files);
        }
      }
    }
  }

  private static void assertWellFormed(String name, MemoryFiles files) throws IOException {
    ObjectMapper json = new ObjectMapper();
    if (name.endsWith(".json")) {
      assertThat(json.readTree(files.bytes(name)).isArray()).isTrue();
    } else if (name.endsWith(".zst")) {
      try (InputStream in = new ZstdInputStream(new ByteArrayInputStream(files.bytes(name)))) {
        assertThat(json.readerFor(Map.class).readValues(in).readAll()).isNotEmpty();
      }
    } else {
      assertThat(files.text(name)).doesNotContain("\033", "\u202e", ",=", "\"=");
    }
  }

  private static Object mutate(Object value, Random random) throws ReflectiveOperationException {
    if (value instanceof Record) {
      RecordComponent[] fields = value.getClass().getRecordComponents();
      Object[] values = new Object[fields.length];
      for (int i = 0; i < fields.length; i++) {
        values[i] = mutate(fields[i].getAccessor().invoke(value), random);
      }
      Class<?>[] types =
          Arrays.stream(fields).map(RecordComponent::getType).toArray(Class<?>[]::new);
      return value.getClass().getConstructor(types).newInstance(values);
    }
    if (random.nextInt(4) != 0) {
      return value;
    }
    long[] numbers = {
      0, -1, 10 + random.nextInt(8), Long.MAX_VALUE, Long.MIN_VALUE, random.nextLong()
    };
    long number = numbers[random.nextInt(numbers.length)];
    if (value instanceof Long) {
      return number;
    } else if (value instanceof Integer) {
      return (int) number;
    } else if (value instanceof Enum<?> constant) {
      Object[] all = constant.getDeclaringClass().getEnumConstants();
      return all[random.nextInt(all.length)];
    }
    return value instanceof String ? SampleStreams.HOSTILE + "\ufffd\ud83d\ude80" : value;
  }
}
