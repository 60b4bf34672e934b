package io.megatrace.service;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.Return;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Settings and events for tests of the daemon and its files. */
public final class Workload {
  public static final long START = 1_755_877_674_000_000_000L;
  public static final long COMM = -5956285979098587305L;

  private Workload() {}

  public static JobSettings settings(Path logs) {
    return settings(logs, "", 1L << 30, Map.of());
  }

  public static JobSettings settings(
      Path logs, String runId, long limit, Map<String, String> variables) {
    return new JobSettings(
        logs.getParent(), logs, 3000, false, limit, "ERROR", runId, "", Event.UNKNOWN, variables);
  }

  public static RankInfo info(long process, int rank, int size) {
    return info(process, rank, size, START);
  }

  public static RankInfo info(long process, int rank, int size, long time) {
    return new RankInfo(
        time, process, 0, rank, size, true, 0, "node201", "10.0.0.1", 4711, "0000:18:00.0", "", 0);
  }

  public static CommReady ready(long comm, int rank, int size) {
    return new CommReady(START, comm, size, rank, 1, 0, 0, "", true);
  }

  public static Operation operation(long number) {
    return operation(number, START + number * 20_011);
  }

  public static Operation operation(long number, long time) {
    return new Operation(
        time,
        number + 1,
        7,
        COMM,
        OpKind.ALL_REDUCE,
        number,
        number,
        1000 + number % 13,
        7,
        0,
        Event.UNKNOWN,
        0x562a9d0b5020L,
        0x7f0000000000L,
        0x7f0000000000L,
        0,
        Operation.PRELOAD);
  }

  /** Operations {@code from} to {@code to}, each with its return. */
  public static List<Event> calls(long from, long to) {
    List<Event> events = new ArrayList<>();
    for (long number = from; number < to; number++) {
      Operation operation = operation(number);
      events.add(operation);
      events.add(new Return(operation.time() + 9000, operation.id(), 0));
    }
    return events;
  }

  /** The {@code opCount} of each line of a log in the plain layout. */
  public static List<Long> opCounts(Path log) throws IOException {
    try (Stream<String> lines = Files.lines(log)) {
      return lines.map(line -> Long.parseLong(line.split(" opCount ")[1].split(" ")[0])).toList();
    }
  }

  public static List<Long> range(long from, long to) {
    return LongStream.range(from, to).boxed().toList();
  }

  public static long bytesUnder(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      return files
          .filter(file -> Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS))
          .mapToLong(file -> file.toFile().length())
          .sum();
    }
  }

  public static void deleteTree(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    }
  }
}
