package io.megatrace.doctor;

import com.github.luben.zstd.util.Native;
import io.megatrace.queue.QueueSurvey;
import io.megatrace.text.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A daemon must be running or able to start, and no records should be left waiting. */
final class DaemonCheck implements Check {
  @Override
  public String subject() {
    return "daemon";
  }

  @Override
  public List<Result> examine(Site site) throws IOException, InterruptedException {
    Path queues = site.queues();
    boolean served = QueueSurvey.served(queues);
    List<Result> results = new ArrayList<>(served ? ok("one is serving " + queues) : start(site));
    if (!Files.isDirectory(queues) || !Files.isReadable(queues)) {
      return results;
    }
    long left = QueueSurvey.queues(queues).stream().filter(queued -> !queued.alive()).count();
    if (left > 0) {
      results.addAll(
          warn(
              Text.count(left, "queue") + " of ended processes not yet written to the logs",
              served
                  ? "if that lasts, read the daemon's messages: " + queues.resolve("daemon.log")
                  : "run megatrace-daemon --once"));
    }
    int aside = QueueSurvey.setAside(queues).size();
    if (aside > 0) {
      results.addAll(
          warn(
              Text.count(aside, "queue") + " that the daemon could not read, in " + queues,
              "the daemon's messages say why; then delete set-aside-* there, and what they link to"));
    }
    return results;
  }

  private List<Result> start(Site site) throws IOException, InterruptedException {
    try {
      Native.load();
    } catch (LinkageError failure) {
      return fail(
          "its compressor does not load: " + failure.getMessage(),
          "install again, on a file system that is not mounted noexec");
    }
    Probe trial = trial(site);
    if (!trial.succeeded()) {
      return fail(
          "it does not start: " + trial.firstLine(),
          "run megatrace-daemon --once to see all of its message");
    } else if (site.turnedOff("MEGATRACE_AUTOSTART")) {
      return warn(
          "none is running, and MEGATRACE_AUTOSTART keeps a job from starting one",
          "run megatrace-daemon, or unset MEGATRACE_AUTOSTART");
    } else if (site.variable("SLURM_JOB_ID")
        .or(() -> site.variable("KUBERNETES_SERVICE_HOST"))
        .isPresent()) {
      return warn(
          "a job will start one, but the scheduler will kill it with the job",
          "run megatrace-daemon --once after the job, as in "
              + site.home().resolve("share/doc/megatrace/docs/recipes.md"));
    }
    return ok("none is running; a job will start one, and a trial start worked");
  }

  /** On a directory of its own, so that it writes nobody's logs. */
  private static Probe trial(Site site) throws IOException, InterruptedException {
    Path empty = Files.createTempDirectory("megatrace-doctor");
    try {
      String daemon = site.home().resolve("bin/megatrace-daemon").toString();
      return Probe.run(site, Map.of(), daemon, "--once", "--queue-dir=" + empty);
    } finally {
      Files.deleteIfExists(empty.resolve("daemon.lock"));
      Files.delete(empty);
    }
  }
}
