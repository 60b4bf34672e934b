package io.megatrace.evidence;

import java.util.List;

/**
 * The Python stacks of a rank's process and its children. It holds no time and no pid, so those of
 * ranks that are in the same place are equal.
 *
 * @param main that of the thread that runs the job, and on top of it that of the worker process, if
 *     any, that this thread waits for
 * @param inWorker how many of its innermost frames are the worker's
 * @param moved how many of its innermost frames have changed since the rank went quiet
 * @param awaitsPeers whether it is in a barrier, a store or a collective of its framework
 * @param others those of the other threads and of child processes, each distinct one once
 * @param missing why there are none, in words for the user, or empty
 */
public record Stacks(
    Origin origin,
    CallStack main,
    int inWorker,
    int moved,
    boolean awaitsPeers,
    List<Other> others,
    String missing) {
  /** A few past quiet spells are kept, to show where the ranks were in a pause. */
  public static final Topic<Stacks> TOPIC = new Topic<>("stacks", Stacks.class, 4);

  /** What moment a stack is of. */
  public enum Origin {
    /** It was taken from the process, at the time of the reading. */
    SAMPLE,
    /** It is where the rank made its last call, and the rank may have gone on since. */
    LAST_CALL
  }

  /**
   * The stack of some threads.
   *
   * @param child whether they are in child processes
   * @param name of the first of them
   */
  public record Other(boolean child, String name, int count, CallStack stack) {}

  /** Those of a process of which one thread is known. */
  public static Stacks of(Origin origin, CallStack main) {
    return new Stacks(origin, main, 0, 0, false, List.of(), "");
  }

  /** Those that could not be taken. */
  public static Stacks missing(String why) {
    return new Stacks(Origin.SAMPLE, CallStack.EMPTY, 0, 0, false, List.of(), why);
  }

  /** These without those of the other threads and processes. */
  public Stacks mainOnly() {
    return new Stacks(origin, main, inWorker, moved, awaitsPeers, List.of(), missing);
  }

  /** Whether every sample of the quiet spell found the thread on the line that leads its stack. */
  public boolean steady() {
    return moved <= main.lead();
  }
}
