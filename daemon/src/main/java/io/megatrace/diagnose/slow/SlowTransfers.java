package io.megatrace.diagnose.slow;

import io.megatrace.diagnose.job.Criteria;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Numbers;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.state.timing.KernelColumns;
import io.megatrace.state.timing.Samples;
import io.megatrace.state.timing.SequenceTiming;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Set;

/**
 * Finds slow links by kernel times. The member that comes last waits for no one, so its kernel
 * times the transfer. A slow link slows every member alike; it shows only against the same transfer
 * on other sequences, as the one node that is in the slow ones and in none of the fast.
 */
final class SlowTransfers {

  private record Shape(long shape, int members, int nodes) {}

  private record Timed(MatchedSequence matched, Shape shape, long nanos, long from, long to) {}

  /** A node's links out can be slow while those in are not. */
  private record End(String node, boolean sends) {}

  private SlowTransfers() {}

  static boolean crossesNodes(Job job, MatchedSequence matched) {
    return matched.timed().stream()
        .anyMatch(
            participant ->
                !job.placement()
                    .node(participant.member())
                    .equals(job.placement().node(matched.timed().get(0).member())));
  }

  /** About how long the sequence's transfers have taken since this time, not counting waits. */
  static long nanos(Participant participant, long since) {
    Samples samples = participant.timing().kernels();
    int first = Numbers.first(samples.size(), row -> participant.times().kernelStart(row) >= since);
    int last = samples.size() - 1;
    // Older samples are every second or fourth, and so may all be of one size.
    LongSummaryStatistics newest = new LongSummaryStatistics();
    for (int row = last;
        row >= first && samples.number(last) - samples.number(row) == last - row;
        row--) {
      long nanos = transfer(participant.sequence(), samples.number(row));
      if (nanos > 0) {
        newest.accept(nanos);
      }
    }
    return first > last
        ? 0
        : (long) (newest.getAverage() * (samples.number(last) - samples.number(first) + 1));
  }

  /** The shortest of the members' kernels, or 0 if one of them is not known. */
  private static long transfer(MatchedSequence matched, long sequence) {
    long shortest = Long.MAX_VALUE;
    for (Participant participant : matched.timed()) {
      int row = participant.timing().kernels().find(sequence);
      shortest = Math.min(shortest, row < 0 ? 0 : participant.times().kernelNanos(row));
    }
    return shortest;
  }

  static List<SlowLink> find(Job job, List<Caveat> caveats) {
    Map<Shape, List<Timed>> alike = new LinkedHashMap<>();
    for (MatchedSequence matched : job.timedSequences()) {
      if (matched.timed().get(0).timing().kernels().size() >= Criteria.FEWEST_TRANSFERS
          && crossesNodes(job, matched)) {
        time(job, matched)
            .forEach(
                timed ->
                    alike.computeIfAbsent(timed.shape(), shape -> new ArrayList<>()).add(timed));
      }
    }
    Map<Timed, Long> slow = new LinkedHashMap<>();
    Set<End> cleared = new HashSet<>();
    for (List<Timed> same : alike.values()) {
      long usual =
          Numbers.quantile(same.stream().mapToLong(Timed::nanos).toArray(), same.size(), 0.2);
      for (Timed timed : same) {
        if (timed.nanos() >= Criteria.SLOWER_LINK * usual) {
          slow.put(timed, usual);
        }
      }
      if (same.stream().anyMatch(slow::containsKey)) {
        same.stream()
            .filter(timed -> 4 * timed.nanos() <= 5 * usual)
            .forEach(timed -> cleared.addAll(ends(job, timed.matched())));
      }
    }
    return blame(job, slow, cleared, caveats);
  }

  private static List<Timed> time(Job job, MatchedSequence matched) {
    Participant participant = matched.timed().get(0);
    Samples samples = participant.timing().kernels();
    int nodes =
        (int)
            matched.timed().stream()
                .map(each -> job.placement().node(each.member()))
                .distinct()
                .count();
    Map<Long, List<Integer>> rows = new LinkedHashMap<>();
    Map<Integer, Long> transfers = new LinkedHashMap<>();
    for (int row = Math.max(0, samples.size() - Criteria.NEWEST_TRANSFERS);
        row < samples.size();
        row++) {
      long shape = samples.get(row, KernelColumns.SHAPE);
      long nanos =
          KernelColumns.bytes(shape) < Criteria.LEAST_BYTES
              ? 0
              : transfer(matched, samples.number(row));
      if (nanos > 0
          && participant.times().kernelStart(row) > participant.member().startUpEnd()
          && !KernelColumns.kind(shape).rooted()) {
        rows.computeIfAbsent(
                matched.collective() ? shape : -KernelColumns.bytes(shape),
                unused -> new ArrayList<>())
            .add(row);
        transfers.put(row, nanos);
      }
    }
    List<Timed> timed = new ArrayList<>();
    rows.forEach(
        (shape, same) -> {
          // Both ends of a message may be in a group that waits for a third rank.
          long nanos =
              Numbers.quantile(
                  same.stream().mapToLong(transfers::get).toArray(),
                  same.size(),
                  matched.collective() ? 0.25 : 0);
          if (same.size() >= Criteria.FEWEST_TRANSFERS) {
            timed.add(
                new Timed(
                    matched,
                    new Shape(shape, matched.timed().size(), nodes),
                    nanos,
                    participant.times().kernelStart(same.get(0)),
                    participant.times().kernelEnd(same.get(same.size() - 1))));
          }
        });
    return timed;
  }

