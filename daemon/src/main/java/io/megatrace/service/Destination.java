package io.megatrace.service;

import io.megatrace.event.Event;
import java.nio.file.Path;

/**
 * What the processes of one {@link Worker} have in common. Only such processes share a state file:
 * it has one mode, and one daemon writes it.
 */
record Destination(Path logPath, int umask, int heritage) {
  /** The same for every daemon. A queue of 0.1.0 keeps the state file that it had. */
  String key() {
    return umask == Event.UNKNOWN && heritage == 0
        ? logPath.toString()
        : logPath + " " + umask + " " + heritage;
  }
}
