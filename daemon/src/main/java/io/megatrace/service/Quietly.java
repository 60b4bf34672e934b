package io.megatrace.service;

import io.megatrace.store.file.Failures;
import java.io.Closeable;
import java.io.IOException;
import org.slf4j.LoggerFactory;

/** Closing on a path that has already failed, or that must not fail. */
final class Quietly {
  private Quietly() {}

  static void close(Closeable resource) {
    try {
      resource.close();
    } catch (IOException | RuntimeException failure) {
      LoggerFactory.getLogger(Quietly.class).debug("While closing: {}", Failures.describe(failure));
    }
  }
}
