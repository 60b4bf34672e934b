package io.megatrace.textlog;

import io.megatrace.event.Event;
import io.megatrace.event.OpKind;
import io.megatrace.event.Operation;
import io.megatrace.event.Recording;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;

/** What a reading of text logs gave, and a small job to write such logs of. */
public record Logs(TextLogs logs, Map<Integer, List<Event>> events, List<String> problems) {
  static final long WORLD = -5956285979098587305L;
  static final long START = 1_755_877_674_000_000_000L;

  static Logs read(Path path) throws IOException {
    return of(TextLogs.read(path, share -> {}));
  }

  static Logs of(TextLogs logs) throws IOException {
    Logs read = new Logs(logs, new TreeMap<>(), new ArrayList<>());
    for (Recording.Stream stream : logs.streams()) {
      List<Event> events = new ArrayList<>();
      stream.replay(events::add, read.problems::add);
      read.events.put(stream.info().rank(), events);
    }
    return read;
  }

  <T> List<T> all(int rank, Class<T> type) {
    return events.get(rank).stream().filter(type::isInstance).map(type::cast).toList();
  }

  List<Operation> operations(int rank) {
    return all(rank, Operation.class);
  }

  /** Four ranks whose steps, about 100 ms each, are two all-reduces and an all-gather. */
  public static Map<Integer, List<Event>> dataParallel(int calls) {
    Map<Integer, List<Event>> ranks = new TreeMap<>();
    SplittableRandom random = new SplittableRandom(1);
    long time = START;
    for (int call = 0; call < calls; call++) {
      time += (call % 3 == 0 ? 80_000_000 : 5_000_000) + random.nextLong(5_000_000);
      OpKind kind = call % 3 == 2 ? OpKind.ALL_GATHER : OpKind.ALL_REDUCE;
      for (int rank = 0; rank < 4; rank++) {
        Operation op =
            call(time + random.nextLong(50_000), WORLD, kind, call, 25165824 >> call % 3);
        ranks.computeIfAbsent(rank, key -> new ArrayList<>()).add(op);
      }
    }
    return ranks;
  }

  /** An operation with only what a log line holds. */
  public static Operation call(long time, long comm, OpKind kind, long number, long count) {
    return new Operation(time, 1, 0, comm, kind, number, number, count, -1, -1, -1, 0, 0, 0, 0, 0);
  }
}
