package io.megatrace.simulate;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Work on a CUDA stream. It starts when all that it was enqueued behind has ended. */
final class Task {
  private final Consumer<Task> start;
  private final List<Task> followers = new ArrayList<>(2);
  private int blockers;
  private boolean ended;

  private Task(Consumer<Task> start) {
    this.start = start;
  }

  /** Enqueues work behind other tasks, which may be null. The work calls {@link #end}. */
  static Task behind(Task first, Task second, Consumer<Task> start) {
    Task task = new Task(start);
    task.follow(first);
    task.follow(second);
    if (task.blockers == 0) {
      start.accept(task);
    }
    return task;
  }

  private void follow(Task earlier) {
    if (earlier != null && !earlier.ended) {
      earlier.followers.add(this);
      blockers++;
    }
  }

  void end() {
    ended = true;
    for (Task follower : followers) {
      if (--follower.blockers == 0) {
        follower.start.accept(follower);
      }
    }
    followers.clear();
  }
}
