package io.megatrace.campaign;

/**
 * What became of the calls of some rounds.
 *
 * @param calls those that returned, and those cut short that were recorded all the same
 * @param removed calls in files that were trimmed, deleted or refused
 */
record Score(long rounds, long calls, long logged, long lost, long removed, long failures) {
  static final Score NONE = new Score(0, 0, 0, 0, 0, 0);
  static final Score PASSED = new Score(1, 0, 0, 0, 0, 0);
  static final Score FAILED = new Score(1, 0, 0, 0, 0, 1);
  static final String HEADER =
      """
      | Kind | Rounds | Calls | Logged | Counted as lost | Trimmed, deleted or refused | Failures |
      |---|--:|--:|--:|--:|--:|--:|\
      """;

  static Score ofCalls(long logged, long lost, long removed) {
    return new Score(0, logged + lost + removed, logged, lost, removed, 0);
  }

  Score plus(Score other) {
    return new Score(
        rounds + other.rounds,
        calls + other.calls,
        logged + other.logged,
        lost + other.lost,
        removed + other.removed,
        failures + other.failures);
  }

  String row(String name) {
    return "| %s | %,d | %,d | %,d | %,d | %,d | %,d |"
        .formatted(name, rounds, calls, logged, lost, removed, failures);
  }
}
