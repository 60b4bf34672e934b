package io.megatrace.simulate;

import java.util.Arrays;

/**
 * A communicator. Its members are the job's ranks, ascending.
 *
 * @param graphed whether each of its calls is replayed from a graph, with the kernel before it
 */
record Comm(long id, int[] members, int hosts, boolean graphed) {
  static Comm of(JobSpec job, String name, int[] members) {
    int hosts = (int) Arrays.stream(members).map(job::host).distinct().count();
    return new Comm(
        job.random(name, members[0]).nextLong(),
        members,
        hosts,
        job.graphs && name.equals("tensor"));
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
