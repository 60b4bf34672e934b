package io.megatrace.view.html;

import io.megatrace.text.Text;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** Builds markup. Tags and attribute names are the caller's literals; all else is escaped. */
final class Html {
  private final StringBuilder out = new StringBuilder();
  private final Deque<String> open = new ArrayDeque<>();

  /** Opens an element whose attributes are given as name, value, name, value. */
  Html open(String tag, String... attributes) {
    out.append('<').append(tag);
    for (int i = 0; i < attributes.length; i += 2) {
      out.append(' ').append(attributes[i]).append("='");
      escape(attributes[i + 1]);
      out.append('\'');
    }
    out.append('>');
    open.push(tag);
    return this;
  }

  Html close() {
    out.append("</").append(open.pop()).append('>');
    return this;
  }

  Html text(String text) {
    escape(Text.printable(text));
    return this;
  }

  Html newline() {
    out.append('\n');
    return this;
  }

  Html element(String tag, String text, String... attributes) {
    return open(tag, attributes).text(text).close();
  }

  /** Opens a titled section of the page. */
  Html section(String id, String title) {
    return newline().open("section", "id", id, "class", "card").element("h2", title);
  }

  /** The sentence that says how to read a section. */
  Html lede(String text) {
    return element("p", text, "class", "lede");
  }

  Html aside(String text) {
    return element("p", text, "class", "aside");
  }

  /** A bulleted list of at most {@code limit} items, which says how many it left out. */
  Html list(List<String> items, int limit) {
    open("ul");
    items.stream().limit(limit).forEach(item -> element("li", item));
    if (items.size() > limit) {
      element("li", "and " + (items.size() - limit) + " more");
    }
    return close();
  }

  Html table(List<String> headings, List<List<String>> rows) {
    open("div", "class", "scroll").open("table").open("tr");
    headings.forEach(heading -> element("th", heading, "scope", "col"));
    close();
    for (List<String> row : rows) {
      open("tr");
      row.forEach(cell -> element("td", cell));
      close();
    }
    return close().close();
  }

  /** A table that stays folded until it is asked for. */
  Html foldedTable(String summary, List<String> headings, List<List<String>> rows) {
    return open("details").element("summary", summary).table(headings, rows).close();
  }

  /** The place where the page's script draws a chart of {@code data}. */
  Html chart(String kind, String description, Object data) {
    String[] attributes = {
      "class",
      "chart",
      "role",
      "img",
      "aria-label",
      description,
      "data-kind",
      kind,
      "data-chart",
      ChartJson.of(data)
    };
    return open("div", attributes).close();
  }

  private void escape(String text) {
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      switch (c) {
        case '<' -> out.append("&lt;");
        case '>' -> out.append("&gt;");
        case '&' -> out.append("&amp;");
        case '\'' -> out.append("&#39;");
        default -> out.append(c);
      }
    }
  }

  @Override
  public String toString() {
    return out.toString();
  }
}
