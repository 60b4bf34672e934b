package io.megatrace.source;

import io.megatrace.event.Recording;
import io.megatrace.state.NodeState;
import io.megatrace.state.RankState;
import io.megatrace.state.timing.Timing;
import io.megatrace.text.Text;
import io.megatrace.textlog.TextLogs;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.DoubleConsumer;

/** Folds text logs into states. They have no heartbeat, so all ranks count as alive at the end. */
final class TextLogStates {

  private TextLogStates() {}

  static States of(TextLogs logs, DoubleConsumer progress) throws IOException {
    List<String> notes = new ArrayList<>();
    List<RankState> ranks = new ArrayList<>();
    List<Recording.Stream> streams = logs.streams();
    Timing.Bounds bounds = Timing.Bounds.history(streams.size());
    for (Recording.Stream stream : streams) {
      RankState state = new RankState(new Timing(bounds));
      stream.replay(state, notes::add);
      ranks.add(state);
      progress.accept((double) ranks.size() / streams.size());
    }
    describeEnds(logs, notes);
    List<NodeState> nodes = States.atOneMoment(logs.name(), ranks, 0);
    long now = nodes.stream().mapToLong(NodeState::heartbeat).max().orElseThrow();
    Optional<Standstill> standstill =
        logs.standstill()
            ? Optional.of(new TextLogStandstill(Set.copyOf(logs.farBehind())))
            : Optional.empty();
    return new States(nodes, now, notes, standstill, gap(logs, ranks), Lookback.NONE);
  }

  private static String gap(TextLogs logs, List<RankState> ranks) {
    List<Integer> numbers = ranks.stream().map(rank -> rank.info().rank()).sorted().toList();
    if (numbers.size() == 1 || numbers.get(numbers.size() - 1) >= numbers.size()) {
      return "there are logs of " + Text.ranks(numbers, Text.MOST_RANGES) + " only";
    }
    return logs.behind().isEmpty()
        ? ""
        : "the last calls are not in the log of " + Text.ranks(logs.behind(), Text.MOST_RANGES);
  }

  private static void describeEnds(TextLogs logs, List<String> notes) {
    notes.add(
        "These are text logs: they show neither the GPU nor how a process ended, and a stall is"
            + " measured only up to their newest line.");
    if (!logs.cutShort().isEmpty()) {
      notes.add(
          "The log stops early for "
              + Text.ranks(logs.cutShort(), Text.MOST_RANGES)
              + ". The others went on for too long to have been waiting, so it was cut.");
    }
    if (!logs.behind().isEmpty() && !logs.standstill()) {
      notes.add(
          "The last calls are not in the log of "
              + Text.ranks(logs.behind(), Text.MOST_RANGES)
              + ". A log may lack its last lines, so that alone is no hang. If the job did hang,"
              + " --stall-after 0s judges it as it stands.");
    }
  }
}
