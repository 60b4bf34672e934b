package io.megatrace.diagnose.hang;

import io.megatrace.diagnose.job.Job;
import io.megatrace.diagnose.job.JobCommunicator;
import io.megatrace.diagnose.job.JobRank;
import io.megatrace.event.Call;
import io.megatrace.state.CommState;
import io.megatrace.state.OpenCalls;
import java.util.HashMap;
import java.util.Map;

/** Works out the waits in calls that return only once every rank's host has made them. */
final class MeetingWaits {
  /** A communicator's meeting of this number, from 1. */
  private record Key(JobCommunicator comm, int number) {}

  private MeetingWaits() {}

  static void add(Job job, WaitGraph graph) {
    Map<Key, WaitPoint> points = new HashMap<>();
    for (JobRank member : job.members()) {
      OpenCalls.OpenCall call = member.state().host().openCall().orElse(null);
      if (call == null || !Call.meets(call.function()) || !countsAll(member)) {
        continue;
      }
      for (CommState own : member.state().comms()) {
        if (own.id() == call.comm()) {
          Key key = new Key(job.comm(member, own.id()), own.meetings());
          WaitPoint point = points.computeIfAbsent(key, same -> point(key, call, graph));
          graph.await(member, point, Wait.Strength.SURE, call.since());
        }
      }
    }
  }

  private static WaitPoint point(Key key, OpenCalls.OpenCall call, WaitGraph graph) {
    WaitPoint point =
        new WaitPoint(
            graph, WaitPoint.Type.CALL, call.comm(), new Awaited.Meeting(call.function()));
    for (JobCommunicator.Seat seat : key.comm().seats()) {
      if (seat.state().meetings() < key.number() && countsAll(seat.member())) {
        point.expect(seat.member());
      }
    }
    return point;
  }

  private static boolean countsAll(JobRank member) {
    return member.presence() != JobRank.Presence.UNSEEN && member.state().lostRecords() == 0;
  }
}
