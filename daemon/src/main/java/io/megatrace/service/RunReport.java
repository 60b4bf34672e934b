package io.megatrace.service;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.file.DamagedFileException;
import io.megatrace.store.file.Failures;
import io.megatrace.store.file.SlotFile;
import io.megatrace.store.logdir.RunLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node's state file in one run. It keeps the ranks whose queues are gone. */
final class RunReport {
  private static final Logger LOG = LoggerFactory.getLogger(RunReport.class);

  /**
   * Readers tell live runs from old ones by the folder's time. So a node that has seen no change
   * there for this long, and up to half as long again, makes its file anew. The first to do so
   * spares the others.
   */
  private static final long RENEW_AFTER = TimeUnit.SECONDS.toNanos(20);

  private final Environment environment;
  private final Path run;
  private final String host;
  private final String node;
  private final JobSettings settings;
  private final Path path;
  private final SlotFile file;
  private final long renewAfter;
  private final List<NodeState.Rank> ranks;
  private Object folderStamp;
  private long folderChangedAt;
  private long request;
  private long answeredRequest;

  /** Takes over what an earlier daemon of this node saved. */
  RunReport(Environment environment, Path run, RankInfo first, JobSettings settings)
      throws IOException {
    this.environment = environment;
    this.run = run;
    this.settings = settings;
    host = first.host();
    node = NodeId.shortName(environment.node(), host, environment.destination(settings));
    path = RunLayout.state(run, node);
    file = new SlotFile(path);
    renewAfter = RENEW_AFTER + new SplittableRandom(node.hashCode()).nextLong(RENEW_AFTER / 2);
    ranks = new ArrayList<>(load());
  }

  Path run() {
    return run;
  }

  /** Takes the run folder's stamp. A new one may mean a deleted state, or a request for stacks. */
  void observe(Object stamp) throws IOException {
    long now = environment.clock().steadyNanos();
    if (!stamp.equals(folderStamp)) {
      if (!file.intact()) {
        file.close();
      }
      request = RunLayout.stacksRequest(run).toFile().lastModified();
      folderStamp = stamp;
      folderChangedAt = now;
    } else if (now - folderChangedAt >= renewAfter) {
      file.close();
      folderChangedAt = now;
    }
  }

  /**
   * Saves the state, and tells the listeners even if that fails.
   *
   * @param feeds every process that logs to this directory
   * @param stopping whether the daemon is about to exit
   * @return whether any process of the run is still being read
   */
  boolean save(List<QueueSupervisor> feeds, boolean stopping) throws IOException {
    List<QueueSupervisor> own = new ArrayList<>();
    for (QueueSupervisor feed : feeds) {
      for (QueueSupervisor.Member member : feed.members()) {
        ranks.removeIf(rank -> sameStream(rank, member.rank()));
        if (member.run().equals(run)) {
          ranks.add(member.rank());
          own.add(feed);
        }
      }
    }
    if (ranks.isEmpty()) {
      file.close();
      Files.deleteIfExists(path);
      return false;
    }
    passOnRequest(own);
    boolean active = own.stream().anyMatch(feed -> !feed.finished());
    ranks.sort(Comparator.comparingInt(rank -> rank.state().info().rank()));
    int window =
        own.stream()
            .mapToInt(feed -> feed.settings().windowMillis())
            .min()
            .orElse(settings.windowMillis());
    NodeState state =
        new NodeState(
            run.getFileName().toString(),
            node,
            host,
            environment.clock().unixNanos(),
            window,
            stopping || !active,
            List.copyOf(ranks));
    byte[] encoded = StateCodec.encode(state);
    tell(state, encoded, own);
    try {
      if (state.left()) {
        file.finish(encoded);
      } else {
        file.write(encoded);
      }
    } catch (NoSuchFileException deleted) {
      // The feeds notice too, and begin the run anew if they are still being read.
      return false;
    }
    return active;
  }

  /** Only the file's time counts, and only that it is another: the asker's clock may be any. */
  private void passOnRequest(List<QueueSupervisor> own) {
    if (request != 0 && request != answeredRequest) {
      answeredRequest = request;
      own.forEach(QueueSupervisor::ask);
    }
  }

  private void tell(NodeState state, byte[] encoded, List<QueueSupervisor> own) {
    long delay = own.stream().mapToLong(QueueSupervisor::takeLongestDelay).max().orElse(0);
    double fill = own.stream().mapToDouble(QueueSupervisor::ringFill).max().orElse(0);
    for (StateListener listener : environment.listeners()) {
      try {
        listener.saved(state, encoded, settings, delay, fill);
      } catch (RuntimeException failure) {
        LOG.warn("Cannot publish the state of {}", run, failure);
      }
    }
  }

  private List<NodeState.Rank> load() throws IOException {
    byte[] bytes;
    try {
      bytes = SlotFile.read(path, StateCodec.MAX_UNPACKED_BYTES);
    } catch (NoSuchFileException first) {
      return List.of();
    } catch (DamagedFileException damaged) {
      return discard(damaged);
    }
    try {
      return StateCodec.decode(bytes).ranks();
    } catch (IOException damaged) {
      return discard(damaged);
    }
  }

  private List<NodeState.Rank> discard(IOException damage) {
    LOG.error(
        "{} is replaced, without the ranks that had ended: {}", path, Failures.describe(damage));
    return List.of();
  }

  private static boolean sameStream(NodeState.Rank one, NodeState.Rank other) {
    RankInfo a = one.state().info();
    RankInfo b = other.state().info();
    return a.process() == b.process() && a.seat() == b.seat();
  }
}
