package io.megatrace.view.stats;

import io.megatrace.text.Text;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;

/** A table of plain text whose columns are as wide as their cells. */
final class Columns {
  private final List<List<String>> rows = new ArrayList<>();
  private final int words;

  /**
   * The first {@code words} columns are set to the left, and the figures after them to the right.
   */
  Columns(int words, String... headings) {
    this.words = words;
    add(List.of(headings));
  }

  void add(List<String> cells) {
    rows.add(cells.stream().map(Text::printable).toList());
  }

  void write(PrintWriter out) {
    StringBuilder layout = new StringBuilder();
    for (int column = 0; column < rows.get(0).size(); column++) {
      int width = 1;
      for (List<String> row : rows) {
        width = Math.max(width, row.get(column).length());
      }
      layout.append(column < words ? "%-" : "%").append(width).append("s  ");
    }
    rows.forEach(row -> out.println(layout.toString().formatted(row.toArray()).stripTrailing()));
  }
}
