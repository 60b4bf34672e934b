package io.megatrace;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.diagnose.FindingKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The manual holds together, and speaks its readers' language. */
class DocsTest {
  private static final Path README = Path.of("../README.md");
  private static final Path DOCS = Path.of("../docs");
  private static final Pattern CODE_BLOCK = Pattern.compile("(?ms)^ *```.*?^ *```");
  private static final Pattern LOCAL_LINK = Pattern.compile("]\\((?!https?:)([^)#]*)#?([^)]*)\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)");
  private static final Pattern WORD_OF_THE_CODE =
      Pattern.compile("(?i)\\b(door|twin|shelf|shelve|seat|fold|lane|keeper|tape)s?\\b");

  @ParameterizedTest
  @MethodSource("pages")
  void linksAndAnchorsResolve(Path page) throws IOException {
    List<String> broken = new ArrayList<>();
    for (var link : LOCAL_LINK.matcher(prose(page)).results().toList()) {
      Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
      String anchor = link.group(2);
      if (!Files.exists(target) || !anchor.isEmpty() && !anchors(target).contains(anchor)) {
        broken.add(link.group());
      }
    }
    assertThat(broken).isEmpty();
  }

  @Test
  void theReadmeLeadsToEveryPage() throws IOException {
    String readme = prose(README);
    assertThat(pages().filter(page -> page.startsWith(DOCS)))
        .isNotEmpty()
        .allSatisfy(page -> assertThat(readme).contains("(docs/" + DOCS.relativize(page) + ")"));
  }

  @Test
  void usersNeedNoWordsOfTheCode() throws IOException {
    List<String> found = new ArrayList<>();
    for (Path page : pages().filter(p -> !p.startsWith(DOCS.resolve("contributing"))).toList()) {
      WORD_OF_THE_CODE
          .matcher(prose(page))
          .results()
          .forEach(word -> found.add(page + ": " + word.group()));
    }
    assertThat(found).isEmpty();
  }

  @Test
  void everyKindOfFindingHasAdviceForAnIncident() throws IOException {
    String incidents = prose(DOCS.resolve("incidents.md"));
    assertThat(FindingKind.values())
        .filteredOn(kind -> !incidents.contains("\n| `" + kind.label() + "` |"))
        .isEmpty();
  }

  private static Stream<Path> pages() throws IOException {
    try (Stream<Path> files = Files.walk(DOCS)) {
      List<Path> pages = files.filter(file -> file.toString().endsWith(".md")).toList();
      return Stream.concat(Stream.of(README), pages.stream());
    }
  }

  private static String prose(Path page) throws IOException {
    return CODE_BLOCK.matcher(Files.readString(page)).replaceAll("");
  }

  /** As GitHub makes them from the headings. */
  private static Set<String> anchors(Path page) throws IOException {
    return HEADING
        .matcher(prose(page))
        .results()
        .map(heading -> heading.group(1).toLowerCase(Locale.ROOT))
        .map(heading -> heading.replaceAll("[^\\p{L}\\p{N}_ -]", "").replace(' ', '-'))
        .collect(Collectors.toSet());
  }
}
