package io.megatrace.view.html;

import io.megatrace.view.html.LastCalls.Entry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Sets ranks' calls side by side so that one row is one meeting, as a diff would. Calls that ranks
 * made in different orders end up on different rows, which is how a deadlock shows.
 */
final class CallAlignment {
  private CallAlignment() {}

  /** Rows with a place for each column, null where that rank has no call. */
  static List<Entry[]> of(List<List<Entry>> columns) {
    List<Entry[]> rows = List.of();
    for (int column = 0; column < columns.size(); column++) {
      rows = merge(rows, columns.get(column), column, columns.size());
    }
    return rows;
  }

  private static List<Entry[]> merge(List<Entry[]> rows, List<Entry> calls, int column, int width) {
    int[][] shared = longestCommon(rows, calls);
    List<Entry[]> merged = new ArrayList<>();
    int r = 0;
    int c = 0;
    while (r < rows.size() || c < calls.size()) {
      boolean both = r < rows.size() && c < calls.size();
      Entry[] row;
      if (both && meets(rows.get(r), calls.get(c))) {
        row = rows.get(r++);
        row[column] = calls.get(c++);
      } else if (both ? rowComesFirst(shared, r, c, rows.get(r), calls.get(c)) : r < rows.size()) {
        row = rows.get(r++);
      } else {
        row = new Entry[width];
        row[column] = calls.get(c++);
      }
      merged.add(row);
    }
    return merged;
  }

  private static boolean rowComesFirst(int[][] shared, int r, int c, Entry[] row, Entry call) {
    if (shared[r + 1][c] != shared[r][c + 1]) {
      return shared[r + 1][c] > shared[r][c + 1];
    }
    return Arrays.stream(row).anyMatch(entry -> entry != null && entry.time() <= call.time());
  }

  /** For each pair of places, how many meetings the rest of both lists can still share. */
  private static int[][] longestCommon(List<Entry[]> rows, List<Entry> calls) {
    int[][] shared = new int[rows.size() + 1][calls.size() + 1];
    for (int r = rows.size() - 1; r >= 0; r--) {
      for (int c = calls.size() - 1; c >= 0; c--) {
        shared[r][c] =
            meets(rows.get(r), calls.get(c))
                ? shared[r + 1][c + 1] + 1
                : Math.max(shared[r + 1][c], shared[r][c + 1]);
      }
    }
    return shared;
  }

  private static boolean meets(Entry[] row, Entry call) {
    return Arrays.stream(row).anyMatch(call::meets);
  }
}