  private static Set<End> ends(Job job, MatchedSequence matched) {
    Set<End> ends = new HashSet<>();
    for (Participant participant : matched.timed()) {
      SequenceTiming.Way way = participant.timing().key().way();
      ends.add(
          new End(job.placement().node(participant.member()), way != SequenceTiming.Way.RECEIVE));
      ends.add(new End(job.placement().node(participant.member()), way == SequenceTiming.Way.SEND));
    }
    return ends;
  }

  /** A node is to blame if it alone can explain some slow sequence, or alone explains them all. */
  private static List<SlowLink> blame(
      Job job, Map<Timed, Long> slow, Set<End> cleared, List<Caveat> caveats) {
    Map<String, List<Timed>> explains = new LinkedHashMap<>();
    Set<String> guilty = new HashSet<>();
    for (Timed timed : slow.keySet()) {
      List<String> suspects =
          ends(job, timed.matched()).stream()
              .filter(end -> !cleared.contains(end))
              .map(End::node)
              .distinct()
              .sorted()
              .toList();
      suspects.forEach(
          node -> explains.computeIfAbsent(node, unused -> new ArrayList<>()).add(timed));
      if (suspects.size() == 1) {
        guilty.addAll(suspects);
      }
    }
    List<String> inAll =
        explains.keySet().stream()
            .filter(node -> explains.get(node).size() == slow.size())
            .toList();
    List<String> nodes =
        inAll.size() == 1 ? inAll : explains.keySet().stream().filter(guilty::contains).toList();
    if (nodes.isEmpty()) {
      slow.keySet().stream()
          .filter(timed -> lost(timed.matched().timed().get(0), timed, slow) >= Criteria.LEAST_COST)
          .findFirst()
          .ifPresent(
              timed -> caveats.add(Caveat.on(Caveat.About.LINK_NOT_PLACED, timed.matched())));
    }
    return nodes.stream().map(node -> link(job, node, explains.get(node), slow)).toList();
  }

  private static SlowLink link(Job job, String node, List<Timed> own, Map<Timed, Long> usual) {
    Timed worst =
        own.stream()
            .max(Comparator.comparingLong(timed -> timed.nanos() - usual.get(timed)))
            .orElseThrow();
    Participant participant =
        worst.matched().timed().stream()
            .filter(each -> job.placement().node(each.member()).equals(node))
            .findFirst()
            .orElseThrow();
    return new SlowLink(
        job.placement().on(node),
        participant,
        began(participant, worst, usual.get(worst)),
        worst.to(),
        lost(participant, worst, usual),
        SlowLink.Compared.NANOS_A_TRANSFER,
        worst.nanos(),
        usual.get(worst));
  }

  private static long lost(Participant participant, Timed slow, Map<Timed, Long> usual) {
    long since = began(participant, slow, usual.get(slow));
    return (long) (nanos(participant, since) * (1 - (double) usual.get(slow) / slow.nanos()));
  }

  /** The first slow transfer since the last one of its shape that was not. */
  private static long began(Participant participant, Timed slow, long usual) {
    Samples samples = participant.timing().kernels();
    long from = slow.to();
    for (int row = samples.size() - 1; row >= 0; row--) {
      long shape = samples.get(row, KernelColumns.SHAPE);
      long nanos =
          shape == slow.shape().shape() || -KernelColumns.bytes(shape) == slow.shape().shape()
              ? transfer(participant.sequence(), samples.number(row))
              : 0;
      if (nanos > 0
          && 4 * nanos <= 5 * usual
          && participant.times().kernelStart(row) < slow.from()) {
        break;
      }
      from = nanos > 0 ? participant.times().kernelStart(row) : from;
    }
    return from;
  }
}
