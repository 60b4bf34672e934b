package io.megatrace.diagnose.explain;

import io.megatrace.diagnose.hang.Awaited;
import io.megatrace.diagnose.hang.WaitPoint;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.diagnose.job.Participant;
import io.megatrace.event.CommBegin;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.state.Arguments;
import io.megatrace.state.CallSequence;
import io.megatrace.state.OpenCalls;
import io.megatrace.text.Text;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The phrases that findings and notes are made of. */
public final class Words {
  /** A sentence names this many ranks or runs of them; the finding's lists have them all. */
  private static final int RANGES = 8;

  private static final int HOSTS = 4;

  private Words() {}

  /** Their ranks, ascending, each once. */
  public static List<Integer> numbers(Collection<JobRank> members) {
    return members.stream().map(member -> member.rank()).sorted().distinct().toList();
  }

  /** Who and where they are, by rank. */
  public static List<RankInfo> places(Collection<JobRank> members) {
    return members.stream()
        .map(member -> member.state().info())
        .sorted((a, b) -> Integer.compare(a.rank(), b.rank()))
        .toList();
  }

  /** For example {@code rank 2} or {@code ranks 0-3, 7}. */
  public static String ranks(Collection<Integer> ranks) {
    return Text.ranks(ranks, RANGES);
  }

  /** The ranks and the form of a verb that fits their number. */
  public static String ranks(Collection<Integer> ranks, String one, String several) {
    return ranks(ranks) + " " + (ranks.size() == 1 ? one : several);
  }

  /** For example {@code ranks 2, 3 on node2, node3}. */
  public static String ranksAndHosts(List<RankInfo> places) {
    return ranks(places.stream().map(RankInfo::rank).distinct().toList()) + hosts(places);
  }

  /** Where the ranks run, as words to follow them; empty if that is not known. */
  static String hosts(List<RankInfo> places) {
    List<String> hosts =
        places.stream()
            .map(RankInfo::host)
            .filter(host -> !host.isEmpty())
            .distinct()
            .sorted()
            .toList();
    if (hosts.isEmpty()) {
      return "";
    }
    return " on "
        + (hosts.size() > HOSTS ? Text.count(hosts.size(), "host") : String.join(", ", hosts));
  }

  /** The text with a capital and a full stop. */
  public static String sentence(String text) {
    return text.substring(0, 1).toUpperCase(Locale.ROOT) + text.substring(1) + ".";
  }

  static String comm(long id) {
    return "communicator " + Text.hash(id);
  }

  /** What ranks wait in at a point; empty if that is no call. */
  static String call(WaitPoint point) {
    if (point.awaited() instanceof Awaited.Indexed call) {
      return call(call.participant(), call.index());
    }
    if (point.awaited() instanceof Awaited.Meeting meeting) {
      return meeting.function();
    }
    if (point.awaited() instanceof Awaited.Creating creating) {
      return creation(creating.begin());
    }
    return point.awaited() instanceof Awaited.Connecting group ? unaddressed(group.calls()) : "";
  }

  /** A participant's call, numbered as in the rank log, or as a message from 1. */
  static String call(Participant participant, long index) {
    Optional<Arguments> arguments = participant.arguments(index);
    for (int i = 0;
        arguments.isEmpty()
            && participant.sequence().collective()
            && i < participant.sequence().participants().size();
        i++) {
      arguments = participant.sequence().participants().get(i).arguments(index);
    }
    String details = arguments.map(call -> " (" + call.describe() + ")").orElse("");
    String replay = CallSequence.replays(participant.key()) ? " of a graph" : "";
    if (participant.sequence().collective()) {
      return arguments.map(call -> call.kind().label()).orElse("collective")
          + " #"
          + opCount(participant, index)
          + replay
          + details;
    }
    return (CallSequence.sends(participant.key()) ? "Send of " : "Recv of ")
        + message(participant, index)
        + replay
        + details;
  }

  static long opCount(Participant participant, long index) {
    return index + (participant.state() == null ? 0 : participant.state().skipped());
  }

  /** For example {@code message 1 from rank 0 to rank 1}. */
  static String message(Participant participant, long index) {
    String own = "rank " + participant.member().rank();
    String peer =
        participant.sequence().participants().stream()
            .filter(other -> other != participant)
            .map(other -> "rank " + other.member().rank())
            .findFirst()
            .orElse("the communicator's rank " + CallSequence.peer(participant.key()));
    boolean sends = CallSequence.sends(participant.key());
    return "message "
        + (opCount(participant, index) + 1)
        + " from "
        + (sends ? own : peer)
        + " to "
        + (sends ? peer : own);
  }

  static String call(Operation op) {
    String number =
        op.is(Operation.REPLAY) ? " #" + op.sequence() + " of a graph" : " #" + op.opCount();
    String name = op.kind().label() + (op.kind().pointToPoint() ? "" : number);
    return name + " (" + Arguments.of(op).describe() + ")";
  }

  static String creation(CommBegin begin) {
    return begin.how() == CommBegin.How.SPLIT
        ? "split " + begin.ordinal() + " of " + comm(begin.parent())
        : "the creation of "
            + comm(begin.comm())
            + (begin.size() > 0 ? " (" + Text.count(begin.size(), "rank") + ")" : "");
  }

  static String unaddressed(OpenCalls.Unaddressed calls) {
    String sends = calls.sends() == 0 ? "" : Text.count(calls.sends(), "Send");
    String receives = calls.receives() == 0 ? "" : Text.count(calls.receives(), "Recv");
    return "group of "
        + sends
        + (sends.isEmpty() || receives.isEmpty() ? "" : " and ")
        + receives
        + " that is still connecting";
  }

  /** A wait point's call, with its communicator unless that is part of it. */
  static String at(WaitPoint point) {
    return call(point)
        + (point.type() == WaitPoint.Type.CREATION ? "" : " on " + Text.hash(point.comm()));
  }
}
