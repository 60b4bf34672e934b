package io.megatrace.dump;

import io.megatrace.evidence.CallStack;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What one file says. A file does not say which rank wrote it. */
final class Dump {
  /**
   * The numbers of a group's newest launch, and of its newest finished one. Each counts either
   * collectives or messages, whichever that launch was.
   */
  record Status(long enqueued, long completed) {}

  /** Null for a rank that left none. */
  final Path file;

  /** Oldest first. */
  final ArrayList<DumpedLaunch> launches = new ArrayList<>();

  /** The same, by the name of their group. */
  final Map<String, List<DumpedLaunch>> byGroup = new HashMap<>();

  /** By the group's name, its ranks as PyTorch prints them. */
  final Map<String, String> members = new HashMap<>();

  /** By the group's name, what the job calls it. */
  final Map<String, String> descriptions = new HashMap<>();

  /** By a number that is local to the process, and that only entries tie to a group's name. */
  final Map<Long, Status> statuses = new HashMap<>();

  final Map<String, Long> localIds = new HashMap<>();

  /** The groups whose numbers of collectives are too high by an unknown amount. */
  Set<String> miscounted = Set.of();

  /** When the file was last changed. */
  long written;

  /** When it was taken, if PyTorch saw a launch's end only in taking it; else 0. */
  long taken;

  long timeoutNanos;

  /** How many entries were overwritten in the ring, or left out as finished; at least. */
  long omitted;

  /** The time of its newest launch, or 0. */
  long newest;

  boolean torn;

  /** Whether the newest entries are lost to the tear. */
  boolean cut;

  /** Whether PyTorch recorded when launches start on the GPU. */
  boolean timed;

  boolean hasGloo;

  /** Where the oldest unfinished launch and the newest launch were called from. */
  CallStack unfinishedFrom = CallStack.EMPTY;

  CallStack lastFrom = CallStack.EMPTY;

  Dump(Path file) {
    this.file = file;
  }

  /** Whether it has every launch since the process began. */
  boolean fromStart() {
    return omitted == 0;
  }
}
