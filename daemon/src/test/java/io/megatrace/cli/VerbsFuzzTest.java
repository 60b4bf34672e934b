package io.megatrace.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.simulate.JobSimulator;
import io.megatrace.simulate.JobSpec;
import io.megatrace.source.MangledText;
import io.megatrace.store.history.RandomEvents;
import io.megatrace.store.logdir.TestRuns;
import io.megatrace.textlog.LineLayout;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever a reader lets through, every verb gives a result or a message, and never a crash. */
class VerbsFuzzTest {
  private static final int ROUNDS = Integer.getInteger("fuzz.rounds", 9);
  private static final Map<Integer, List<Event>> JOB = job(JobSpec.Detail.NETWORK);
  private static final Map<Integer, List<Event>> MARKED_JOB = job(JobSpec.Detail.PROGRESS);

  @TempDir Path directory;

  private static Map<Integer, List<Event>> job(JobSpec.Detail detail) {
    return JobSimulator.events(JobSpec.of(2, 1, 2).ranksPerHost(2).steps(2).detail(detail));
  }

  static IntStream seeds() {
    return IntStream.range(0, ROUNDS);
  }

  /** A checksum cannot tell that a queue's record was already wrong. */
  @ParameterizedTest
  @MethodSource("seeds")
  @ValueSource(ints = 33) // puts a time long before 1970
  void eventsWithNonsenseInTheirFields(int seed) throws IOException {
    RandomEvents nonsense = new RandomEvents(seed);
    SplittableRandom random = new SplittableRandom(seed);
    Map<Integer, List<Event>> ranks = new TreeMap<>();
    (seed % 2 == 0 ? JOB : MARKED_JOB)
        .forEach((rank, events) -> ranks.put(rank, new ArrayList<>(events)));
    for (List<Event> events : ranks.values()) {
      for (int left = random.nextInt(40); left > 0; left--) {
        int at = random.nextInt(1, events.size());
        Event event = random.nextInt(4) == 0 ? nonsense.next() : nonsense.changed(events.get(at));
        if (!(event instanceof RankInfo)) {
          events.set(at, event);
        }
      }
    }

    assertThat(runEveryVerb(TestRuns.write(logs(), ranks))).isEmpty();
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void damagedFilesOfARun(int seed) throws IOException {
    SplittableRandom random = new SplittableRandom(seed);
    List<Path> files;
    try (Stream<Path> all = Files.walk(TestRuns.write(logs(), JOB))) {
      files =
          all.filter(file -> file.toFile().isFile() && file.toFile().length() > 0)
              .sorted()
              .toList();
    }
    for (Path file : files) {
      byte[] bytes = Files.readAllBytes(file);
      int at = random.nextInt(bytes.length);
      bytes[at] = (byte) random.nextInt(256);
      switch (random.nextInt(8)) {
        case 0, 1 -> Files.write(file, bytes);
        case 2 -> Files.write(file, Arrays.copyOf(bytes, random.nextBoolean() ? at : 0));
        case 3 -> Files.delete(file);
        default -> {}
      }
    }

    assertThat(runEveryVerb(logs())).allMatch(refusal -> refusal.contains(logs().toString()));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void mangledTextLogs(int seed) throws IOException {
    SplittableRandom random = new SplittableRandom(seed);
    LineLayout layout = LineLayout.values()[seed % LineLayout.values().length];
    Files.createDirectories(logs());
    for (int rank : JOB.keySet()) {
      String text = MangledText.of(layout.lines(rank, JOB.get(rank)), random);
      Files.writeString(LineLayout.file(logs(), rank), text, ISO_8859_1);
    }

    assertThat(runEveryVerb(logs())).allMatch(refusal -> refusal.contains(logs().toString()));
  }

  /** Returns the message of each verb that refused. */
  private List<String> runEveryVerb(Path run) throws IOException {
    Path out = Files.createDirectory(directory.resolve("out"));
    List<String> verbs = new ArrayList<>(List.of("diagnose", "stats", "report -o " + out));
    for (String format : List.of("chrome", "csv", "ndjson", "calls", "events", "perftrace")) {
      verbs.add("export --format " + format + " -o " + out.resolve(format));
    }
    List<String> refusals = new ArrayList<>();
    for (String verb : verbs) {
      StringWriter said = new StringWriter();
      PrintWriter terminal = new PrintWriter(said);
      String[] line = (verb + " " + run).split(" ");
      int status = Megatrace.commandLine().setOut(terminal).setErr(terminal).execute(line);
      assertThat(said.toString()).as(verb).doesNotContain("Exception", "\tat ", "\0", "\u001b");
      if (status == Errors.STATUS) {
        refusals.add(verb.replace(out.toString(), "") + ": " + said);
      } else if (verb.contains("chrome")) {
        assertThat(new ObjectMapper().readTree(out.resolve("chrome").toFile()).has("metadata"))
            .isTrue();
      }
    }
    return refusals;
  }

  private Path logs() {
    return directory.resolve("logs");
  }
}
