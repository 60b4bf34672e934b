package io.megatrace.store.history;

import io.megatrace.store.file.AtomicFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The names of a history's files: {@code 000001.events}, {@code 000002.events} and so on. */
final class Segments {
  static final int FIRST = 1;

  private static final String SUFFIX = ".events";
  private static final Pattern NAME = Pattern.compile("([0-9]{6,9})\\" + SUFFIX);

  private Segments() {}

  static Path path(Path folder, int number) {
    String digits = Integer.toString(number);
    return folder.resolve("0".repeat(Math.max(0, 6 - digits.length())) + digits + SUFFIX);
  }

  static NavigableSet<Integer> list(Path folder) throws IOException {
    NavigableSet<Integer> numbers = new TreeSet<>();
    for (Path file : AtomicFiles.list(folder, "*" + SUFFIX)) {
      Matcher name = NAME.matcher(file.getFileName().toString());
      if (name.matches()) {
        numbers.add(Integer.parseInt(name.group(1)));
      }
    }
    return numbers;
  }
}
