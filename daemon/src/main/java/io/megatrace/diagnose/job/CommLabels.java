package io.megatrace.diagnose.job;

import io.megatrace.diagnose.job.CommLabel.Role;
import io.megatrace.event.OpKind;
import io.megatrace.state.timing.SequenceTiming;
import io.megatrace.state.timing.Traffic;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Names a job's communicators, and guesses what they are for. docs/steps.md gives the rules. */
public final class CommLabels {
  /** Sharded data parallelism makes three calls for each one between its replicas. */
  private static final int BUSIER = 4;

  private final Job job;
  private final Map<Long, JobCommunicator> comms = new HashMap<>();
  private final Map<Long, CommLabel> labels = new HashMap<>();

  private final Map<Long, Map<Integer, Integer>> jobRanks = new HashMap<>();

  CommLabels(Job job) {
    this.job = job;
    job.comms().forEach(comm -> comms.put(comm.id(), comm));
  }

  /** Empty for a communicator that no state holds. */
  public Optional<CommLabel> of(long id) {
    return comms.containsKey(id)
        ? Optional.of(labels.computeIfAbsent(id, known -> label(comms.get(id))))
        : Optional.empty();
  }

  /** The job's number for one of a communicator's ranks, if that left a log. */
  public Optional<Integer> jobRank(long id, int rank) {
    return Optional.ofNullable(comms.get(id))
        .map(comm -> jobRanks.computeIfAbsent(id, known -> jobRanks(comm)).get(rank));
  }

  private Map<Integer, Integer> jobRanks(JobCommunicator comm) {
    Map<Integer, Integer> ranks = new HashMap<>();
    comm.seats().forEach(seat -> ranks.put(seat.state().rank(), seat.member().rank()));
    return ranks;
  }

  private CommLabel label(JobCommunicator comm) {
    List<Integer> members = members(comm);
    JobRank first = comm.seats().get(0).member();
    long earlier =
        first.state().comms().stream()
            .takeWhile(other -> other.id() != comm.id())
            .filter(other -> members(comms.get(other.id())).equals(members))
            .count();
    String name = shape(comm, members) + (earlier == 0 ? "" : "." + (earlier + 1));
    return new CommLabel(comm.id(), name, members, role(comm, first));
  }

  private static List<Integer> members(JobCommunicator comm) {
    return comm.seats().stream().map(seat -> seat.member().rank()).toList();
  }

  private String shape(JobCommunicator comm, List<Integer> members) {
    int size = Math.max(comm.size(), members.size());
    int first = members.get(0);
    int stride = stride(members);
    if (size >= Math.max(job.size(), job.members().size())) {
      return "world";
    } else if (size == 1) {
      return "r" + first;
    } else if (stride == 0 || comm.unseated() > 0) {
      return "r" + first + "+" + (size - 1);
    }
    return "r" + first + "-" + members.get(size - 1) + (stride == 1 ? "" : "/" + stride);
  }

  /** The distance from each to the next, or 0 if it varies. */
  private static int stride(List<Integer> members) {
    int stride = members.size() < 2 ? 0 : members.get(1) - members.get(0);
    return IntStream.range(1, members.size())
            .allMatch(i -> members.get(i) - members.get(i - 1) == stride)
        ? stride
        : 0;
  }

  private Role role(JobCommunicator comm, JobRank member) {
    List<Traffic> all = member.timing().steps().traffic();
    List<Traffic> own = only(all, traffic -> traffic.comm() == comm.id());
    long steps = job.steps().count();
    if (steps == 0 || comm.seats().size() < 2) {
      return Role.UNKNOWN;
    }
    // What is not in most steps is start-up or logging.
    Predicate<Traffic> regular = traffic -> 2 * traffic.calls() >= steps;
    Predicate<Traffic> reduces = regular.and(Traffic::reducesTensors);
    boolean messages = own.stream().anyMatch(regular.and(traffic -> traffic.kind().pointToPoint()));
    if (own.stream().anyMatch(regular.and(traffic -> traffic.kind() == OpKind.ALL_TO_ALL))
        || messages && exchanges(member, comm)) {
      return Role.EXPERT;
    } else if (own.stream().noneMatch(reduces)) {
      return messages ? Role.PIPELINE : Role.UNKNOWN;
    }
    List<Traffic> across =
        only(
            all,
            reduces.and(
                traffic ->
                    comms.containsKey(traffic.comm())
                        && stride(members(comms.get(traffic.comm()))) > 1));
    if (across.isEmpty() || stride(members(comm)) != 1) {
      return Role.DATA;
    }
    // Launchers give tensor parallelism neighbouring ranks, and so they do the shards of a model.
    boolean allReduces =
        own.stream().anyMatch(reduces.and(traffic -> traffic.kind() == OpKind.ALL_REDUCE));
    return allReduces || calls(own) >= BUSIER * calls(across) ? Role.TENSOR : Role.DATA;
  }

  private static boolean exchanges(JobRank member, JobCommunicator comm) {
    return member.timing().lanes().stream()
        .map(SequenceTiming::key)
        .anyMatch(key -> key.comm() == comm.id() && key.way() == SequenceTiming.Way.EXCHANGE);
  }

  private static long calls(List<Traffic> traffic) {
    return traffic.stream().mapToLong(Traffic::calls).sum();
  }

  private static List<Traffic> only(List<Traffic> traffic, Predicate<Traffic> wanted) {
    return traffic.stream().filter(wanted).toList();
  }
}
