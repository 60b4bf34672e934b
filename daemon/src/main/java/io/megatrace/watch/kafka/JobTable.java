package io.megatrace.watch.kafka;

import io.megatrace.watch.Continuity;
import io.megatrace.watch.StateSource;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Files each message under its job and node, and keeps the newest. It reads no clock. */
final class JobTable {
  /** A state whose time is further than this from the watcher's is a replay or a mistake. */
  static final Duration MAX_CLOCK_DIFFERENCE = Duration.ofHours(1);

  private static final int MAX_FORGOTTEN = 100_000;

  /**
   * What the table may hold.
   *
   * @param bytes of encoded states, which take several times as much once decoded
   */
  record Limits(int jobs, long bytes) {
    private static final int MAX_JOBS = 4096;
    private static final int HEAP_SHARE = 12;

    static Limits forHeap() {
      return new Limits(MAX_JOBS, Runtime.getRuntime().maxMemory() / HEAP_SHARE);
    }
  }

  private final Limits limits;
  private final Consumer<String> warnings;
  private final Map<String, KafkaJob> jobs = new LinkedHashMap<>();
  private final Map<String, NodeSlot> nodes = new HashMap<>();

  /** The last heartbeat of each forgotten node, so that a late copy cannot revive its job. */
  private final Map<String, Long> forgotten = new LinkedHashMap<>();

  private long bytes;
  private long rejected;
  private boolean afterOutage;
  private long outageEndedAt;

  JobTable(Limits limits, Consumer<String> warnings) {
    this.limits = limits;
    this.warnings = warnings;
  }

  Collection<KafkaJob> jobs() {
    return List.copyOf(jobs.values());
  }

  long rejected() {
    return rejected;
  }

  /** Takes a message from the head of the topic. {@code now} is monotonic. */
  void accept(byte[] message, long unixMillis, long now) {
    Envelope envelope = parse(message);
    if (envelope == null) {
      return;
    }
    long age = unixMillis - TimeUnit.NANOSECONDS.toMillis(envelope.heartbeat());
    if (Math.abs(age) > MAX_CLOCK_DIFFERENCE.toMillis()) {
      reject("a message is ignored: its time is more than an hour from this machine's clock");
    } else if (envelope.heartbeat() > forgotten.getOrDefault(envelope.origin().node(), -1L)) {
      file(envelope, now, true);
    }
  }

  /** Takes an old message, which may complete a job but never adds one. */
  void acceptHistory(byte[] message, long now) {
    Envelope envelope = parse(message);
    if (envelope != null) {
      file(envelope, now, false);
    }
  }

  void outageEnded(long now) {
    afterOutage = true;
    outageEndedAt = now;
    jobs.values().forEach(job -> job.outageEnded(now));
  }

  boolean lacksNodesBefore(long millis) {
    return jobs.values().stream().anyMatch(job -> job.lacksNodesBefore(millis));
  }

  /** The topic has been read up to a recent cut, and back to {@code readBackTo}. */
  void settle(long now, long readBackTo) {
    for (KafkaJob job : jobs()) {
      if (now - job.heardAt() > StateSource.FORGET_AFTER.toNanos()) {
        forget(job);
      } else {
        job.settle(now, readBackTo);
      }
    }
  }

  void unsettle() {
    jobs.values().forEach(KafkaJob::unsettle);
  }

  private Envelope parse(byte[] message) {
    try {
      return Envelope.parse(message);
    } catch (IOException e) {
      reject("a message is ignored: " + e.getMessage());
      return null;
    }
  }

  private void file(Envelope envelope, long now, boolean mayAddJob) {
    NodeSlot slot = nodes.get(envelope.origin().node());
    if (slot != null && !envelope.supersedes(slot.newest())) {
      return;
    }
    // None of its ranks was there at the last state, so this is a new run under the old name.
    if (slot != null && envelope.origin().started() > slot.newest().heartbeat()) {
      slot = null;
    }
    if (slot == null) {
      admit(envelope, now, mayAddJob);
    } else {
      update(slot, envelope, now);
    }
  }

