package io.megatrace.view.top;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.explain.FindingText;
import io.megatrace.text.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jline.utils.AttributedString;
import org.jline.utils.AttributedStyle;

/** Turns a snapshot into the lines of a screen, or of a plain table. */
final class Frame {
  private static final int UNLIMITED = Integer.MAX_VALUE / 2;
  private static final int MAX_PLAIN_FINDINGS = 10;

  private final Snapshot snapshot;
  private final int width;
  private final boolean styled;
  private final List<AttributedString> head = new ArrayList<>();

  private Frame(Snapshot snapshot, int width, boolean styled) {
    this.snapshot = snapshot;
    this.width = width;
    this.styled = styled;
  }

  /** Every rank, and no escape sequence. */
  static List<String> plain(Snapshot snapshot) {
    Frame frame = new Frame(snapshot, UNLIMITED, false);
    frame.writeHead(MAX_PLAIN_FINDINGS, UNLIMITED);
    List<String> lines = new ArrayList<>(frame.head.stream().map(String::valueOf).toList());
    RankTable table = new RankTable(snapshot.rows(), UNLIMITED);
    lines.add(table.heading());
    snapshot.rows().forEach(row -> lines.add(table.line(row)));
    return lines;
  }

  /** A frame for a screen of this size, of which the findings take at most a third. */
  static Frame of(Snapshot snapshot, int width, int height, boolean styled) {
    Frame frame = new Frame(snapshot, width, styled);
    frame.writeHead(Math.max(1, height / 12), Math.max(1, height / 3));
    return frame;
  }

  /** How many ranks fit between the head and the footer. */
  int capacity(int height) {
    return Math.max(1, height - head.size() - 2);
  }

  /**
   * The screen's lines, from the rank at index {@code first}.
   *
   * @param trouble why the snapshot could not be renewed, or empty
   */
  List<AttributedString> lines(int first, int height, String trouble) {
    List<RankRow> rows = snapshot.rows();
    List<RankRow> shown = rows.subList(first, Math.min(rows.size(), first + capacity(height)));
    RankTable table = new RankTable(shown, width);
    List<AttributedString> lines = new ArrayList<>(head);
    lines.add(line(table.heading(), AttributedStyle.INVERSE));
    shown.forEach(row -> lines.add(line(table.line(row), style(row))));
    while (lines.size() < height - 1) {
      lines.add(AttributedString.EMPTY);
    }
    String footer = "q quits";
    if (!trouble.isEmpty()) {
      footer += " | not updated: " + Text.printable(trouble);
    } else if (shown.size() < rows.size()) {
      String place = " | arrows, space and b scroll | rows %,d-%,d of %,d";
      footer += String.format(Locale.ROOT, place, first + 1, first + shown.size(), rows.size());
    }
    lines.add(line(footer, AttributedStyle.DEFAULT));
    return lines.subList(0, Math.min(lines.size(), height));
  }

  private void writeHead(int maxFindings, int maxLines) {
    head.add(line(Text.printable(snapshot.title()), AttributedStyle.BOLD));
    int mood =
        snapshot.verdict().doubt().isEmpty() ? AttributedStyle.GREEN : AttributedStyle.YELLOW;
    FindingText.opening(snapshot.verdict())
        .ifPresent(text -> wrap(Text.printable(text), maxLines, mood));
    List<Finding> findings = snapshot.verdict().findings();
    int shown = Math.min(findings.size(), maxFindings);
    for (Finding finding : findings.subList(0, shown)) {
      String text = finding.kind().label() + ": " + finding.summary();
      int colour = finding.kind().slowdown() ? AttributedStyle.YELLOW : AttributedStyle.RED;
      wrap(Text.printable(text), Math.max(1, maxLines / shown), colour);
    }
    List<String> more = new ArrayList<>();
    int notes = snapshot.verdict().notes().size();
    if (findings.size() > shown) {
      more.add(Text.count(findings.size() - shown, "more finding"));
    }
    if (notes > 0) {
      more.add(Text.count(notes, "note") + " on what was not seen");
    }
    String hint =
        more.isEmpty() ? "" : "megatrace diagnose has " + String.join(" and ", more) + ".";
    if (!hint.isEmpty()) {
      head.add(line(hint, AttributedStyle.DEFAULT));
    }
    head.add(AttributedString.EMPTY);
  }

  private void wrap(String text, int maxLines, int colour) {
    AttributedStyle style = AttributedStyle.BOLD.foreground(colour);
    String rest = text;
    for (int lines = 1; lines < maxLines && columns(rest) > width; lines++) {
      int fits = Math.max(1, new AttributedString(rest).columnSubSequence(0, width).length());
      int space = rest.lastIndexOf(' ', fits);
      int cut = space > 0 ? space : fits;
      head.add(line(rest.substring(0, cut), style));
      rest = rest.substring(cut).stripLeading();
    }
    head.add(line(rest, style));
  }

  private static int columns(String text) {
    return new AttributedString(text).columnLength();
  }

  private static AttributedStyle style(RankRow row) {
    return switch (row.role()) {
      case ROOT_CULPRIT, CULPRIT -> AttributedStyle.BOLD.foreground(AttributedStyle.RED);
      case WAITING, HELD_UP, NONE -> AttributedStyle.DEFAULT;
    };
  }

  private AttributedString line(String text, AttributedStyle style) {
    String fitted = text;
    if (columns(text) > width) {
      fitted = new AttributedString(text).columnSubSequence(0, Math.max(0, width - 1)) + "~";
    }
    return new AttributedString(fitted, styled ? style : AttributedStyle.DEFAULT);
  }
}
