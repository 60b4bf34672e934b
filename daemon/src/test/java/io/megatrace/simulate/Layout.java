package io.megatrace.simulate;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** The job's communicators. One of a single member stands for none. */
final class Layout {
  private final JobSpec job;
  private final Map<String, Comm> made = new HashMap<>();

  Layout(JobSpec job) {
    this.job = job;
  }

  Comm world() {
    return strided("world", 0, 1, job.ranks());
  }

  Comm tensor(int rank) {
    return strided("tensor", rank, 1, job.tensor);
  }

  Comm data(int rank) {
    return job.data == job.ranks() ? world() : strided("data", rank, job.tensor, job.data);
  }

  Comm experts(int rank) {
    return strided("experts", rank, job.tensor, job.experts);
  }

  Comm pipeline(int rank) {
    return strided("pipeline", rank, job.tensor * job.data, job.stages);
  }

  /** The rank's communicators, in the order of their creation. */
  List<Comm> all(int rank) {
    List<Comm> comms = new ArrayList<>(List.of(world()));
    for (Comm comm : List.of(tensor(rank), data(rank), experts(rank), pipeline(rank))) {
      if (comm.size() > 1 && comm != world()) {
        comms.add(comm);
      }
    }
    return comms;
  }

  private Comm strided(String name, int rank, int stride, int size) {
    int first = rank - rank / stride % size * stride;
    return made.computeIfAbsent(
        name + first,
        key -> Comm.of(job, name, IntStream.range(0, size).map(i -> first + i * stride).toArray()));
  }
}
