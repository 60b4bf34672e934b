package io.megatrace.sensor.hardware;

import io.megatrace.sensor.Subprocess.Printed;
import java.io.IOException;

/** Runs the node's own programs. */
interface NodePrograms {
  Printed run(String... command) throws IOException, InterruptedException;

  /** What a program printed, if it succeeded. Otherwise the exception has its complaint. */
  default String output(String... command) throws IOException, InterruptedException {
    return succeeded(command[0], run(command));
  }

  static String succeeded(String program, Printed printed) throws IOException {
    if (printed.status() == 0) {
      return printed.out();
    }
    String complaint =
        (printed.err() + printed.out())
            .lines()
            .filter(line -> !line.isBlank())
            .findFirst()
            .orElse("exit status " + printed.status());
    throw new IOException(complaint.startsWith(program) ? complaint : program + ": " + complaint);
  }
}
