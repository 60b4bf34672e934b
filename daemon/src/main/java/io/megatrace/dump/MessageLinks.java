package io.megatrace.dump;

import io.megatrace.dump.GroupMember.Way;
import io.megatrace.event.OpKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/**
 * Pairs a group's sends with its receives. PyTorch does not count messages by peer, so they can
 * only be counted off if both dumps go back to the start. Otherwise the two sides are taken to have
 * finished as many, or as nearly as many as makes the finished messages' sizes agree.
 */
final class MessageLinks {
  /** A small send finishes before it is received, and NCCL's buffers hold about this many. */
  private static final int MOST_IN_FLIGHT = 16;

  private record Link(int sender, int receiver) {}

  /** One end of a link. */
  private static final class End {
    final List<DumpedCall> calls = new ArrayList<>();
    int finished;
    boolean batched;
  }

  private static final End UNUSED = new End();

  private final ProcessGroup group;
  private final Map<Link, End> sends = new HashMap<>();
  private final Map<Link, End> receives = new HashMap<>();

  private MessageLinks(ProcessGroup group) {
    this.group = group;
  }

  /** Numbers the members' messages, and finds the pairs that have a communicator of their own. */
  static void pair(ProcessGroup group) {
    MessageLinks links = new MessageLinks(group);
    group.members.values().forEach(links::collect);
    links.sends.keySet().forEach(links::align);
    links.receives.keySet().stream().filter(l -> !links.sends.containsKey(l)).forEach(links::align);
  }

  private void collect(GroupMember member) {
    for (DumpedLaunch launch : member.launches) {
      for (DumpedCall call : launch.collective() ? List.<DumpedCall>of() : launch.calls()) {
        End end =
            call.kind() == OpKind.SEND
                ? sends.computeIfAbsent(new Link(member.index, call.peer()), link -> new End())
                : receives.computeIfAbsent(new Link(call.peer(), member.index), link -> new End());
        end.calls.add(call);
        end.batched |= launch.batched();
        end.finished = member.rank.done(launch) ? end.calls.size() : end.finished;
      }
    }
  }

  private void align(Link link) {
    GroupMember sender = group.members.get(link.sender());
    GroupMember receiver = group.members.get(link.receiver());
    End sent = sends.getOrDefault(link, UNUSED);
    End received = receives.getOrDefault(link, UNUSED);
    OptionalInt lead =
        fromStart(sender) && fromStart(receiver) ? OptionalInt.of(0) : lead(sent, received);
    if (lead.isEmpty() || Math.max(link.sender(), link.receiver()) >= group.size) {
      return;
    }
    boolean lone = link.sender() != link.receiver() && !batched(link);
    long firstSend = Math.max(0, lead.getAsInt());
    long firstReceive = Math.max(0, -lead.getAsInt());
    if (sender != null) {
      sender.link(
          new Way(OpKind.SEND, link.receiver()), lone, firstSend, firstReceive + received.finished);
    }
    if (receiver != null) {
      receiver.link(
          new Way(OpKind.RECV, link.sender()), lone, firstReceive, firstSend + sent.finished);
    }
  }

  /** A rank with no dump contradicts nothing. */
  private static boolean fromStart(GroupMember member) {
    return member == null || member.rank.dump.fromStart();
  }

  /** PyTorch runs a batch on the group's communicator, and a lone message on one of two ranks. */
  private boolean batched(Link link) {
    Link back = new Link(link.receiver(), link.sender());
    return List.of(link, back).stream()
        .anyMatch(
            way ->
                sends.getOrDefault(way, UNUSED).batched
                    || receives.getOrDefault(way, UNUSED).batched);
  }

  /** How many more messages the receiver's dump has before the sender's first. */
  private static OptionalInt lead(End sent, End received) {
    return IntStream.rangeClosed(0, 2 * MOST_IN_FLIGHT)
        .map(step -> step % 2 == 0 ? -step / 2 : (step + 1) / 2)
        .map(inFlight -> received.finished - sent.finished + inFlight)
        .filter(lead -> agree(sent, received, lead))
        .findFirst();
  }

  private static boolean agree(End sent, End received, int lead) {
    return IntStream.range(Math.max(0, -lead), Math.min(sent.finished, received.finished - lead))
        .allMatch(i -> sent.calls.get(i).bytes() == received.calls.get(i + lead).bytes());
  }
}
