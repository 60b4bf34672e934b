package io.megatrace.service;

import io.megatrace.event.JobSettings;
import io.megatrace.event.Loss;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.state.RankState;
import io.megatrace.text.Text;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.Marker;

/** What the daemon says about one process, at that job's level, without repeating itself. */
final class ProcessMessages {
  private static final Logger LOG = LoggerFactory.getLogger(ProcessMessages.class);
  private static final long BETWEEN_LOSSES = TimeUnit.MINUTES.toNanos(1);
  private static final int REMEMBERED = 64;

  private final JobSettings settings;
  private final DaemonClock clock;
  private final Set<String> said = new HashSet<>();
  private Loss.Cause lastCause;
  private long toldLost;
  private long toldLostAt;

  ProcessMessages(JobSettings settings, DaemonClock clock) {
    this.settings = settings;
    this.clock = clock;
  }

  void errorOnce(int rank, String text) {
    if (said.size() < REMEMBERED && said.add(text)) {
      LOG.error(about(rank), "{}", text);
    }
  }

  void began(RankInfo rank, Path run) {
    LOG.info(about(rank.rank()), "Process {} is rank {} of {}", rank.pid(), rank.rank(), run);
  }

  void flushed(int rank, long records) {
    LOG.debug(about(rank), "Flushed {} records", records);
  }

  /** The first loss is told at once, and later ones as a total each minute. */
  void lost(RankState rank, Loss.Cause cause) {
    lastCause = cause;
    if (toldLost == 0 || clock.steadyNanos() - toldLostAt >= BETWEEN_LOSSES) {
      totalLost(rank);
    }
  }

  void totalLost(RankState rank) {
    if (rank.lostRecords() > toldLost) {
      LOG.error(
          about(rank.info().rank()),
          "Lost {} so far, {} among them; {}",
          Text.count(rank.lostRecords(), "record"),
          Text.count(rank.lostOperations(), "operation"),
          lastCause == Loss.Cause.TOO_MANY_COMMUNICATORS
              ? "the process has too many communicators at once"
              : "a larger MEGATRACE_RING_SIZE holds more while the daemon or its disk is behind");
      toldLost = rank.lostRecords();
      toldLostAt = clock.steadyNanos();
    }
  }

  void ended(RankState rank, RankEnd end) {
    String operations = Text.count(rank.operations(), "operation");
    if (end.how() == RankEnd.How.EXITED) {
      LOG.info(
          about(rank.info().rank()),
          "Process {} exited with status {} after {}",
          rank.info().pid(),
          end.status(),
          operations);
    } else {
      LOG.warn(
          about(rank.info().rank()),
          "Process {} died without exiting after {}",
          rank.info().pid(),
          operations);
    }
  }

  private Marker about(int rank) {
    return Console.about(settings, rank);
  }
}
