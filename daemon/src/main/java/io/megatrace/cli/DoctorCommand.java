package io.megatrace.cli;

import io.megatrace.doctor.Doctor;
import io.megatrace.doctor.Result;
import io.megatrace.doctor.Site;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code megatrace doctor}. */
@Command(
    name = "doctor",
    description = "Check that a job started here would be recorded.",
    footer = {
      "",
      "Run it as the job would run: same user, directory, variables and container.",
      "Exits 1 if a check failed, and 0 otherwise, even with warnings."
    })
final class DoctorCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Option(
      names = "--nccl",
      paramLabel = "FILE",
      description = "The library or program that holds the job's NCCL. Default: search for it.")
  private Path nccl;

  @Override
  public Integer call() throws InterruptedException {
    List<Result> results = Doctor.examine(Site.here(), Optional.ofNullable(nccl));
    PrintWriter out = spec.commandLine().getOut();
    results.forEach(result -> out.print(result.text()));
    out.flush();
    return results.stream().anyMatch(result -> result.level() == Result.Level.FAIL) ? 1 : 0;
  }
}
