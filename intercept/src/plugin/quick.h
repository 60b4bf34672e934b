/*
 * The events of an ordinary collective, on the caller's thread. NCCL's own work leaves our code
 * cold at every call, so each instruction here counts. These serve up to `gpu`. Whatever is
 * out of the ordinary makes them return false with nothing done, and goes the general way, through
 * events.c.
 *
 * A reading of the counter costs more than the rest of a record, so events that NCCL sends within
 * nanoseconds of each other share one. A CollApi span is an instant at the
 * time of its operation, and a lone call's GroupApi span begins and ends with the call.
 *
 * They write short records, which lean on the lane's last operation record for what they leave out.
 * SpanDecoder and PluginCallDecoder, in io.megatrace.record, mirror them. Where they can, they
 * write brief ones instead.
 */
#ifndef MT_PLUGIN_QUICK_H
#define MT_PLUGIN_QUICK_H

#include "core/brief.h"
#include "plugin/abi.h"
#include "plugin/events.h"
#include "plugin/links.h"
#include "plugin/names.h"
#include "plugin/operations.h"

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

/* A CollApi span's start and stop. */
enum { MT_API_BYTES = sizeof(struct mt_short_api_record) + sizeof(struct mt_head) };

MT_INLINE struct mt_comm *mt_quick_comm(const void *value) {
  struct mt_context *context = mt_context(value);
  return MT_LIKELY(context) ? MT_LOAD(context->comm) : NULL;
}

MT_INLINE uint32_t mt_plan(const struct abi_plan *how, uint8_t algorithm, uint8_t protocol) {
  return how->channels | (uint32_t)how->warps << 8 | (uint32_t)algorithm << 16 |
         (uint32_t)protocol << 24;
}

/* Lets the span's children find its operation, and returns the flags for its handle. */
MT_INLINE uint64_t mt_quick_link(uint64_t id, uint64_t operation) {
  if (MT_LIKELY(mt_handle_can_name(id, operation))) return mt_handle_naming(id, operation);
  if (MT_LOAD(mt_links)) mt_link_set(id, operation);
  return 0;
}

/* Whether the intercepted operation is the last on the quick lane, and `size` bytes can follow. */
MT_INLINE bool mt_quick_follows(const struct mt_thread *thread, size_t size) {
  const struct mt_lane *lane = thread->quick_lane;
  return MT_LIKELY(lane) && MT_LIKELY(size <= lane->room) &&
         MT_LIKELY(lane->last.id == thread->operation->id);
}

MT_INLINE bool mt_quick_group(void **handle) {
  struct mt_thread *thread = mt_this_thread;
  if (MT_UNLIKELY(!thread)) return false;
  mt_plan_begin(thread);
  *handle = NULL;
  return true;
}

MT_INLINE void mt_short_group_api(struct mt_lane *lane, uint64_t id, uint64_t comm, int depth,
                                  uint64_t ticks) {
  struct mt_group_api_record *record = (void *)lane->cursor;
  mt_head_fill(&record->head, 'p', sizeof *record, id, ticks);
  record->comm = comm;
  record->depth = (int16_t)depth;
  record->captured = false;
  mt_lane_append(lane, record, sizeof *record, MT_OTHERS);
}

/* NCCL passes the caller's arguments on as they are, so the span has nothing to add to them. */
MT_INLINE void *mt_short_api(struct mt_thread *thread, struct mt_lane *lane,
                             const struct abi_descriptor *d, uint64_t operation, uint64_t ticks) {
  uint64_t id = mt_lane_new_id(lane, mt_id_seat(operation));
  void *api = mt_handle(id, mt_quick_link(id, operation) | MT_SETTLED_HANDLE);
  thread->quick = (struct mt_quick_call){api, operation, d->coll_api.count};
  uint64_t parent = mt_handle_id(d->parent);
  if (parent == id - MT_ID_STEP && mt_brief_fits(lane, id, ticks)) {
    mt_brief_append(lane, 'A', id, ticks);
    return api;
  }
  struct mt_short_api_record *record = (void *)lane->cursor;
  record->parent = parent;
  mt_head_fill(&record->head, 'a', sizeof *record, id, ticks);
  mt_head_fill((void *)(record + 1), 'e', sizeof(struct mt_head), id, ticks);
  mt_lane_append_two(lane, record, sizeof *record, sizeof(struct mt_head));
  return api;
}

/* These two are for a thread whose call a wrapper has recorded. */

