package io.megatrace.sensor;

import io.megatrace.evidence.CallStack;
import io.megatrace.evidence.CodeLine;
import io.megatrace.evidence.Stacks;
import io.megatrace.sensor.PySpy.PythonThread;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Makes a rank's {@link Stacks} of the threads of its process and its children. */
final class ThreadStacks {
  private static final int MAX_OTHERS = 16;

  private ThreadStacks() {}

  /**
   * Picks the thread that runs the job, and groups the rest.
   *
   * @param threads the main one first
   * @param children the main thread of each
   * @param before the previous ones of the same quiet spell
   */
  static Stacks join(
      List<PythonThread> threads,
      List<PythonThread> children,
      Optional<Stacks> before,
      PeerWaits peers)
      throws InterruptedException {
    // Under Ray and the like, the main thread only serves, and the job runs in another.
    PythonThread job =
        threads.stream()
            .filter(thread -> thread.stack().reachesOwnCode())
            .findFirst()
            .or(() -> threads.stream().filter(thread -> !thread.stack().isEmpty()).findFirst())
            .orElse(null);
    if (job == null) {
      return Stacks.missing("no thread of the process is in Python code");
    }
    List<PythonThread> workers = children.stream().map(ThreadStacks::sinceItsStart).toList();
    List<CodeLine> frames = new ArrayList<>();
    List<PythonThread> rest = new ArrayList<>(threads);
    rest.remove(job);
    Optional<PythonThread> joined = joined(job.stack(), rest);
    joined.ifPresent(rest::remove);
    joined.ifPresent(thread -> frames.addAll(thread.stack().frames()));
    CallStack last = joined.orElse(job).stack();
    awaited(last, workers, before).ifPresent(worker -> frames.addAll(0, worker.frames()));
    int inWorker = frames.size();
    if (inWorker == 0 && before.filter(was -> lostWorker(was, job.stack(), workers)).isPresent()) {
      return before.get();
    }
    frames.addAll(job.stack().frames());
    CallStack main = new CallStack(frames);
    List<Stacks.Other> others = new ArrayList<>();
    others.addAll(grouped(rest, false));
    others.addAll(grouped(workers, true));
    others.sort(Comparator.comparing(other -> !other.stack().reachesOwnCode()));
    return new Stacks(
        Stacks.Origin.SAMPLE,
        main,
        inWorker,
        before.map(earlier -> moved(main, earlier)).orElse(0),
        peers.awaitedIn(main),
        others.stream().limit(MAX_OTHERS).toList(),
        "");
  }

  /** A job that is being killed loses its workers first, and must keep the line of the hung one. */
  private static boolean lostWorker(Stacks before, CallStack thread, List<PythonThread> workers) {
    List<CodeLine> then = before.main().frames();
    int children =
        before.others().stream().filter(Stacks.Other::child).mapToInt(Stacks.Other::count).sum();
    return before.inWorker() > 0
        && workers.size() < children
        && then.stream().skip(before.inWorker()).toList().equals(thread.frames());
  }

  /** A forked child still has the frames in which its parent forked. */
  private static PythonThread sinceItsStart(PythonThread child) {
    List<CodeLine> frames =
        child.stack().frames().stream()
            .takeWhile(frame -> !frame.under("multiprocessing/process.py"))
            .toList();
    return new PythonThread(child.name(), new CallStack(frames));
  }

  /** The thread that one waits to end, if only one other is in the user's code. */
  private static Optional<PythonThread> joined(CallStack thread, List<PythonThread> others) {
    boolean joins =
        thread.inner().stream()
            .anyMatch(frame -> frame.under("threading.py") && frame.function().equals("join"));
    List<PythonThread> own = others.stream().filter(any -> any.stack().reachesOwnCode()).toList();
    return joins && own.size() == 1 ? Optional.of(own.get(0)) : Optional.empty();
  }

  /** The worker process whose result a thread waits for. */
  private static Optional<CallStack> awaited(
      CallStack thread, List<PythonThread> workers, Optional<Stacks> before) {
    List<CallStack> stacks = workers.stream().map(PythonThread::stack).distinct().toList();
    Predicate<CodeLine> fetches = frame -> frame.under("torch/utils/data/_utils/fetch.py");
    Predicate<CodeLine> loads = frame -> frame.under("torch/utils/data/_utils/worker.py");
    if (thread.inner().stream().anyMatch(frame -> frame.under("torch/utils/data/dataloader.py"))) {
      // The other workers fill the loader's buffer and rest. Until then, prefer one that stands.
      return stacks.stream()
          .filter(stack -> stack.frames().stream().anyMatch(loads))
          .filter(stack -> stack.reachesOwnCode() || stack.frames().stream().anyMatch(fetches))
          .min(Comparator.comparing(stack -> !seenBefore(stack, before)));
    }
    List<CallStack> busy =
        stacks.stream()
            .filter(stack -> stack.reachesOwnCode() && stack.frames().stream().noneMatch(loads))
            .toList();
    boolean waits =
        thread.inner().stream()
            .anyMatch(
                frame -> frame.under("multiprocessing/") || frame.under("concurrent/futures/"));
    return waits && busy.size() == 1 ? Optional.of(busy.get(0)) : Optional.empty();
  }

  private static boolean seenBefore(CallStack worker, Optional<Stacks> before) {
    return before.stream()
        .flatMap(stacks -> stacks.others().stream())
        .anyMatch(other -> other.child() && other.stack().equals(worker));
  }

  /** How many inner frames differ from the earlier sample's, or had moved by then. */
  private static int moved(CallStack stack, Stacks before) {
    List<CodeLine> now = stack.frames();
    List<CodeLine> then = before.main().frames();
    int most = Math.min(now.size(), then.size() - before.moved());
    int same = 0;
    while (same < most && now.get(now.size() - 1 - same).equals(then.get(then.size() - 1 - same))) {
      same++;
    }
    return now.size() - same;
  }

  private static List<Stacks.Other> grouped(List<PythonThread> threads, boolean child) {
    Map<CallStack, Stacks.Other> groups = new LinkedHashMap<>();
    for (PythonThread thread : threads) {
      groups.merge(
          thread.stack(),
          new Stacks.Other(child, thread.name(), 1, thread.stack()),
          (all, one) -> new Stacks.Other(child, all.name(), all.count() + 1, all.stack()));
    }
    groups.remove(CallStack.EMPTY);
    return List.copyOf(groups.values());
  }
}
