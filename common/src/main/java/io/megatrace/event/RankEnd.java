package io.megatrace.event;

/**
 * The process is gone; the last event of a stream.
 *
 * @param time when it exited, or for {@link How#KILLED} the last moment it was known to be alive,
 *     which is right to about 100 ms
 * @param status the exit status, or {@link #UNKNOWN}
 */
public record RankEnd(long time, How how, int status) implements Event {
  /** How a process ended, as far as can be known from outside. */
  public enum How {
    /** It called {@code exit} or returned from {@code main}. */
    EXITED,
    /** It ran no exit handler: a signal, {@code _exit} or {@code exec}. */
    KILLED
  }
}
