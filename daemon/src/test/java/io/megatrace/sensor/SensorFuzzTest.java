package io.megatrace.sensor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.evidence.CgroupState;
import io.megatrace.evidence.ProcessState;
import io.megatrace.evidence.Reading;
import io.megatrace.evidence.Readings;
import io.megatrace.evidence.Stacks;
import io.megatrace.evidence.Topic;
import io.megatrace.fuzz.Fuzz;
import io.megatrace.sensor.PySpy.PythonThread;
import io.megatrace.source.MangledText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whatever py-spy prints and the kernel's files hold, a sensor gives a reading, or none. */
class SensorFuzzTest {
  private static final List<String> JSON =
      List.of(
          "{",
          "}",
          "[",
          "]",
          "{},",
          "[[],{}],",
          "null,",
          "\"\",",
          "-1,",
          "1e999,",
          "\\ud800",
          "\\u0000");
  private static final List<String> KERNEL =
      List.of("(", ")", ") ", ":", "/", "/..", "\t", "-1", "max", "18446744073709551615");

  /** Above any pid that Linux gives out. */
  private static final String PID = "4194305";

  private static final String STAT =
      PID + " (pt (main) 1) S 1 7 7 0 -1 4194304 99 0 0 0 4100 52 0 0 20 0 9 0 31337 8192 22\n";

  @TempDir Path root;

  @Test
  void pySpysOutput() throws IOException {
    String rank = recorded("rank");
    String worker = recorded("worker-0");
    PeerWaits peers = new PeerWaits(new ProcEntry(root.resolve(PID)));

    double taken =
        Fuzz.rounds(
            300,
            random -> {
              List<PythonThread> threads;
              List<PythonThread> children;
              try {
                boolean own = random.nextBoolean();
                threads = PySpy.parse(own ? MangledText.of(rank, JSON, random) : rank);
                children = PySpy.parse(own ? worker : MangledText.of(worker, JSON, random));
              } catch (IOException refusal) {
                assertThat(refusal).hasMessage("py-spy printed no stacks");
                return false;
              }
              Stacks first = ThreadStacks.join(threads, children, Optional.empty(), peers);
              Stacks stacks = ThreadStacks.join(threads, List.of(), Optional.of(first), peers);
              assertThat(stored(Stacks.TOPIC, stacks).main().lines())
                  .hasSameSizeAs(stacks.main().frames());
              assertThat(stacks.main().isEmpty() ? stacks.missing() : stacks.main().place())
                  .isNotEmpty();
              return true;
            });

    assertThat(taken).isBetween(0.05, 0.95);
  }

  @Test
  void filesOfAProcess() {
    Map<String, String> files =
        Map.of(
            PID + "/stat", STAT,
            PID + "/status", "Name:\tpython\nvoluntary_ctxt_switches:\t150\n",
            PID + "/io", "rchar: 4096\nwchar: 12\n",
            PID + "/task/" + PID + "/stat", STAT,
            PID + "/task/" + PID + "/wchan", "futex_wait_queue");
    ProcessState.Usage none = new ProcessState.Usage(0, 0, 0, 0, 0, 0);
    ProcessState before = new ProcessState(List.of(), List.of(), 0, none, none, none);

    double taken =
        Fuzz.rounds(
            300,
            random -> {
              write(files, random);
              Optional<ProcessState> state =
                  ProcessSensor.read(new ProcEntry(root.resolve(PID)), 1, Optional.of(before));
              state.ifPresent(read -> assertThat(stored(ProcessState.TOPIC, read)).isEqualTo(read));
              return state.isPresent();
            });

    assertThat(taken).isGreaterThan(0.5);
  }

  @Test
  void filesOfAControlGroup() {
    Map<String, String> files =
        Map.of(
            PID + "/cgroup",
            "2:cpu,cpuacct:/job/task\n0::/job/task\n",
            "cgroup/job/memory.events",
            "oom 9\noom_kill 2\n",
            "cgroup/cpu/job/cpu.stat",
            "nr_periods 100\nnr_throttled 10\n");

    double taken =
        Fuzz.rounds(
            300,
            random -> {
              write(files, random);
              CgroupState first =
                  CgroupSensor.first(new ProcEntry(root.resolve(PID)), root.resolve("cgroup"));
              write(files, random);
              CgroupState later = CgroupSensor.changed(first, 5).orElse(first);
              assertThat(stored(CgroupState.TOPIC, later).newKills()).isNotNegative();
              assertThat(later.throttledShare()).isBetween(0.0, 1.0);
              return first.kills() == 2;
            });

    assertThat(taken).isBetween(0.3, 0.95);
  }

  private void write(Map<String, String> files, SplittableRandom random) throws IOException {
    for (Map.Entry<String, String> file : new TreeMap<>(files).entrySet()) {
      Path path = root.resolve(file.getKey());
      Files.createDirectories(path.getParent());
      String text = file.getValue();
      Files.writeString(
          path, random.nextInt(3) == 0 ? MangledText.of(text, KERNEL, random) : text, ISO_8859_1);
    }
  }

  private static <T extends Record> T stored(Topic<T> topic, T value) {
    return Readings.NONE
        .with(topic, new Reading<>(value, 2, 1))
        .latest(topic)
        .orElseThrow()
        .value();
  }

  private static String recorded(String name) throws IOException {
    try (InputStream json = PySpy.class.getResourceAsStream("/py-spy/" + name + ".json")) {
      return new String(json.readAllBytes(), UTF_8);
    }
  }
}
