package io.megatrace.doctor;

import io.megatrace.sensor.PySpy;
import io.megatrace.sensor.Sensors;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A verdict shows the line of code only if the daemon has py-spy, and may read the ranks. */
final class StacksCheck implements Check {
  @Override
  public String subject() {
    return "stacks";
  }

  @Override
  public List<Result> examine(Site site) throws IOException, InterruptedException {
    if (site.turnedOff(Sensors.STACKS_SETTING)) {
      return ok("none are taken, as " + Sensors.STACKS_SETTING + " asks");
    }
    Optional<PySpy> spy = PySpy.find(site.home(), site.variable("PATH").orElse(""));
    if (spy.isEmpty()) {
      return warn(
          "there is no py-spy on the PATH, so a verdict cannot show the line of Python code",
          "pip install py-spy in the job's environment, or use a release, which has it");
    }
    String program = spy.get().program().toString();
    Probe trial = Probe.run(site, Map.of(), program, "--version");
    if (!trial.succeeded()) {
      return warn(program + " does not run: " + trial.firstLine(), "install it again");
    }
    return permission(site, program);
  }

  private List<Result> permission(Site site, String program) throws IOException {
    List<String> scope = Site.lines(site.root().resolve("proc/sys/kernel/yama/ptrace_scope"));
    String lower = "have it set to 1: sysctl kernel.yama.ptrace_scope=1";
    return switch (scope.isEmpty() ? "0" : scope.get(0).strip()) {
      case "0" -> ok(program + " may read this user's processes");
      case "1" ->
          ok(program + " may read the ranks that preload the library, which admit it under Yama");
      case "2" ->
          warn(
              "Yama's ptrace_scope is 2, so only a daemon with CAP_SYS_PTRACE can take stacks",
              "give the daemon that capability, or " + lower);
      default ->
          warn(
              "Yama's ptrace_scope is 3, so nothing can take stacks",
              "only a reboot lowers it; then " + lower);
    };
  }
}