  private void admit(Envelope envelope, long now, boolean mayAddJob) {
    NodeSlot slot = new NodeSlot(envelope);
    if (!retireOtherName(envelope)) {
      return;
    }
    if (mayAddJob && !makeRoom(slot, envelope)) {
      return;
    }
    Optional<KafkaJob> found = findJob(slot, envelope);
    if (found.isPresent() || mayAddJob) {
      KafkaJob job = found.orElseGet(() -> addJob(envelope, now));
      job.add(slot);
      job.heard(envelope, now);
      nodes.put(envelope.origin().node(), slot);
      bytes += weight(slot);
    }
  }

  /**
   * A daemon may move ranks to another run once it knows more of them. Their entry under the old
   * name must go, or it would look like a node that has died.
   *
   * @return false if it is this message that has the old name
   */
  private boolean retireOtherName(Envelope envelope) {
    for (KafkaJob job : jobs.values()) {
      NodeSlot twin = job.twinOf(envelope);
      if (twin != null) {
        if (!envelope.supersedes(twin.newest())) {
          return false;
        }
        job.remove(twin);
        release(twin);
        jobs.values().removeIf(other -> other.nodes().isEmpty());
        break;
      }
    }
    return true;
  }

  private void update(NodeSlot slot, Envelope envelope, long now) {
    KafkaJob job = slot.job();
    bytes -= weight(slot);
    if (envelope.origin().equals(slot.newest().origin())) {
      slot.replace(envelope);
    } else {
      // More is known of the node now, which may show that it belongs elsewhere.
      job.remove(slot);
      slot.replace(envelope);
      findJob(slot, envelope).orElseGet(() -> addJob(envelope, now)).add(slot);
      if (job.nodes().isEmpty()) {
        jobs.remove(job.name());
      }
    }
    bytes += weight(slot);
    slot.job().heard(envelope, now);
    if (bytes > 2 * limits.bytes()) {
      reject("job " + slot.job().name() + " is dropped: its states outgrew the watcher's memory");
      forget(slot.job());
    }
  }

  /** The job that shares the node's communicator, else the one it is in, else the newest. */
  private Optional<KafkaJob> findJob(NodeSlot slot, Envelope envelope) {
    List<KafkaJob> fitting = new ArrayList<>();
    for (KafkaJob job : jobs.values()) {
      if (job.id().equals(envelope.origin().job()) && job.fits(slot, envelope)) {
        fitting.add(0, job);
      }
    }
    return fitting.stream()
        .max(
            Comparator.comparing((KafkaJob job) -> job.sharesWorld(envelope.origin()))
                .thenComparing(job -> job == slot.job()));
  }

  private KafkaJob addJob(Envelope envelope, long now) {
    String name = envelope.origin().run();
    for (int copy = 2; jobs.containsKey(name); copy++) {
      name = envelope.origin().run() + "#" + copy;
    }
    KafkaJob job = new KafkaJob(name, envelope, now, this::reject);
    if (afterOutage && now - outageEndedAt < Continuity.GRACE.toNanos()) {
      job.outageEnded(now);
    }
    jobs.put(name, job);
    return job;
  }

  /** Forgets finished jobs early to make room. One that still runs is never pushed out. */
  private boolean makeRoom(NodeSlot slot, Envelope envelope) {
    while (bytes + weight(slot) > limits.bytes()
        || (jobs.size() >= limits.jobs() && findJob(slot, envelope).isEmpty())) {
      Optional<KafkaJob> finished =
          jobs.values().stream()
              .filter(job -> job.nodes().stream().allMatch(node -> node.newest().last()))
              .findFirst();
      if (finished.isEmpty()) {
        reject(
            "new nodes are ignored: the watcher is at its limit of %d jobs or %d MiB of states"
                .formatted(limits.jobs(), limits.bytes() >> 20));
        return false;
      }
      forget(finished.get());
    }
    return true;
  }

  private void forget(KafkaJob job) {
    jobs.remove(job.name());
    job.nodes().forEach(this::release);
  }

  private void release(NodeSlot slot) {
    Envelope last = slot.newest();
    bytes -= weight(slot);
    nodes.remove(last.origin().node(), slot);
    forgotten.merge(last.origin().node(), last.heartbeat(), Math::max);
    if (forgotten.size() > MAX_FORGOTTEN) {
      forgotten.remove(forgotten.keySet().iterator().next());
    }
  }

  private void reject(String warning) {
    rejected++;
    warnings.accept(warning);
  }

  /** Even a node with no state costs its names and entries. */
  private static long weight(NodeSlot slot) {
    return slot.stateBytes() + 256L + 16L * slot.newest().origin().ranks().size();
  }
}
