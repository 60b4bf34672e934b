package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Participant;
import io.megatrace.event.CommBegin;
import io.megatrace.state.OpenCalls;

/** What ranks wait in at a {@link WaitPoint}. */
public sealed interface Awaited {
  /** One of a participant's calls. */
  record Indexed(Participant participant, long index) implements Awaited {}

  /** The creation of a communicator. */
  record Creating(CommBegin begin) implements Awaited {}

  /** A call that waits for every rank's host, such as {@code ncclCommWindowRegister}. */
  record Meeting(String function) implements Awaited {}

  /** Sends and receives whose peers are not known. */
  record Connecting(OpenCalls.Unaddressed calls) implements Awaited {}

  /** No call: the ranks ended after another did. */
  record Nothing() implements Awaited {}
}
