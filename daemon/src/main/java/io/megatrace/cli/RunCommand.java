package io.megatrace.cli;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.diagnose.Verdict;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.source.StoredRun;
import io.megatrace.store.logdir.RunLayout;
import io.megatrace.text.PathNames;
import io.megatrace.text.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/**
 * {@code megatrace run}. The launcher hands the job to {@code libexec/run-job}, which comes back
 * here for the verdict once the job has ended.
 */
@Command(
    name = "run",
    description = "Run a job under the recorder, then print its verdict.",
    customSynopsis = "megatrace run [--detail LEVEL] [--logs DIR] -- COMMAND [ARGUMENT...]",
    footer = {
      "",
      "The job keeps its input, output, signals and exit status. The verdict goes to",
      "standard error. Other settings are variables, such as MEGATRACE_RUN_ID.",
      "",
      "Examples:",
      "  megatrace run -- torchrun --nproc-per-node 8 train.py",
      "  megatrace run --detail gpu -- mpirun -np 8 ./train"
    })
final class RunCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;
  @Mixin private JobOptions options;

  @Option(names = "--ended", hidden = true, description = "When the job began, in nanoseconds.")
  private Long started;

  @Parameters(paramLabel = "COMMAND", description = "The job, and its arguments.")
  private List<String> command = List.of();

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (started == null || !command.isEmpty()) {
      throw new ParameterException(spec.commandLine(), "Give the job as: run -- COMMAND");
    }
    Path logs = PathNames.of(System.getenv().getOrDefault("NCCL_MEGATRACE_LOG_PATH", "logs"));
    PrintWriter err = spec.commandLine().getErr();
    EndedJob job =
        new EndedJob(
            logs,
            started,
            System.getenv().getOrDefault(RunLayout.LAUNCH_VARIABLE, ""),
            line -> err.println("megatrace: " + Text.printable(line)));
    Optional<StoredRun> run = job.awaitLogs();
    if (run.isPresent()) {
      err.println("megatrace: the logs are in " + Text.printable(logs.toString()));
      Verdict verdict = run.get().verdict(Thresholds.DEFAULT);
      err.print(FindingText.of(new Unwritten(logs).qualify(run.get(), verdict)));
    }
    err.flush();
    return 0;
  }
}
