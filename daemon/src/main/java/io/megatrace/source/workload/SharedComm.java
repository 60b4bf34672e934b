package io.megatrace.source.workload;

import io.megatrace.state.CommState;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The ranks that know a communicator by one id. */
final class SharedComm {
  private record Key(long id, int generation) {}

  private static final int MAX_SIZE = 1 << 22;

  private final long id;
  private final List<FiledRank> members = new ArrayList<>(2);
  private final BitSet places = new BitSet();
  private int size;
  private boolean reused;
  private boolean numbersAll = true;

  private SharedComm(long id) {
    this.id = id;
  }

  static List<SharedComm> of(Collection<FiledRank> ranks) {
    Map<Key, SharedComm> comms = new LinkedHashMap<>();
    for (FiledRank rank : ranks) {
      for (CommState comm : rank.state().comms()) {
        if (comm.id() != 0) {
          comms
              .computeIfAbsent(new Key(comm.id(), comm.generation()), key -> new SharedComm(key.id))
              .add(rank, comm);
        }
      }
    }
    return new ArrayList<>(comms.values());
  }

  private void add(FiledRank rank, CommState comm) {
    members.add(rank);
    size = Math.max(size, comm.size());
    numbersAll &= rank.info().world() == id;
    if (comm.rank() >= 0 && comm.rank() < MAX_SIZE) {
      reused |= places.get(comm.rank());
      places.set(comm.rank());
    }
  }

  int size() {
    return size;
  }

  /** Whether it is the largest communicator of each of its members. */
  boolean numbersAll() {
    return numbersAll;
  }

  /**
   * The sets of ranks that it ties together. Under NCCL_COMM_ID every job has the same ids, which
   * shows as two ranks in one place. Such an id ties only ranks that were filed together.
   */
  Collection<List<FiledRank>> ties() {
    return reused
        ? members.stream().collect(Collectors.groupingBy(FiledRank::filing)).values()
        : List.of(members);
  }
}
