package io.megatrace;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A name means one thing in the whole project, and each package says what it is for. */
class NamesTest {
  private static final String PACKAGE_INFO = "package-info.java";
  private static final Pattern NESTED =
      Pattern.compile("(?m)^ +(?:[a-z]+ )*(?:class|record|enum|interface) ([A-Z]\\w*)");

  @Test
  void noTwoClassesShareAName() throws IOException {
    assertThat(sources())
        .map(file -> file.getFileName().toString())
        .filteredOn(name -> !name.equals(PACKAGE_INFO))
        .isNotEmpty()
        .doesNotHaveDuplicates();
  }

  @Test
  void noNestedClassOfTheProductHidesAnother() throws IOException {
    List<Path> product =
        sources().stream().filter(file -> file.toString().contains("/src/main/")).toList();
    List<String> nested = new ArrayList<>();
    for (Path file : product) {
      NESTED.matcher(Files.readString(file)).results().forEach(found -> nested.add(found.group(1)));
    }
    assertThat(product)
        .map(file -> file.getFileName().toString().replace(".java", ""))
        .doesNotContainAnyElementsOf(nested);
  }

  @Test
  void eachPackageOfTheProductIsDescribed() throws IOException {
    assertThat(sources())
        .filteredOn(file -> file.toString().contains("/src/main/"))
        .isNotEmpty()
        .allSatisfy(file -> assertThat(file.resolveSibling(PACKAGE_INFO)).exists());
  }

  private static List<Path> sources() throws IOException {
    try (Stream<Path> files =
        Stream.concat(Files.walk(Path.of("../common/src")), Files.walk(Path.of("../daemon/src")))) {
      return files.filter(file -> file.toString().endsWith(".java")).toList();
    }
  }
}