MT_INLINE bool mt_quick_intercepted_group_api(void **handle, const struct abi_descriptor *d) {
  struct mt_thread *thread = mt_this_thread;
  const struct mt_operation *operation = thread->operation;
  if (MT_UNLIKELY(!mt_quick_follows(thread, sizeof(struct mt_group_api_record))) ||
      MT_UNLIKELY(d->group_api.captured) || MT_UNLIKELY(!operation->comm) ||
      MT_UNLIKELY(thread->ends_with_call)) {
    return false;
  }
  struct mt_lane *lane = thread->quick_lane;
  int depth = d->group_api.depth;
  bool lone = MT_LIKELY(depth == 1);
  uint64_t id = mt_lane_new_id(lane, mt_id_seat(operation->id));
  uint64_t ticks = lane->last.ticks;
  mt_group_api_begin(thread, id, depth, false);
  if (lone && mt_brief_fits(lane, id, ticks)) {
    mt_brief_append(lane, 'P', id, ticks);
  } else {
    mt_short_group_api(lane, id, MT_LOAD(operation->comm->id), depth, ticks);
  }
  if (lone) thread->ends_with_call = id;
  *handle = mt_handle(id, lone ? MT_SETTLED_HANDLE : 0);
  return true;
}

MT_INLINE bool mt_quick_intercepted_api(void **handle, const struct abi_descriptor *d) {
  struct mt_thread *thread = mt_this_thread;
  if (MT_UNLIKELY(!mt_quick_follows(thread, MT_API_BYTES)) || MT_UNLIKELY(d->coll_api.captured))
    return false;
  struct mt_lane *lane = thread->quick_lane;
  *handle = mt_short_api(thread, lane, d, lane->last.id, lane->last.ticks);
  return true;
}

/* These two are for a call that no wrapper saw. */

MT_INLINE bool mt_quick_group_api(const void *context, void **handle,
                                  const struct abi_descriptor *d) {
  struct mt_thread *thread = mt_this_thread;
  uint64_t now;
  if (MT_UNLIKELY(!mt_quick_now(thread, sizeof(struct mt_group_api_record), &now))) return false;
  struct mt_comm *comm = mt_quick_comm(context);
  if (MT_UNLIKELY(!comm) || MT_UNLIKELY(d->group_api.captured)) return false;
  int depth = d->group_api.depth;
  uint64_t id = mt_lane_new_id(thread->quick_lane, MT_LOAD(comm->seat));
  mt_group_api_begin(thread, id, depth, false);
  mt_short_group_api(thread->quick_lane, id, MT_LOAD(comm->id), depth, now);
  *handle = mt_handle(id, 0);
  if (MT_LIKELY(depth == 1)) thread->lone_since = now;
  return true;
}

/* Records the operation, too. */
MT_INLINE bool mt_quick_api(const void *context, void **handle, const struct abi_descriptor *d) {
  struct mt_thread *thread = mt_this_thread;
  if (MT_UNLIKELY(!thread) || MT_UNLIKELY(!thread->quick_lane)) return false;
  struct mt_lane *lane = thread->quick_lane;
  uint64_t now = MT_LIKELY(thread->lone_since) ? thread->lone_since : mt_counter_ticks();
  thread->lone_since = 0;
  if (MT_UNLIKELY(!mt_lane_ready(lane, sizeof(struct mt_operation_record) + MT_API_BYTES, now)) ||
      MT_UNLIKELY(d->coll_api.captured) || MT_UNLIKELY(thread->stranger)) {
    return false;
  }
  struct mt_comm *comm = mt_quick_comm(context);
  uint8_t kind;
  uint8_t data_type;
  if (MT_UNLIKELY(!comm || !mt_name_recall(MT_FUNCTIONS, d->coll_api.function, &kind) ||
                  !mt_name_recall(MT_DATA_TYPES, d->coll_api.data_type, &data_type) ||
                  kind > MT_BROADCAST || data_type == MT_UNKNOWN_NAME)) {
    return false;
  }
  struct mt_operation operation = {
      .id = mt_lane_new_id(lane, MT_LOAD(comm->seat)),
      .comm = comm,
      .counter = &comm->collectives,
      .count = d->coll_api.count,
      .stream = d->coll_api.stream,
      .group = mt_unintercepted_group(thread, false),
      .peer = mt_kind_has_root(kind) ? d->coll_api.root : MT_UNKNOWN,
      .reduction = MT_UNKNOWN,
      .data_type = data_type,
      .kind = kind,
  };
  mt_operation_append(lane, &operation, now);
  *handle = mt_short_api(thread, lane, d, operation.id, now);
  mt_progress_add_uncaptured(thread, comm, operation.stream, operation.id);
  return true;
}

