package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.Samples;
import io.megatrace.state.timing.Timing;
import io.megatrace.state.timing.WireLog;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** Finds slow links by the proxy's own steps, which time each sender apart from its peers. */
final class WireSpeeds {

  /** What a rank sent from one of its samples on. */
  private record Sent(JobRank member, long from, long to, long bytes, long micros) {
    static Sent since(JobRank member, int row) {
      Samples samples = member.timing().wire().samples();
      int last = samples.size() - 1;
      return new Sent(
          member,
          samples.get(row, WireLog.TIME) * Timing.MICRO - member.offset(),
          samples.get(last, WireLog.TIME) * Timing.MICRO - member.offset(),
          samples.get(last, WireLog.BYTES) - samples.get(row, WireLog.BYTES),
          samples.get(last, WireLog.MICROS) - samples.get(row, WireLog.MICROS));
    }

    long bytesASecond() {
      return (long) (1e6 * bytes / Math.max(1, micros));
    }
  }

  private WireSpeeds() {}

  /** Whether the proxy's steps were recorded on two nodes or more. */
  static boolean known(Job job) {
    return job.members().stream()
            .filter(WireSpeeds::sends)
            .map(job.placement()::node)
            .distinct()
            .limit(2)
            .count()
        == 2;
  }

  private static boolean sends(JobRank member) {
    Samples samples = member.timing().wire().samples();
    return samples.size() > 0 && samples.number(samples.size() - 1) >= Criteria.FEWEST_PROXY_STEPS;
  }

  /**
   * Nodes are compared over the later half of their steps. One slow sender slows its node's ring.
   */
  static List<SlowLink> find(Job job) {
    Map<String, Sent> slowest = new LinkedHashMap<>();
    for (JobRank member : job.members()) {
      if (sends(member)) {
        Samples samples = member.timing().wire().samples();
        long half = samples.number(samples.size() - 1) / 2;
        int row =
            Math.max(0, Numbers.first(samples.size(), each -> samples.number(each) > half) - 1);
        slowest.merge(
            job.placement().node(member),
            Sent.since(member, row),
            (one, other) -> one.bytesASecond() <= other.bytesASecond() ? one : other);
      }
    }
    long usual = -Numbers.median(slowest.values(), sent -> -sent.bytesASecond());
    List<SlowLink> found = new ArrayList<>();
    slowest.forEach(
        (node, sent) -> {
          if (sent.bytesASecond() * Criteria.SLOWER_LINK <= usual && slowThroughout(sent, usual)) {
            found.add(link(job, sent, usual));
          }
        });
    return found;
  }

  /** A proxy that loses its core for a moment spoils the mean too, but not most of the steps. */
  private static boolean slowThroughout(Sent recent, long usual) {
    Samples samples = recent.member().timing().wire().samples();
    int stretches = 0;
    int slow = 0;
    for (int row = samples.size() - 1;
        row > 0 && Sent.since(recent.member(), row).from() > recent.from();
        row--) {
      stretches++;
      slow += slow(samples, row, usual) ? 1 : 0;
    }
    return 4 * slow >= 3 * stretches;
  }

  private static SlowLink link(Job job, Sent recent, long usual) {
    JobRank member = recent.member();
    Samples samples = member.timing().wire().samples();
    int row = samples.size() - 1;
    while (row > 0
        && (Sent.since(member, row).from() > recent.from() || slow(samples, row, usual))) {
      row--;
    }
    Sent sent = Sent.since(member, row);
    double factor = (double) usual / Math.max(1, sent.bytesASecond());
    List<Participant> crossing =
        member.timed().stream()
            .filter(each -> SlowTransfers.crossesNodes(job, each.sequence()))
            .toList();
    ToLongFunction<Participant> nanos = each -> SlowTransfers.nanos(each, sent.from());
    return new SlowLink(
        job.placement().on(job.placement().node(member)),
        crossing.stream().max(Comparator.comparingLong(nanos)).orElse(null),
        sent.from(),
        sent.to(),
        (long) (crossing.stream().mapToLong(nanos).sum() * (1 - 1 / factor)),
        SlowLink.Compared.BYTES_A_SECOND,
        sent.bytesASecond(),
        usual);
  }

  /** Whether the steps between this sample and the one before were slow. */
  private static boolean slow(Samples samples, int row, long usual) {
    double bytes = samples.get(row, WireLog.BYTES) - samples.get(row - 1, WireLog.BYTES);
    long micros = samples.get(row, WireLog.MICROS) - samples.get(row - 1, WireLog.MICROS);
    return 1e6 * bytes / Math.max(1, micros) * Criteria.SLOWER_LINK <= usual;
  }
}
