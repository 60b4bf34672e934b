package io.megatrace.simulate;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Work on a CUDA stream. It starts when all that it was enqueued behind has ended. */
final class StreamWork {
  private final Consumer<StreamWork> start;
  private final List<StreamWork> followers = new ArrayList<>(2);
  private int blockers;
  private boolean ended;

  private StreamWork(Consumer<StreamWork> start) {
    this.start = start;
  }

  /** Enqueues work behind other tasks, which may be null. The work calls {@link #end}. */
  static StreamWork behind(StreamWork first, StreamWork second, Consumer<StreamWork> start) {
    StreamWork task = new StreamWork(start);
    task.follow(first);
    task.follow(second);
    if (task.blockers == 0) {
      start.accept(task);
    }
    return task;
  }

  private void follow(StreamWork earlier) {
    if (earlier != null && !earlier.ended) {
      earlier.followers.add(this);
      blockers++;
    }
  }

  void end() {
    ended = true;
    for (StreamWork follower : followers) {
      if (--follower.blockers == 0) {
        follower.start.accept(follower);
      }
    }
    followers.clear();
  }
}
