package io.megatrace.annotate;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.MarkBegin;
import io.megatrace.event.MarkEnd;
import io.megatrace.event.MarkMeta;
import io.megatrace.event.RankEnd;
import io.megatrace.event.Recording;
import io.megatrace.it.TracedJob;
import io.megatrace.store.logdir.RunDirectory;
import io.megatrace.view.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Runs annotated programs beside one real daemon, and reads back what they recorded. */
final class AnnotatedJobs {
  static final String PRELOAD = "LD_PRELOAD=" + TracedJob.LIBRARY;
  static final String ON = "NCCL_CTRAN_ENABLE_PERFTRACE=1";

  /** A program that has ended. It ran in {@code directory}, where its logs and traces go. */
  record Ended(Path directory, int status, String out, String err) {
    /** A line for each annotation event, in which a mark is named by its path from its tracer. */
    List<String> marks() throws Exception {
      TracedJob.await("the end", () -> events().stream().anyMatch(RankEnd.class::isInstance));
      Map<Long, String> paths = new HashMap<>();
      List<String> lines = new ArrayList<>();
      for (Event event : events()) {
        assertThat(event).isNotInstanceOf(Loss.class);
        if (event instanceof MarkBegin begin) {
          String own = begin.name() + (begin.seqNum() == 0 ? "" : "#" + begin.seqNum());
          paths.put(begin.id(), (begin.parent() == 0 ? "" : paths.get(begin.parent()) + "/") + own);
          String peer = begin.peer() == Event.UNKNOWN ? "" : " to " + begin.peer();
          lines.add(begin.kind() + " " + paths.get(begin.id()) + peer);
        } else if (event instanceof MarkMeta meta) {
          lines.add(paths.get(meta.id()) + " " + meta.key() + "=" + meta.value());
        } else if (event instanceof MarkEnd end) {
          lines.add("end " + paths.get(end.id()));
        }
      }
      return lines;
    }

    private List<Event> events() throws IOException {
      List<Event> events = new ArrayList<>();
      Optional<RunDirectory> run = RunDirectory.find(directory.resolve("logs"));
      if (run.isPresent()) {
        for (Recording.Stream stream : run.get().streams()) {
          stream.replay(events::add, problem -> {});
        }
      }
      return events;
    }
  }

  private final TracedJob host;

  AnnotatedJobs(Path scratch) throws IOException {
    host = new TracedJob(scratch);
    host.daemon();
  }

  /** Compiles a source of the intercept module against the installed header, and links nothing. */
  String compile(String compiler, String source, String... flags) throws Exception {
    String program =
        Files.createTempDirectory(host.directory(), "build").resolve("program").toString();
    List<String> command = new ArrayList<>(List.of(Programs.require(compiler).toString()));
    command.addAll(List.of("-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread", "-o", program));
    command.addAll(
        List.of("-I" + TracedJob.HOME.resolve("include"), TracedJob.ROOT + "/intercept/" + source));
    command.addAll(List.of(flags));
    Ended build = run(command.toArray(String[]::new));
    assertThat(build.status).as(build.err).isZero();
    return program;
  }

  /** Runs a command, which may begin with NAME=value settings. */
  Ended run(String... command) throws Exception {
    Path directory = Files.createTempDirectory(host.directory(), "job");
    try (TracedJob job = new TracedJob(directory)) {
      job.env("MEGATRACE_QUEUE_DIR", host.queueDirectory().toString())
          .env("MEGATRACE_LOG_LEVEL", "WARN")
          .env("NCCL_MEGATRACE_SENSTIME", "100")
          .env("NCCL_CTRAN_PERFTRACE_DIR", directory.toString())
          .env("TMPDIR", directory.toString())
          .env("PYTHONDONTWRITEBYTECODE", "1");
      TracedJob.Started program =
          job.untraced(Stream.concat(Stream.of("env"), Stream.of(command)).toArray(String[]::new));
      return new Ended(directory, program.status(), program.out(), program.err());
    }
  }

  void stop() {
    host.close();
  }
}
