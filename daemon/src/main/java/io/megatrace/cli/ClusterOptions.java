package io.megatrace.cli;

import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.metrics.DaemonMetrics;
import io.megatrace.metrics.ListenAddress;
import io.megatrace.record.EventBatch;
import io.megatrace.service.StateListener;
import io.megatrace.state.NodeState;
import io.megatrace.watch.kafka.StatePublisher;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The daemon's options for Kafka and Prometheus. Neither client is loaded unless asked for. */
final class ClusterOptions {
  @Option(
      names = "--kafka",
      paramLabel = "SERVERS",
      description = "Also publish each state to these brokers. Default: $$MEGATRACE_KAFKA.")
  private String servers;

  @Mixin private KafkaOptions kafka;

  @Option(
      names = "--metrics",
      paramLabel = "[HOST:]PORT",
      description =
          "Serve /metrics and /-/healthy, on loopback unless HOST is given."
              + " Default: $$MEGATRACE_METRICS.")
  private String metrics;

  private interface Opener<T> {
    T open(String value) throws IOException;
  }

  /** Whether the command line asks for either. */
  boolean given() {
    return servers != null || metrics != null;
  }

  /** Starts what was asked for. The caller closes the listeners. */
  List<StateListener> open() throws IOException {
    if (KafkaOptions.orVariable(servers, "MEGATRACE_KAFKA") == null) {
      kafka.requireUnused();
    }
    // A constructor reference would link the publisher, and so load Kafka, even if it is not used.
    Optional<StatePublisher> publisher =
        open(servers, "MEGATRACE_KAFKA", kafka::settings)
            .map(settings -> new StatePublisher(settings));
    Optional<DaemonMetrics> meter =
        open(
            metrics,
            "MEGATRACE_METRICS",
            value -> new DaemonMetrics(ListenAddress.parse(value), publisher, System::nanoTime));
    List<StateListener> listeners = new ArrayList<>();
    publisher.ifPresent(opened -> listeners.add(new Publishing(opened)));
    meter.ifPresent(opened -> listeners.add(new Measuring(opened)));
    return listeners;
  }

  /**
   * A bad option stops the daemon. A bad variable does not: it comes from a job that started the
   * daemon unattended, and that job must still get its logs.
   */
  private static <T> Optional<T> open(String option, String variable, Opener<T> opener)
      throws IOException {
    String value = KafkaOptions.orVariable(option, variable);
    try {
      return value == null ? Optional.empty() : Optional.of(opener.open(value));
    } catch (IOException | IllegalArgumentException e) {
      if (option != null) {
        throw e;
      }
      LoggerFactory.getLogger(ClusterOptions.class)
          .error("{} is ignored: {}", variable, e.getMessage());
      return Optional.empty();
    }
  }

  private record Publishing(StatePublisher publisher) implements StateListener {
    @Override
    public void saved(
        NodeState state, byte[] encoded, JobSettings settings, long delay, double ringFill) {
      publisher.publish(state, encoded, settings);
    }

    @Override
    public void close() {
      publisher.close();
    }
  }

  private record Measuring(DaemonMetrics metrics) implements StateListener {
    @Override
    public void saved(
        NodeState state, byte[] encoded, JobSettings settings, long delay, double ringFill) {
      metrics.saved(state, settings.logPath(), delay, ringFill);
    }

    @Override
    public void events(RankInfo rank, EventBatch batch) {
      metrics.events(rank, batch);
    }

    @Override
    public void close() {
      metrics.close();
    }
  }
}
