package io.megatrace;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Which package may use which. */
class ArrowsTest {
  private static final String TOP = "io.megatrace.";
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.megatrace");

  /** Any package may use these. They use none of the others. */
  private static final Set<String> COMMON =
      Set.of("annotate", "codec", "event", "operation", "output", "record", "text");

  /** Beside these, cli may use all. */
  private static final Map<String, Set<String>> MAY_USE =
      Map.ofEntries(
          entry("queue", Set.of()),
          entry("store", Set.of()),
          entry("evidence", Set.of()),
          entry("sensor", Set.of("evidence")),
          entry("state", Set.of("evidence")),
          entry("dump", Set.of("evidence", "store")),
          entry("textlog", Set.of("store")),
          entry("diagnose", Set.of("evidence", "state")),
          entry("source", Set.of("diagnose", "dump", "evidence", "state", "store", "textlog")),
          entry("export", Set.of("diagnose", "source", "state", "store")),
          entry("view", Set.of("diagnose", "evidence", "export", "source", "state", "store")),
          entry("watch", Set.of("diagnose", "evidence", "source", "state", "store")),
          entry("metrics", Set.of("diagnose", "state", "watch")),
          entry("doctor", Set.of("queue", "sensor", "store")),
          entry("service", Set.of("evidence", "queue", "sensor", "state", "store")));

  @Test
  void nothingPointsBack() {
    List<String> wrong = new ArrayList<>();
    for (JavaClass user : CLASSES) {
      user.getDirectDependenciesFromSelf().stream()
          .filter(use -> use.getTargetClass().getPackageName().startsWith(TOP))
          .filter(use -> !allowed(part(user), part(use.getTargetClass())))
          .forEach(use -> wrong.add(use.getDescription()));
    }
    assertThat(CLASSES).extracting(ArrowsTest::part).containsAll(MAY_USE.keySet());
    assertThat(wrong).isEmpty();
  }

  @Test
  void noPackagesUseEachOther() {
    slices().matching(TOP + "(*)..").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void diagnosisHasNoFilesNetworkOrClock() {
    noClasses()
        .that()
        .resideInAPackage(TOP + "diagnose..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("java.nio.file..", "java.nio.channels..", "java.net..")
        .orShould()
        .dependOnClassesThat()
        .belongToAnyOf(System.class, Clock.class)
        .orShould()
        .callMethod(Instant.class, "now")
        .check(CLASSES);
  }

  @Test
  void rulesShareTheJobAndKnowNoWords() {
    noClasses()
        .that()
        .resideInAnyPackage("..diagnose.job", "..diagnose.hang", "..diagnose.slow")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..diagnose.explain", TOP + "text")
        .check(CLASSES);
    for (String rules : List.of("..diagnose.hang", "..diagnose.slow")) {
      noClasses()
          .that()
          .resideInAnyPackage("..diagnose.job", "..diagnose.hang", "..diagnose.slow")
          .and()
          .resideOutsideOfPackage(rules)
          .should()
          .dependOnClassesThat()
          .resideInAPackage(rules)
          .check(CLASSES);
    }
  }

  private static boolean allowed(String user, String used) {
    return user.equals(used)
        || user.equals("cli")
        || COMMON.contains(used)
        || MAY_USE.getOrDefault(user, Set.of()).contains(used);
  }

  private static String part(JavaClass type) {
    return type.getPackageName().substring(TOP.length()).split("\\.")[0];
  }
}
