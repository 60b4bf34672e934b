package io.megatrace.service;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.file.AtomicFiles;
import io.megatrace.store.file.Failures;
import io.megatrace.store.logdir.RunLayout;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This node's state file in one run. It keeps the ranks whose queues are gone. */
final class RunReport {
  private static final Logger LOG = LoggerFactory.getLogger(RunReport.class);

  private final Environment environment;
  private final Path run;
  private final String host;
  private final String node;
  private final JobSettings settings;
  private final Path file;
  private final List<NodeState.Rank> ranks;
  private long answeredRequest;

  /** Takes over what an earlier daemon of this node saved. */
  RunReport(Environment environment, Path run, RankInfo first, JobSettings settings)
      throws IOException {
    this.environment = environment;
    this.run = run;
    this.settings = settings;
    host = first.host();
    node = NodeId.shortName(environment.node(), host, settings.logPath());
    file = RunLayout.state(run, node);
    ranks = new ArrayList<>(load());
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
      Files.deleteIfExists(file);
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
      AtomicFiles.replace(file, encoded);
    } catch (NoSuchFileException deleted) {
      // The feeds notice too, and begin the run anew if they are still being read.
      return false;
    }
    return active;
  }

  /** Only the file's time counts, and only that it is another: the asker's clock may be any. */
  private void passOnRequest(List<QueueSupervisor> own) {
    long request = RunLayout.stacksRequest(run).toFile().lastModified();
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
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(StateCodec.MAX_UNPACKED_BYTES);
    } catch (NoSuchFileException first) {
      return List.of();
    }
    try {
      return StateCodec.decode(bytes).ranks();
    } catch (IOException damaged) {
      LOG.error(
          "{} is replaced, without the ranks that had ended: {}", file, Failures.describe(damaged));
      return List.of();
    }
  }

  private static boolean sameStream(NodeState.Rank one, NodeState.Rank other) {
    RankInfo a = one.state().info();
    RankInfo b = other.state().info();
    return a.process() == b.process() && a.seat() == b.seat();
  }
}
