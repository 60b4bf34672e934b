package io.megatrace.simulate;

import java.util.Arrays;

/** A communicator. Its members are the job's ranks, ascending. */
record Comm(long id, int[] members, int hosts) {
  static Comm of(JobSpec job, String name, int[] members) {
    int hosts = (int) Arrays.stream(members).map(job::host).distinct().count();
    return new Comm(job.random(name, members[0]).nextLong(), members, hosts);
  }

  int size() {
    return members.length;
  }

  int indexOf(int rank) {
    return Arrays.binarySearch(members, rank);
  }

  /** The job's number of the member that is {@code distance} places round the ring. */
  int neighbour(int rank, int distance) {
    return members[Math.floorMod(indexOf(rank) + distance, members.length)];
  }
}
