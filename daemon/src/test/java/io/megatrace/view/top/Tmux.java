package io.megatrace.view.top;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.view.Programs;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** A terminal with a shell in it, on a tmux server of its own. */
final class Tmux implements AutoCloseable {
  private final List<String> command;

  Tmux(Path scratch, int width, int height) throws IOException {
    String socket = scratch.resolve("tmux").toString();
    command = List.of(Programs.require("tmux").toString(), "-u", "-f", "/dev/null", "-S", socket);
    run("new-session", "-d", "-x", "" + width, "-y", "" + height, "sh");
  }

  void type(String line) throws IOException {
    run("send-keys", "-l", line);
    press("Enter");
  }

  void press(String key) throws IOException {
    run("send-keys", key);
  }

  void resize(int width, int height) throws IOException {
    run("resize-window", "-x", "" + width, "-y", "" + height);
  }

  /** The screen, once it is as wanted. */
  String await(Predicate<String> wanted) throws Exception {
    return Programs.await(() -> run("capture-pane", "-p"), wanted);
  }

  String screenWithStyles() throws IOException {
    return run("capture-pane", "-p", "-e");
  }

  /** One of tmux's facts about the terminal, such as {@code alternate_on}. */
  String fact(String name) throws IOException {
    return run("display-message", "-p", "#{" + name + "}").strip();
  }

  private String run(String... arguments) throws IOException {
    List<String> line = new ArrayList<>(command);
    line.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(line).redirectErrorStream(true);
    builder.environment().remove("NO_COLOR");
    builder.environment().put("LC_ALL", "C.UTF-8");
    Process tmux = builder.start();
    String said = new String(tmux.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(tmux.onExit().join().exitValue()).as(said).isZero();
    return said;
  }

  /** The process of the terminal's shell. */
  ProcessHandle shell() throws IOException {
    return ProcessHandle.of(Long.parseLong(fact("pane_pid"))).orElseThrow();
  }

  @Override
  public void close() throws IOException {
    shell().descendants().forEach(ProcessHandle::destroyForcibly);
    run("kill-server");
  }
}
