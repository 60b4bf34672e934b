package io.megatrace.sensor;

import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CodeLine;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;

/** Tells whether a thread of a process waits for other ranks: in a barrier, store or collective. */
record PeerWaits(ProcEntry process) {
  private static final List<String> MODULES =
      List.of(
          "torch/distributed/distributed_c10d.py",
          "torch/distributed/rendezvous.py",
          "torch/distributed/elastic/utils/store.py");

  private static final Pattern STORE_CALL =
      Pattern.compile("(?i)store\\.(wait|get|multi_get)\\(|\\.barrier\\(.*\\)\\.wait\\(");

  boolean awaitedIn(CallStack stack) throws InterruptedException {
    // A rank that is done may wait there for as long as another has work left, and needs nothing.
    if (stack.inner().stream()
        .anyMatch(frame -> frame.function().equals("destroy_process_group"))) {
      return false;
    }
    CodeLine innermost = stack.frames().get(0);
    return MODULES.stream().anyMatch(innermost::under) || innermost.own() && callsStore(innermost);
  }

  /**
   * A store's methods are written in C++ and have no frame, so only the caller's line shows them.
   * Nothing of it is kept. A program reads it, since the file system may be what hangs.
   */
  private boolean callsStore(CodeLine frame) throws InterruptedException {
    String file =
        process.folder() + (frame.file().startsWith("/") ? "/root" : "/cwd/") + frame.file();
    try {
      String source = Subprocess.run(List.of("head", "-c1M", file), Duration.ofSeconds(1)).out();
      return source.contains("torch.distributed")
          && source
              .lines()
              .skip(Math.max(0, frame.line() - 1))
              .limit(1)
              .anyMatch(STORE_CALL.asPredicate());
    } catch (IOException unreadable) {
      return false;
    }
  }
}
