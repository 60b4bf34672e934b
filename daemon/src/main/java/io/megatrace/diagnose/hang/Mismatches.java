package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.MatchedSequence;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.diagnose.job.Timeouts;
import io.megatrace.state.Divergence;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToIntFunction;

/** Finds the calls on which ranks disagree, whether or not the job went on. */
public final class Mismatches {
  /** Ranks that agree with none of this many camps are lumped into the last. */
  private static final int MAX_CAMPS = 8;

  private static final int MAX_PER_SEQUENCE = 3;
  private static final int MAX_REPORTED = 8;

  private record Pair(Participant a, Participant b, Divergence where) {}

  private Mismatches() {}

  /** The first mismatch of each fault, the earliest first. */
  static List<Mismatch> find(Job job) {
    List<Mismatch> found = new ArrayList<>();
    for (MatchedSequence sequence : job.sequences()) {
      List<Participant> participants = new ArrayList<>(sequence.participants().size());
      for (Participant participant : sequence.participants()) {
        if (participant.comparable() && participant.state() != null) {
          participants.add(participant);
        }
      }
      search(sequence, participants, job.timeouts(), found);
    }
    found.sort(Comparator.comparingLong(Mismatch::time));
    return firstOfEach(byPeers(found));
  }

  /**
   * A message has two ends and no majority, but a rank that disagrees with many peers stands out.
   */
  private static List<Mismatch> byPeers(List<Mismatch> found) {
    Map<JobRank, Set<JobRank>> peers = new HashMap<>();
    for (Mismatch mismatch : found) {
      for (JobRank end :
          mismatch.sequence().collective() ? List.<JobRank>of() : mismatch.members()) {
        peers.computeIfAbsent(end, key -> new HashSet<>()).addAll(mismatch.members());
      }
    }
    return found.stream()
        .map(each -> each.sequence().collective() ? each : decide(each, peers))
        .toList();
  }

  private static Mismatch decide(Mismatch message, Map<JobRank, Set<JobRank>> peers) {
    ToIntFunction<List<Participant>> others = camp -> peers.get(camp.get(0).member()).size() - 1;
    List<List<Participant>> camps =
        message.camps().stream().sorted(Comparator.comparingInt(others)).toList();
    int most = others.applyAsInt(camps.get(1));
    return most > others.applyAsInt(camps.get(0))
        ? new Mismatch(message.sequence(), message.where(), camps, most)
        : message;
  }

  private static void search(
      MatchedSequence sequence,
      List<Participant> participants,
      Timeouts timeouts,
      List<Mismatch> found) {
    participants.sort(Comparator.comparingLong(participant -> participant.state().calls()));
    for (int round = 0; round < MAX_PER_SEQUENCE; round++) {
      Pair pair = earliest(participants);
      if (pair == null) {
        return;
      }
      Mismatch mismatch = new Mismatch(sequence, pair.where(), camps(pair, participants), 0);
      if (!mismatch.majority() && (round > 0 || voteIsOpen(mismatch, timeouts))) {
        return;
      }
      found.add(mismatch);
      participants.removeAll(new HashSet<>(mismatch.culprits()));
    }
  }

  /** Neighbours in count overlap most; the rank that lost least covers the others' gaps. */
  private static Pair earliest(List<Participant> participants) {
    Participant soundest = null;
    for (Participant participant : participants) {
      soundest =
          soundest == null || participant.state().missing() <= soundest.state().missing()
              ? participant
              : soundest;
    }
    Pair earliest = null;
    for (int i = 0; i < participants.size(); i++) {
      Participant participant = participants.get(i);
      Participant previous = i == 0 ? null : participants.get(i - 1);
      earliest = earlier(earliest, previous, participant);
      if (participant != soundest
          && (participant.state().missing() > 0
              || previous != null && previous.state().missing() > 0)) {
        earliest = earlier(earliest, soundest, participant);
      }
    }
    return earliest;
  }

  private static Pair earlier(Pair best, Participant a, Participant b) {
    Divergence where = a == null ? null : Divergence.first(a.state(), b.state()).orElse(null);
    boolean better =
        where != null
            && (best == null
                || where.to() < best.where().to()
                || where.to() == best.where().to() && where.from() > best.where().from());
    return better ? new Pair(a, b, where) : best;
  }

  /** Sorts the ranks by whom they differ from there. One that differs from nobody cannot tell. */
  private static List<List<Participant>> camps(Pair pair, List<Participant> participants) {
    List<List<Participant>> camps = new ArrayList<>();
    camps.add(new ArrayList<>(List.of(pair.a())));
    camps.add(new ArrayList<>(List.of(pair.b())));
    for (Participant participant : participants) {
      if (participant == pair.a() || participant == pair.b()) {
        continue;
      }
      List<List<Participant>> agreed =
          camps.stream().filter(camp -> !differ(participant, camp.get(0), pair.where())).toList();
      if (agreed.size() == 1) {
        agreed.get(0).add(participant);
      } else if (agreed.isEmpty() && camps.size() < MAX_CAMPS) {
        camps.add(new ArrayList<>(List.of(participant)));
      } else if (agreed.isEmpty()) {
        camps.get(MAX_CAMPS - 1).add(participant);
      }
    }
    boolean lumped = camps.size() == MAX_CAMPS;
    camps
        .subList(0, camps.size() - (lumped ? 1 : 0))
        .sort(
            Comparator.comparingInt((List<Participant> camp) -> -camp.size())
                .thenComparingInt(camp -> camp.get(0).member().rank()));
    return camps;
  }

  private static boolean differ(Participant a, Participant b, Divergence where) {
    if (where.exact()) {
      Optional<Boolean> known =
          a.state()
              .arguments(where.from())
              .flatMap(
                  own ->
                      b.state().arguments(where.from()).map(other -> own.compare(other) != null));
      if (known.isPresent()) {
        return known.get();
      }
    }
    return Divergence.first(a.state(), b.state()).filter(where::overlaps).isPresent();
  }

  /** Whether ranks that have yet to make the call may still break the tie. */
  private static boolean voteIsOpen(Mismatch mismatch, Timeouts timeouts) {
    return mismatch.sequence().participants().stream()
        .anyMatch(
            participant ->
                participant.made() < mismatch.where().to()
                    && participant.member().presence() == JobRank.Presence.ALIVE
                    && participant.member().still() < timeouts.stall());
  }

  /** A rank that is out of step shows on each of its sequences, and that is still one fault. */
  private static List<Mismatch> firstOfEach(List<Mismatch> found) {
    List<Mismatch> kept = new ArrayList<>();
    Set<JobRank> named = new HashSet<>();
    for (Mismatch mismatch : found) {
      List<JobRank> members = mismatch.members();
      boolean known =
          mismatch.majority()
              ? named.containsAll(members)
              : members.stream().anyMatch(named::contains);
      if (!known && kept.size() < MAX_REPORTED) {
        kept.add(mismatch);
        named.addAll(members);
      }
    }
    return kept;
  }
}
