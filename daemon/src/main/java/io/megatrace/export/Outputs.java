package io.megatrace.export;

import io.megatrace.output.Output;
import java.io.File;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.function.Consumer;

/** Finds the outputs: the built-in ones, then a user's own. */
public final class Outputs {
  /** The variable that lists the jars and class directories of a user's outputs. */
  public static final String CLASSPATH = "MEGATRACE_CLASSPATH";

  /** A damaged jar can fail the same way for ever. */
  private static final int MAX_FAILURES = 32;

  private Outputs() {}

  /** Every output that loads. Each that does not is told to {@code problems}. */
  public static List<Output> load(Consumer<String> problems) {
    return load(System.getenv().getOrDefault(CLASSPATH, ""), problems);
  }

  /** As {@link #load(Consumer)}, with this value of {@link #CLASSPATH}. */
  public static List<Output> load(String classpath, Consumer<String> problems) {
    Map<String, Output> found = new LinkedHashMap<>();
    Iterator<Output> outputs =
        ServiceLoader.load(Output.class, loader(classpath, problems)).iterator();
    for (int failures = 0; failures < MAX_FAILURES; ) {
      try {
        if (!outputs.hasNext()) {
          break;
        }
        Output output = outputs.next();
        if (found.putIfAbsent(output.name(), output) != null) {
          problems.accept(
              output.getClass().getName() + " is ignored: the name " + output.name() + " is taken");
        }
      } catch (ServiceConfigurationError | LinkageError | RuntimeException failure) {
        problems.accept("cannot load an output: " + failure.getMessage());
        failures++;
      }
    }
    return List.copyOf(found.values());
  }

  private static ClassLoader loader(String classpath, Consumer<String> problems) {
    List<URL> urls = new ArrayList<>();
    for (String entry : classpath.split(File.pathSeparator)) {
      if (entry.isEmpty()) {
        continue;
      }
      try {
        if (Files.exists(Path.of(entry))) {
          urls.add(Path.of(entry).toUri().toURL());
        } else {
          problems.accept(CLASSPATH + " names " + entry + ", which does not exist");
        }
      } catch (MalformedURLException | IllegalArgumentException failure) {
        problems.accept(CLASSPATH + " names " + entry + ": " + failure.getMessage());
      }
    }
    ClassLoader own = Outputs.class.getClassLoader();
    return urls.isEmpty() ? own : new URLClassLoader(urls.toArray(URL[]::new), own);
  }
}
