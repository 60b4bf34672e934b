package io.megatrace.view.top;

import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jline.utils.AttributedString;

/** Lays ranks out in columns. On a narrow terminal the least telling columns give way first. */
final class RankTable {
  private static final String GAP = "  ";
  private static final String NONE = "-";
  private static final int MAX_TEXT_WIDTH = 48;
  private static final int MIN_TEXT_WIDTH = 14;

  private enum TableColumn {
    RANK("RANK", true, row -> Integer.toString(row.rank())),
    STATE("STATE", false, RankRow::state),
    HOST("HOST", false, RankRow::host),
    OPERATION("LAST OPERATION", false, RankRow::operation),
    PLACE("LINE", false, RankRow::place),
    AGE("AGE", true, row -> row.ageNanos() < 0 ? NONE : Text.duration(row.ageNanos())),
    CALLS("CALLS/S", true, row -> rate(row.callsPerSecond())),
    BYTES("BYTES/S", true, row -> bytes(row.bytesPerSecond())),
    BEHIND("BEHIND", true, row -> Long.toString(row.behind())),
    LOST("LOST", true, row -> Long.toString(row.lost())),
    GPU("GPU", false, RankRow::gpu);

    private final String heading;
    private final boolean number;
    private final Function<RankRow, String> value;

    TableColumn(String heading, boolean number, Function<RankRow, String> value) {
      this.heading = heading;
      this.number = number;
      this.value = value;
    }

    AttributedString cell(RankRow row) {
      String text = value.apply(row);
      return new AttributedString(text.isEmpty() ? NONE : Text.printable(text));
    }
  }

  private static final List<TableColumn> EXPENDABLE =
      List.of(
          TableColumn.HOST,
          TableColumn.BYTES,
          TableColumn.CALLS,
          TableColumn.LOST,
          TableColumn.GPU,
          TableColumn.BEHIND);

  private final List<TableColumn> columns = new ArrayList<>(List.of(TableColumn.values()));
  private final int[] widths = new int[TableColumn.values().length];

  /** Fits the columns of these rows into {@code width}. */
  RankTable(List<RankRow> rows, int width) {
    for (TableColumn column : columns) {
      int widest = rows.stream().mapToInt(row -> column.cell(row).columnLength()).max().orElse(0);
      widths[column.ordinal()] = Math.max(column.heading.length(), widest);
    }
    if (rows.stream().allMatch(row -> row.place().isEmpty())) {
      columns.remove(TableColumn.PLACE);
    }
    if (rows.stream().allMatch(row -> row.gpu().isEmpty())) {
      columns.remove(TableColumn.GPU);
    }
    shrink(TableColumn.HOST, MAX_TEXT_WIDTH, width);
    shrink(TableColumn.PLACE, MAX_TEXT_WIDTH, width);
    int operation = widths[TableColumn.OPERATION.ordinal()];
    for (TableColumn column : EXPENDABLE) {
      // The host goes before an operation's name is cut; the figures only after.
      if (column != TableColumn.HOST) {
        shrink(TableColumn.OPERATION, MIN_TEXT_WIDTH, width);
      }
      if (width() > width) {
        columns.remove(column);
        widths[TableColumn.OPERATION.ordinal()] = operation;
      }
    }
    shrink(TableColumn.OPERATION, MIN_TEXT_WIDTH, width);
    shrink(TableColumn.PLACE, MIN_TEXT_WIDTH, width);
  }

  private void shrink(TableColumn column, int least, int width) {
    int now = widths[column.ordinal()];
    widths[column.ordinal()] = Math.min(now, Math.max(least, now - Math.max(0, width() - width)));
  }

  private int width() {
    return columns.stream().mapToInt(c -> widths[c.ordinal()] + GAP.length()).sum() - GAP.length();
  }

  String heading() {
    return line(column -> new AttributedString(column.heading));
  }

  String line(RankRow row) {
    return line(column -> column.cell(row));
  }

  private String line(Function<TableColumn, AttributedString> cells) {
    List<String> parts = new ArrayList<>();
    for (TableColumn column : columns) {
      int width = widths[column.ordinal()];
      AttributedString cell = cells.apply(column);
      if (cell.columnLength() > width) {
        cell = new AttributedString(cell.columnSubSequence(0, width - 1) + "~");
      }
      String padding = " ".repeat(Math.max(0, width - cell.columnLength()));
      parts.add(column.number ? padding + cell : cell + padding);
    }
    return String.join(GAP, parts);
  }

  private static String rate(double perSecond) {
    if (Double.isNaN(perSecond)) {
      return NONE;
    }
    return perSecond == 0 || perSecond >= 100
        ? Long.toString(Math.round(perSecond))
        : String.format(Locale.ROOT, "%.1f", perSecond);
  }

  private static String bytes(double perSecond) {
    return Double.isNaN(perSecond) ? NONE : Text.bytes(Math.round(perSecond));
  }
}
