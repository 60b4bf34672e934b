package io.megatrace.diagnose.why;

import io.megatrace.diagnose.Finding;
import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobCommunicator;
import io.megatrace.state.CommState;
import io.megatrace.text.Text;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Says what the job calls the communicator of a finding, such as its process group's name. */
public final class CommunicatorNames {
  private CommunicatorNames() {}

  /** The findings, each with that in its evidence if the communicator has a name. */
  public static List<Finding> add(Job job, List<Finding> findings) {
    return findings.stream().map(finding -> add(job, finding)).toList();
  }

  private static Finding add(Job job, Finding finding) {
    Stream<CommState> states =
        job.comms().stream()
            .filter(comm -> comm.id() == finding.comm())
            .flatMap(comm -> comm.seats().stream())
            .map(JobCommunicator.Seat::state);
    Optional<String> name = sentence(finding.comm(), states);
    if (name.isEmpty()) {
      return finding;
    }
    Inquiry inquiry = new Inquiry(job, finding);
    inquiry.add(name.get());
    return inquiry.result();
  }

  /** The sentence for a communicator, if one of these states has its name. */
  public static Optional<String> sentence(long comm, Stream<CommState> states) {
    return states
        .filter(state -> state.id() == comm && !state.name().isEmpty())
        .findFirst()
        .map(state -> "Communicator " + Text.hash(comm) + " is " + state.name() + ".");
  }
}
