package io.megatrace.view.top;

import io.megatrace.diagnose.Thresholds;
import io.megatrace.source.Sources;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.function.IntPredicate;
import org.jline.terminal.Terminal;
import org.jline.terminal.TerminalBuilder;

/** A table of a job's ranks: live on a terminal, and printed once anywhere else. */
public final class Top {
  private final Path path;
  private final IntPredicate ranks;
  private final Thresholds thresholds;

  /** Shows the run at {@code path}; of several, the one that would be diagnosed. */
  public Top(Path path, IntPredicate ranks, Thresholds thresholds) {
    this.ranks = ranks;
    this.path = path;
    this.thresholds = thresholds;
  }

  /** Prints every rank once, as plain text. */
  public void print(PrintWriter out) throws IOException {
    Frame.plain(read()).forEach(line -> out.append(line).append('\n'));
    out.flush();
  }

  /** Takes over the terminal until the user quits; without a usable one, prints to {@code out}. */
  public void show(PrintWriter out) throws IOException {
    if (System.console() == null) {
      print(out);
      return;
    }
    try (Terminal terminal = terminal()) {
      if (terminal.getType().startsWith(Terminal.TYPE_DUMB)) {
        print(out);
      } else {
        boolean styled = Objects.requireNonNullElse(System.getenv("NO_COLOR"), "").isEmpty();
        new Screen(terminal, read(), styled).run(this::read);
      }
    }
  }

  /** The provider that runs stty is the one that needs no native library. */
  private static Terminal terminal() throws IOException {
    return TerminalBuilder.builder()
        .system(true)
        .provider(TerminalBuilder.PROP_PROVIDER_EXEC)
        .systemOutput(TerminalBuilder.SystemOutput.SysOut)
        .graphemeCluster(false)
        .dumb(true)
        .build();
  }

  private Snapshot read() throws IOException {
    long wallClock = Duration.between(Instant.EPOCH, Instant.now()).toNanos();
    return Snapshot.of(Sources.open(path, thresholds, share -> {}).states(), thresholds, wallClock)
        .only(ranks);
  }
}
