package io.megatrace.dump;

import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** The lists of ranks in a job's dumps. Every member repeats its group's, which is parsed once. */
final class Rosters {
  private static final Pattern NUMBER = Pattern.compile("\\d{1,9}");

  private final Map<String, Map<Integer, Integer>> parsed = new HashMap<>();

  /** For a text such as {@code [4, 12]}: each rank's number within the group, in that order. */
  Map<Integer, Integer> of(String ranks) {
    return parsed.computeIfAbsent(ranks, Rosters::parse);
  }

  /** Whether the rank is in all of the dump's groups, as the one that wrote it is. */
  boolean couldHaveWritten(int rank, Dump dump) {
    return rank >= 0
        && rank <= DumpLimits.MAX_RANK
        && dump.members.values().stream()
            .map(this::of)
            .allMatch(roster -> roster.isEmpty() || roster.containsKey(rank));
  }

  private static Map<Integer, Integer> parse(String ranks) {
    Map<Integer, Integer> roster = new LinkedHashMap<>();
    NUMBER
        .matcher(ranks)
        .results()
        .map(match -> Integer.valueOf(match.group()))
        .filter(rank -> rank <= DumpLimits.MAX_RANK)
        .forEach(rank -> roster.putIfAbsent(rank, roster.size()));
    return roster;
  }
}
