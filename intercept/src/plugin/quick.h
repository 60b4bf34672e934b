/*
 * The events of an ordinary collective, on the caller's thread. NCCL's own work leaves our code
 * cold at every call, so each instruction here counts. Whatever is out of the ordinary makes these
 * return false with nothing done, and goes the general way, through events.c.
 *
 * They write short records, which lean on the lane's last operation record for what they leave out
 * and keep an operation near 300 bytes. io.megatrace.record.SpanDecoder mirrors them.
 */
#ifndef MT_PLUGIN_QUICK_H
#define MT_PLUGIN_QUICK_H

#include "plugin/abi.h"
#include "plugin/events.h"
#include "plugin/links.h"
#include "plugin/names.h"

MT_RECORD mt_group_api_record {
  struct mt_head head;
  uint64_t comm;
  int16_t depth;
  int16_t captured;
};

MT_RECORD mt_short_api_record {
  struct mt_head head;
  uint64_t parent;
};

MT_RECORD mt_short_coll_record {
  struct mt_head head;
  uint64_t parent;
  uint32_t seq;
  uint32_t plan;
  uint64_t count;       /* in bytes if it is not the operation's; from here on only if needed */
  uint64_t send_buffer; /* from here on only if the preload has not recorded them */
  uint64_t recv_buffer;
};

/* Enough for an operation and its API span. */
enum { MT_QUICK_ROOM = sizeof(struct mt_operation_record) + sizeof(struct mt_short_api_record) };

/* The thread's own lane if it can take records of this moment as it stands, else NULL. */
MT_INLINE struct mt_lane *mt_quick_lane(const struct mt_thread *thread, uint64_t *now) {
  if (MT_UNLIKELY(!thread || thread->shares)) return NULL;
  *now = mt_ticks();
  return MT_LIKELY(mt_lane_ready(&thread->writer->lane, MT_QUICK_ROOM, *now))
             ? &thread->writer->lane
             : NULL;
}

MT_INLINE struct mt_comm *mt_quick_comm(const void *value) {
  struct mt_context *context = mt_context(value);
  return MT_LIKELY(context) ? MT_LOAD(context->comm) : NULL;
}

MT_INLINE uint32_t mt_plan(const struct abi_plan *how) {
  return how->channels | (uint32_t)how->warps << 8 |
         (uint32_t)mt_name(MT_ALGORITHMS, how->algorithm) << 16 |
         (uint32_t)mt_name(MT_PROTOCOLS, how->protocol) << 24;
}

MT_INLINE bool mt_quick_group(void **handle) {
  struct mt_thread *thread = mt_this_thread;
  if (MT_UNLIKELY(!thread || !mt_frugal())) return false;
  mt_plan_begin(thread);
  *handle = NULL;
  return true;
}

MT_INLINE bool mt_quick_group_api(const void *context, void **handle,
                                  const struct abi_descriptor *d) {
  struct mt_thread *thread = mt_this_thread;
  struct mt_comm *comm = mt_quick_comm(context);
  uint64_t now;
  struct mt_lane *lane = mt_quick_lane(thread, &now);
  if (MT_UNLIKELY(!lane || !comm || d->group_api.captured)) return false;
  uint64_t id = mt_lane_new_id(
      lane, thread->operation ? mt_id_seat(thread->operation->id) : mt_comm_seat(comm));
  mt_group_api_begin(thread, id, d->group_api.depth, false);
  struct mt_group_api_record *record = (void *)lane->cursor;
  mt_head_fill(&record->head, 'p', sizeof *record, id, now);
  record->comm = mt_comm_id(comm);
  record->depth = (int16_t)d->group_api.depth;
  record->captured = false;
  mt_lane_append(lane, record, sizeof *record, MT_OTHERS);
  *handle = mt_handle(id, false);
  return true;
}

