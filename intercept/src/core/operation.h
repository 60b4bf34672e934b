/* An operation, whichever door saw it: counting it and recording it. */
#ifndef MT_CORE_OPERATION_H
#define MT_CORE_OPERATION_H

#include "core/brief.h"
#include "core/comm.h"

struct mt_operation {
  uint64_t id;
  struct mt_comm *comm; /* may be NULL */
  struct mt_counter *counter;
  uint64_t count;
  const void *stream;
  const void *send_buffer;
  const void *recv_buffer;
  uint64_t group;
  int peer;
  int reduction;
  int data_type;
  uint8_t kind;
  uint8_t flags;
};

MT_INLINE bool mt_kind_has_peer(unsigned kind) {
  return kind == MT_SEND || kind == MT_RECV || kind == MT_SEND_RECV;
}

MT_INLINE bool mt_kind_has_root(unsigned kind) {
  return kind == MT_REDUCE || kind == MT_BROADCAST || kind == MT_GATHER || kind == MT_SCATTER;
}

/* Whether NCCL turns it into sends and receives, and tells the plugin only of those. */
MT_INLINE bool mt_kind_is_composite(unsigned kind) {
  return kind == MT_SEND_RECV || kind == MT_ALL_TO_ALL || kind == MT_GATHER || kind == MT_SCATTER;
}

MT_INLINE struct mt_counter *mt_operation_counter(const struct mt_operation *operation) {
  if (!operation->comm) return NULL;
  if (!mt_kind_has_peer(operation->kind)) return &operation->comm->collectives;
  return mt_comm_peer_counter(operation->comm, operation->peer, operation->kind == MT_RECV);
}

/* Counts an operation that has its id and counter, and returns what later records may refer to. */
MT_INLINE struct mt_last_operation mt_operation_count(const struct mt_operation *operation,
                                                      uint64_t entered) {
  struct mt_counter *counter = operation->counter;
  uint64_t sequence = 0;
  uint64_t others = 0;
  if (MT_LIKELY(counter)) {
    bool replay = operation->flags & MT_FLAG_REPLAY;
    _Atomic uint64_t *own = replay ? &counter->replays : &counter->direct;
    sequence = operation->flags & MT_FLAG_CAPTURED
                   ? MT_LOAD(*own)
                   : atomic_fetch_add_explicit(own, 1, memory_order_relaxed);
    others = replay ? MT_LOAD(counter->direct) : MT_LOAD(counter->replays);
  }
  return (struct mt_last_operation){
      .id = operation->id,
      .ticks = entered,
      .sequence = sequence,
      .others = others,
      .comm = mt_comm_id(operation->comm),
      .stream = (uintptr_t)operation->stream,
      .group = operation->group,
  };
}

MT_INLINE void mt_operation_fill(struct mt_operation_record *record,
                                 const struct mt_operation *operation,
                                 const struct mt_last_operation *counted) {
  mt_head_fill(&record->head, 'o', sizeof *record, counted->id, counted->ticks);
  record->comm = counted->comm;
  record->sequence = counted->sequence;
  record->others = counted->others;
  record->count = operation->count;
  record->stream = counted->stream;
  record->send_buffer = (uintptr_t)operation->send_buffer;
  record->recv_buffer = (uintptr_t)operation->recv_buffer;
  record->group = counted->group;
  record->peer = operation->peer;
  record->reduction = operation->reduction;
  record->kind = operation->kind;
  record->flags = operation->flags;
  record->data_type = (int16_t)operation->data_type;
}

/* Counts and records an operation. It was entered at `entered`, no later than `now`. */
MT_INLINE void mt_operation_record(struct mt_thread *thread, struct mt_operation *operation,
                                   uint64_t entered, uint64_t now) {
  operation->counter = mt_operation_counter(operation); /* may allocate, so before any lock */
  struct mt_operation_record *record = mt_reserve(thread, sizeof *record, now);
  struct mt_lane *lane = &thread->writer->lane;
  lane->last = mt_operation_count(operation, entered);
  mt_operation_fill(record, operation, &lane->last);
  /* A capture is no line of the log, so losing it loses no operation. */
  bool runs = !(operation->flags & MT_FLAG_CAPTURED);
  mt_commit_as(thread, record, sizeof *record, runs ? MT_OPERATIONS : MT_OTHERS,
               mt_comm_keep(operation->comm));
}

MT_INLINE bool mt_operation_follows(const struct mt_lane *lane,
                                    const struct mt_last_operation *next) {
  const struct mt_last_operation *last = &lane->last;
  return !((next->sequence - last->sequence - 1) | (next->others ^ last->others) |
           (next->comm ^ last->comm) | (next->stream ^ last->stream) |
           (next->group ^ last->group)) &&
         mt_brief_fits(lane, next->id, next->ticks);
}

MT_INLINE void mt_operation_append_briefly(struct mt_lane *lane,
                                           const struct mt_operation *operation, uint64_t now) {
  struct mt_brief_operation_record *record = (void *)lane->cursor;
  mt_brief_fill(&record->head, 'O', sizeof *record, lane, operation->id, now);
  record->count = operation->count;
  record->send_buffer = (uintptr_t)operation->send_buffer;
  record->recv_buffer = (uintptr_t)operation->recv_buffer;
  record->peer = operation->peer;
  record->reduction = operation->reduction;
  record->kind = operation->kind;
  record->flags = operation->flags;
  record->data_type = (int16_t)operation->data_type;
  lane->last.id = operation->id;
  lane->last.ticks = now;
  lane->last.sequence++;
  mt_lane_append(lane, record, sizeof *record, MT_OPERATIONS);
}

/* As mt_operation_record, for neither a capture nor a replay, on a quick lane with room. */
MT_INLINE void mt_operation_append(struct mt_lane *lane, const struct mt_operation *operation,
                                   uint64_t now) {
  struct mt_last_operation counted = mt_operation_count(operation, now);
  if (MT_LIKELY(mt_operation_follows(lane, &counted))) {
    mt_operation_append_briefly(lane, operation, now);
    return;
  }
  struct mt_operation_record *record = (void *)lane->cursor;
  mt_operation_fill(record, operation, &counted);
  lane->last = counted;
  mt_lane_append(lane, record, sizeof *record, MT_OPERATIONS);
}

/* The preload had recorded the operation before NCCL said that it is only being captured. */
static inline void mt_operation_was_captured(struct mt_thread *thread,
                                             struct mt_operation *operation) {
  if (operation->flags & MT_FLAG_CAPTURED) return;
  operation->flags |= MT_FLAG_CAPTURED;
  if (operation->counter) atomic_fetch_sub(&operation->counter->direct, 1);
  mt_record_bare(thread, 'g', operation->id, mt_comm_keep(operation->comm));
}

#endif
