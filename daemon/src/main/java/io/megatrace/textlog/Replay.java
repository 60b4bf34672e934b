package io.megatrace.textlog;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.textlog.Counters.Scope;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** One pass that turns a rank's lines into events. */
final class Replay {
  /** How far the pass is in one track. */
  private static final class Place {
    int segment;
    long callsInSegment;
    long callsAlone;
    InferredCommunicator announced;
    InferredCommunicator alone;
    final Map<LoggedSequence.Direction, Long> messages = new HashMap<>();
  }

  private final RankSurvey rank;
  private final Consumer<Event> sink;
  private final Counters counters;
  private final Place[] places;
  private final Set<InferredCommunicator> announced = new HashSet<>();
  private long nextHole;

  Replay(RankSurvey rank, Consumer<Event> sink) {
    this.rank = rank;
    this.sink = sink;
    counters = rank.dialect.counters(rank.log, rank.names);
    places = rank.tracks.stream().map(track -> new Place()).toArray(Place[]::new);
    nextHole = rank.holes.next(-1);
  }

  void run(RankInfo info) throws IOException {
    sink.accept(info);
    rank.log.forEach(this::emit);
    if (rank.cutShort || rank.tracks.stream().anyMatch(Replay::endsUnplaced)) {
      sink.accept(new Loss(rank.log.lastTime(), 0, 0, Loss.Cause.GAP));
    }
  }

  /** Its peers would otherwise seem to wait for calls that could not be matched with theirs. */
  private static boolean endsUnplaced(LoggedSequence track) {
    return track.comm != null && !track.segments.isEmpty() && track.last().comm == null;
  }

  private void emit(long index, LogLine line) {
    long skipped = line.opCount == LogLine.ABSENT ? 0 : counters.of(line).advance(index, line) - 1;
    if (skipped > 0 || index == nextHole) {
      long lost = Math.max(0, skipped);
      sink.accept(new Loss(line.time, lost, lost, Loss.Cause.GAP));
      nextHole = rank.holes.next(index);
    }
    LoggedSequence track = rank.trackOf(line);
    if (line.kind.pointToPoint()) {
      emitMessage(index, line, track, places[track.position]);
    } else {
      emitCollective(index, line, track, places[track.position]);
    }
  }

  private void emitCollective(long index, LogLine line, LoggedSequence track, Place place) {
    while (track.segments.get(place.segment).lastIndex < index) {
      place.segment++;
      place.callsInSegment = 0;
    }
    Segment segment = track.segments.get(place.segment);
    if (segment.comm == null || index < segment.firstIndex) {
      long sequence = track.number(line, place.callsAlone++);
      emit(index, line, track, alone(track, place), sequence, Event.UNKNOWN);
    } else {
      long sequence = track.number(line, place.callsInSegment++) + segment.offset;
      emit(index, line, track, segment.comm, sequence, Event.UNKNOWN);
    }
  }

  private void emitMessage(long index, LogLine line, LoggedSequence track, Place place) {
    InferredCommunicator comm = track.comm == null ? alone(track, place) : track.comm;
    long counted = place.messages.merge(LoggedSequence.Direction.of(line), 1L, Long::sum) - 1;
    boolean numbered = rank.dialect.scope() == Scope.CHANNEL && line.opCount != LogLine.ABSENT;
    if (comm.peersKnown && numbered && line.peer != LogLine.ABSENT) {
      emit(index, line, track, comm, line.opCount - rank.dialect.first(), line.peer);
    } else {
      emit(index, line, track, comm, counted, comm.pair ? 1 - comm.rankOf(track) : Event.UNKNOWN);
    }
  }

  /** A communicator for calls that are matched with no other rank's. */
  private InferredCommunicator alone(LoggedSequence track, Place place) {
    if (place.alone == null) {
      long id = Mixer.of(Mixer.of(rank.log.rank, track.position), 1);
      place.alone = new InferredCommunicator(id, true, "", List.of(track));
    }
    return place.alone;
  }

  private void emit(
      long index,
      LogLine line,
      LoggedSequence track,
      InferredCommunicator comm,
      long sequence,
      int peer) {
    Place place = places[track.position];
    if (place.announced != comm && announced.add(comm)) {
      sink.accept(ready(line.time, comm, track));
    }
    place.announced = comm;
    sink.accept(
        new Operation(
            line.time,
            index + 1,
            0,
            comm.id,
            line.kind,
            line.opCount == LogLine.ABSENT ? sequence : line.opCount,
            sequence,
            line.count,
            Event.UNKNOWN,
            Event.UNKNOWN,
            peer,
            rank.log.lanes.get(line.lane).stream(),
            0,
            0,
            0,
            comm.guessed ? Operation.GUESSED_COMM : 0));
  }

  private static CommReady ready(long time, InferredCommunicator comm, LoggedSequence track) {
    int size = comm.members.size();
    return new CommReady(
        time, comm.id, size, comm.rankOf(track), Event.UNKNOWN, 0, 0, comm.label, false);
  }
}