MT_INLINE void mt_brief_coll(const struct mt_thread *thread, const struct abi_collective *what,
                             uint32_t plan, uint64_t id, uint64_t ticks) {
  struct mt_lane *lane = thread->quick_lane;
  struct mt_brief_coll_record *record = (void *)lane->cursor;
  record->seq = (uint32_t)what->seq;
  record->plan = plan;
  size_t size = offsetof(struct mt_brief_coll_record, count);
  if (MT_UNLIKELY(what->count != thread->quick.count)) {
    record->count = what->count;
    size = sizeof *record;
  }
  mt_brief_fill(&record->head, 'L', size, lane, id, ticks);
  mt_lane_append(lane, record, size, MT_OTHERS);
}

MT_INLINE void mt_short_coll(const struct mt_thread *thread, const struct abi_collective *what,
                             uint32_t plan, uint64_t id, uint64_t ticks) {
  struct mt_lane *lane = thread->quick_lane;
  struct mt_short_coll_record *record = (void *)lane->cursor;
  record->plan = plan;
  record->parent = (uintptr_t)thread->quick.api & MT_ID_MASK;
  record->seq = (uint32_t)what->seq;
  size_t size = offsetof(struct mt_short_coll_record, count);
  if (!thread->operation) {
    record->count = what->count;
    record->send_buffer = (uintptr_t)what->send_buffer;
    record->recv_buffer = (uintptr_t)what->recv_buffer;
    size = sizeof *record;
  } else if (MT_UNLIKELY(what->count != thread->quick.count)) {
    record->count = what->count;
    size = offsetof(struct mt_short_coll_record, send_buffer);
  }
  mt_head_fill(&record->head, 'l', size, id, ticks);
  mt_lane_append(lane, record, size, MT_OTHERS);
}

MT_INLINE bool mt_quick_coll(void **handle, const struct abi_descriptor *d) {
  struct mt_thread *thread = mt_this_thread;
  const struct abi_collective *what = &d->coll.what;
  uint64_t now;
  if (MT_UNLIKELY(!mt_quick_now(thread, sizeof(struct mt_short_coll_record), &now))) return false;
  struct mt_lane *lane = thread->quick_lane;
  uint8_t algorithm;
  uint8_t protocol;
  if (MT_UNLIKELY(!d->parent || d->parent != thread->quick.api ||
                  lane->last.id != thread->quick.operation || what->seq > UINT32_MAX ||
                  !mt_name_recall(MT_ALGORITHMS, d->coll.how.algorithm, &algorithm) ||
                  !mt_name_recall(MT_PROTOCOLS, d->coll.how.protocol, &protocol))) {
    return false;
  }
  uint32_t plan = mt_plan(&d->coll.how, algorithm, protocol);
  uint64_t operation = thread->quick.operation;
  uint64_t id = mt_lane_new_id(lane, mt_id_seat(operation));
  *handle = mt_handle(id, mt_quick_link(id, operation));
  if (thread->operation && MT_LIKELY(((uintptr_t)d->parent & MT_ID_MASK) == id - MT_ID_STEP) &&
      mt_brief_fits(lane, id, now)) {
    mt_brief_coll(thread, what, plan, id, now);
  } else {
    mt_short_coll(thread, what, plan, id, now);
  }
  return true;
}

MT_INLINE bool mt_quick_stop(const void *handle) {
  struct mt_thread *thread = mt_this_thread;
  uint64_t now;
  if (MT_UNLIKELY(!mt_quick_now(thread, sizeof(struct mt_head), &now))) return false;
  uint64_t id = mt_handle_id(handle);
  if (MT_UNLIKELY(thread->capturing || !id)) return false;
  struct mt_lane *lane = thread->quick_lane;
  if (mt_brief_fits(lane, id, now)) {
    mt_brief_append(lane, 'E', id, now);
  } else {
    struct mt_head *head = (void *)lane->cursor;
    mt_head_fill(head, 'e', sizeof *head, id, now);
    mt_lane_append(lane, head, sizeof *head, MT_OTHERS);
  }
  mt_progress_span_stops(thread, id);
  return true;
}

#endif