/* Records the collective that no wrapper saw, and returns its id; or 0 if it is not ordinary. */
MT_INLINE uint64_t mt_quick_operation(struct mt_thread *thread, const void *context,
                                      const struct abi_descriptor *d, uint64_t now) {
  struct mt_operation operation = {
      .comm = mt_quick_comm(context),
      .count = d->coll_api.count,
      .stream = d->coll_api.stream,
      .group = mt_unintercepted_group(thread, false),
      .reduction = MT_UNKNOWN,
      .data_type = mt_name(MT_DATA_TYPES, d->coll_api.data_type),
      .kind = mt_name(MT_FUNCTIONS, d->coll_api.function),
  };
  if (MT_UNLIKELY(!operation.comm || thread->stranger || operation.kind > MT_BROADCAST ||
                  operation.data_type == MT_UNKNOWN_NAME)) {
    return 0;
  }
  operation.peer = mt_kind_has_root(operation.kind) ? d->coll_api.root : MT_UNKNOWN;
  operation.counter = &operation.comm->collectives;
  operation.id = mt_lane_new_id(&thread->writer->lane, mt_comm_seat(operation.comm));
  mt_operation_fill((void *)thread->writer->lane.cursor, &operation, now);
  thread->writer->lane.last_operation = operation.id;
  mt_lane_append(&thread->writer->lane, thread->writer->lane.cursor,
                 sizeof(struct mt_operation_record), MT_OPERATIONS);
  return operation.id;
}

/* NCCL passes the caller's arguments on as they are, so the span has nothing to add to them. */
MT_INLINE bool mt_quick_coll_api(const void *context, void **handle,
                                 const struct abi_descriptor *d) {
  struct mt_thread *thread = mt_this_thread;
  uint64_t now;
  struct mt_lane *lane = mt_quick_lane(thread, &now);
  if (MT_UNLIKELY(!lane || d->coll_api.captured || !MT_LOAD(mt_links))) return false;
  uint64_t operation =
      thread->operation ? thread->operation->id : mt_quick_operation(thread, context, d, now);
  if (MT_UNLIKELY(!operation || lane->last_operation != operation)) return false;
  uint64_t id = mt_lane_new_id(lane, mt_id_seat(operation));
  struct mt_short_api_record *record = (void *)lane->cursor;
  mt_head_fill(&record->head, 'a', sizeof *record, id, now);
  record->parent = mt_handle_id(d->parent);
  mt_lane_append(lane, record, sizeof *record, MT_OTHERS);
  mt_link_set(id, operation);
  *handle = mt_handle(id, false);
  thread->quick = (struct mt_quick_call){*handle, operation, d->coll_api.count};
  return true;
}

MT_INLINE bool mt_quick_coll(void **handle, const struct abi_descriptor *d) {
  struct mt_thread *thread = mt_this_thread;
  const struct abi_collective *what = &d->coll.what;
  uint64_t now;
  struct mt_lane *lane = mt_quick_lane(thread, &now);
  if (MT_UNLIKELY(!lane || !d->parent || d->parent != thread->quick.api ||
                  lane->last_operation != thread->quick.operation || what->seq > UINT32_MAX)) {
    return false;
  }
  size_t size = offsetof(struct mt_short_coll_record, count);
  struct mt_short_coll_record *record = (void *)lane->cursor;
  if (what->count != thread->quick.count || !thread->operation) {
    record->count = what->count;
    size = offsetof(struct mt_short_coll_record, send_buffer);
  }
  if (!thread->operation) {
    record->send_buffer = (uintptr_t)what->send_buffer;
    record->recv_buffer = (uintptr_t)what->recv_buffer;
    size = sizeof *record;
  }
  uint64_t id = mt_lane_new_id(lane, mt_id_seat(thread->quick.operation));
  mt_head_fill(&record->head, 'l', size, id, now);
  record->parent = (uintptr_t)d->parent & MT_ID_MASK;
  record->seq = (uint32_t)what->seq;
  record->plan = mt_plan(&d->coll.how);
  mt_lane_append(lane, record, size, MT_OTHERS);
  if (mt_settings.mask != MT_MASK_CALLS) mt_link_set(id, thread->quick.operation);
  *handle = mt_handle(id, false);
  return true;
}

MT_INLINE bool mt_quick_stop(const void *handle) {
  struct mt_thread *thread = mt_this_thread;
  uint64_t id = mt_handle_id(handle);
  uint64_t now;
  struct mt_lane *lane = mt_quick_lane(thread, &now);
  if (MT_UNLIKELY(!lane || !id || thread->capturing)) return false;
  struct mt_head *head = (void *)lane->cursor;
  mt_head_fill(head, 'e', sizeof *head, id, now);
  mt_lane_append(lane, head, sizeof *head, MT_OTHERS);
  return true;
}

#endif
