package io.megatrace.diagnose;

import io.megatrace.state.NodeState;
import java.util.ArrayList;
import java.util.List;

/** Turns the states of one run into a verdict. It reads no file and no clock. */
public final class Diagnosis {
  private Diagnosis() {}

  /**
   * Judges a run, and changes none of its states.
   *
   * @param now the time to judge at, usually the newest heartbeat
   */
  public static Verdict diagnose(List<NodeState> nodes, long now, Thresholds thresholds) {
    List<String> notes = new ArrayList<>();
    long quiet = Long.MAX_VALUE;
    for (NodeState node : nodes) {
      for (NodeState.Rank rank : node.ranks()) {
        if (rank.state().lostRecords() > 0) {
          notes.add(
              "rank "
                  + rank.state().info().rank()
                  + " lost "
                  + rank.state().lostRecords()
                  + " records");
        }
        if (rank.state().end().isEmpty()) {
          quiet = Math.min(quiet, rank.aliveAt() - rank.state().lastProgress());
        }
      }
    }
    if (quiet == Long.MAX_VALUE || quiet < thresholds.silentAfter().toNanos()) {
      return new Verdict(List.of(), notes);
    }
    Finding silent =
        new Finding(
            Kind.SILENT,
            List.of(),
            List.of(),
            "No rank has made a call for a long time.",
            List.of(),
            0,
            "",
            now - quiet,
            quiet,
            0,
            false,
            List.of(),
            List.of(),
            "Record with MEGATRACE_DETAIL=gpu.");
    return new Verdict(List.of(silent), notes);
  }
}
