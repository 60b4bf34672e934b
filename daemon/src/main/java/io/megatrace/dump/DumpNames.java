package io.megatrace.dump;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Finds which rank wrote each dump. Only the path tells, and users choose its form, so each way of
 * reading it is tried, and the one that makes sense of the most files wins.
 */
final class DumpNames {
  private static final Pattern LABELLED = Pattern.compile("(?i)rank[-_=. ]?(\\d+)");
  private static final Pattern NUMBER = Pattern.compile("(\\d+)");
  private static final Pattern NUMBERED_FOLDER = Pattern.compile("(?:^|/)(\\d+)$");
  private static final int MOST_DIGITS = 7;
  private static final int MOST_NUMBERS = 8;

  /** How many digits a prefix may end in, as with a job's id or a time. */
  private static final int PREFIX_DIGITS = 20;

  private DumpNames() {}

  /** The dumps by rank. Of two for one rank, the one with the newer calls is kept. */
  static SortedMap<Integer, Dump> assign(List<Dump> dumps, Rosters rosters, LeftOut leftOut) {
    Function<Path, String> reading = best(dumps, rosters);
    SortedMap<Integer, Dump> ranks = new TreeMap<>();
    Map<String, Long> newestOfSeries = new HashMap<>();
    dumps.forEach(dump -> newestOfSeries.merge(series(dump), dump.newest, Math::max));
    // A dump of only the unfinished calls may have none. It is as new as those written with it.
    ToLongFunction<Dump> time =
        dump -> dump.newest != 0 || dump.torn ? dump.newest : newestOfSeries.get(series(dump));
    for (Dump dump : dumps) {
      int rank = rank(reading, dump, rosters);
      Dump rival = ranks.get(rank);
      if (rank < 0) {
        leftOut.add(dump.file, "its name does not end in the number of a rank of its groups");
      } else if (rival == null) {
        ranks.put(rank, dump);
      } else {
        boolean newer = time.applyAsLong(dump) > time.applyAsLong(rival);
        ranks.put(rank, newer ? dump : rival);
        leftOut.add((newer ? rival : dump).file, "another dump of its rank is at least as new");
      }
    }
    return ranks;
  }

  /** Its path without the last number, which the files of one job share. */
  private static String series(Dump dump) {
    return dump.file.toString().replaceFirst("\\d+\\D*$", "");
  }

  private static Function<Path, String> best(List<Dump> dumps, Rosters rosters) {
    Function<Path, String> best = null;
    long most = -1;
    for (Function<Path, String> way : readings()) {
      long found = most == dumps.size() ? 0 : ranksFound(way, dumps, rosters);
      best = found > most ? way : best;
      most = Math.max(most, found);
    }
    boolean labelled =
        dumps.stream().anyMatch(dump -> !last(LABELLED, dump.file.getFileName()).isEmpty());
    if (most == dumps.size() || labelled || dumps.size() == 1) {
      return best;
    }
    return renamings(dumps).stream()
        .filter(way -> ranksFound(way, dumps, rosters) == dumps.size())
        .findFirst()
        .orElse(best);
  }

  /**
   * Where whoever collected the files may have put the rank: before other numbers, such as a date,
   * or as a folder's name. Such a number may be anything, so it must tell all the files apart.
   */
  private static List<Function<Path, String>> renamings(List<Dump> dumps) {
    List<Function<Path, String>> ways = new ArrayList<>();
    for (int place = 0; place < MOST_NUMBERS; place++) {
      int skip = place;
      ways.add(
          file ->
              NUMBER
                  .matcher(file.getFileName().toString())
                  .results()
                  .skip(skip)
                  .findFirst()
                  .map(MatchResult::group)
                  .orElse(""));
    }
    if (dumps.stream().allMatch(dump -> last(NUMBER, dump.file.getFileName()).isEmpty())) {
      ways.add(file -> last(NUMBERED_FOLDER, file.getParent()));
    }
    return ways;
  }

  /** The likeliest first. */
  private static List<Function<Path, String>> readings() {
    Function<Path, String> ending = file -> last(NUMBER, file.getFileName());
    List<Function<Path, String>> ways = new ArrayList<>();
    ways.add(file -> last(LABELLED, file.getFileName()));
    ways.add(ending);
    ways.add(file -> last(LABELLED, file.getParent()));
    for (int digits = 1; digits <= PREFIX_DIGITS; digits++) {
      int skip = digits;
      ways.add(ending.andThen(number -> number.substring(Math.min(skip, number.length()))));
    }
    return ways;
  }

  private static long ranksFound(Function<Path, String> way, List<Dump> dumps, Rosters rosters) {
    return dumps.stream()
        .mapToInt(dump -> rank(way, dump, rosters))
        .filter(rank -> rank >= 0)
        .distinct()
        .count();
  }

  private static int rank(Function<Path, String> way, Dump dump, Rosters rosters) {
    String digits = way.apply(dump.file);
    int rank = digits.isEmpty() || digits.length() > MOST_DIGITS ? -1 : Integer.parseInt(digits);
    return rosters.couldHaveWritten(rank, dump) ? rank : -1;
  }

  private static String last(Pattern pattern, Path path) {
    return pattern
        .matcher(String.valueOf(path))
        .results()
        .map(match -> match.group(1))
        .reduce("", (earlier, later) -> later);
  }
}
