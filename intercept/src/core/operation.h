/* An operation, whichever door saw it: counting it and recording it. */
#ifndef MT_CORE_OPERATION_H
#define MT_CORE_OPERATION_H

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

/* Counts an operation that has its id and counter, and fills in its record. */
MT_INLINE void mt_operation_fill(struct mt_operation_record *record,
                                 const struct mt_operation *operation, uint64_t entered) {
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
  mt_head_fill(&record->head, 'o', sizeof *record, operation->id, entered);
  record->comm = mt_comm_id(operation->comm);
  record->sequence = sequence;
  record->others = others;
  record->count = operation->count;
  record->stream = (uintptr_t)operation->stream;
  record->send_buffer = (uintptr_t)operation->send_buffer;
  record->recv_buffer = (uintptr_t)operation->recv_buffer;
  record->group = operation->group;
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
  mt_operation_fill(record, operation, entered);
  thread->writer->lane.last_operation = operation->id;
  thread->writer->lane.last_operation_ticks = entered;
  /* A capture is no line of the log, so losing it loses no operation. */
  bool runs = !(operation->flags & MT_FLAG_CAPTURED);
  mt_commit_as(thread, record, sizeof *record, runs ? MT_OPERATIONS : MT_OTHERS,
               mt_comm_keep(operation->comm));
}

/* The same for one that is neither captured nor a replay, on a quick lane with room. */
MT_INLINE void mt_operation_append(struct mt_lane *lane, const struct mt_operation *operation,
                                   uint64_t now) {
  struct mt_operation_record *record = (void *)lane->cursor;
  mt_operation_fill(record, operation, now);
  lane->last_operation = operation->id;
  lane->last_operation_ticks = now;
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
