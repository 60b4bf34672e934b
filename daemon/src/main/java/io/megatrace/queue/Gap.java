package io.megatrace.queue;

import io.megatrace.event.Loss;
import io.megatrace.event.Operation;
import io.megatrace.record.Column;
import io.megatrace.record.ControlLayout;
import io.megatrace.record.EventBatch;
import io.megatrace.record.LaneContext;
import io.megatrace.record.MalformedRecordException;
import io.megatrace.record.RawRecord;
import io.megatrace.record.RecordDecoder;
import io.megatrace.record.Tally;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Records that a lane lacks, and those of them that the shelves had kept. It is delivered whole.
 *
 * @param vanished records that were written and then deleted
 * @param dropped records that found the ring full, those recovered included
 */
record Gap(Tally vanished, Tally dropped, EventBatch rows, List<Recovered> recovered, long time) {
  /** A record from the shelves. */
  record Recovered(int seat, long ticks, boolean operation, int row) {}

  /** Finds what is left of the lane's drops after {@code reported}, up to {@code dropped}. */
  static Gap of(
      ControlLayout control, int lane, Tally vanished, Tally reported, Tally dropped, long time)
      throws MalformedRecordException {
    Tally count = dropped.beyond(reported);
    List<Recovered> recovered = new ArrayList<>();
    EventBatch rows = new EventBatch();
    List<Long> captured = new ArrayList<>();
    if (count.total() > 0) {
      RecordDecoder decoder =
          new RecordDecoder(Manifest.functionList(control), Operation.RECOVERED);
      RawRecord raw = new RawRecord();
      for (ControlLayout.Kept kept : control.kept(lane)) {
        raw.load(kept.record());
        boolean operation = RecordDecoder.countsAsOperation(raw);
        long after = operation ? reported.operations() : reported.others();
        long upTo = operation ? dropped.operations() : dropped.others();
        if (kept.ordinal() > after && kept.ordinal() <= upTo) {
          if (raw.letter() == RecordDecoder.CAPTURED) {
            captured.add(raw.id());
          }
          recovered.add(new Recovered(raw.seat(), raw.ticks(), operation, rows.size()));
          decoder.decode(raw, LaneContext.of(kept), rows);
        }
      }
    }
    captured.forEach(rows::markCaptured);
    recovered.sort(Comparator.comparingLong(Recovered::ticks));
    return new Gap(vanished, count, rows, recovered, time);
  }

  /** The losses first, since what the shelves kept is the newest of the gap. */
  void deliver(ProcessRanks seats) {
    List<Recovered> events =
        recovered.stream().filter(one -> rows.type(one.row()) != EventBatch.EMPTY).toList();
    long first = events.isEmpty() ? time : rows.get(events.get(0).row(), Column.TIME);
    if (vanished.total() > 0) {
      seats.lose(new Loss(first, vanished.total(), vanished.operations(), Loss.Cause.DAMAGED));
    }
    long operations = recovered.stream().filter(Recovered::operation).count();
    Tally lost = dropped.beyond(new Tally(operations, recovered.size() - operations));
    if (lost.total() > 0) {
      seats.lose(new Loss(first, lost.total(), lost.operations(), Loss.Cause.RING_FULL));
    }
    events.forEach(one -> seats.deliver(one.seat(), rows, one.row(), one.row() + 1));
  }
}
