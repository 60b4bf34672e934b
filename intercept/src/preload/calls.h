/* What a wrapper does before and after the real function, for each kind in functions.def. */
#ifndef MT_PRELOAD_CALLS_H
#define MT_PRELOAD_CALLS_H

#include "core/brief.h"
#include "core/nccl.h"
#include "core/recorder.h"
#include "core/unmatched.h"
#include "preload/lifetime.h"
#include "progress/progress.h"

/* Enters a call of the application. NULL if NCCL itself made it, or nothing is being recorded. */
MT_INLINE struct mt_thread *mt_enter(void) {
  struct mt_thread *thread = mt_thread();
  if (MT_UNLIKELY(!thread || thread->inside)) return NULL;
  thread->inside = true;
  return thread;
}

MT_INLINE struct mt_operation mt_operation_called(const struct mt_thread *thread,
                                                  struct mt_comm *comm, enum mt_kind kind,
                                                  int flags, const struct mt_arguments *a) {
  return (struct mt_operation){
      .comm = comm,
      .count = a->count,
      .stream = a->stream,
      .send_buffer = flags & MT_FLAG_BCAST ? a->recv_buffer : a->send_buffer,
      .recv_buffer = a->recv_buffer,
      .group = thread->group,
      .peer = a->peer,
      .reduction = a->reduction,
      .data_type = a->data_type,
      .kind = (uint8_t)kind,
      .flags = (uint8_t)(flags | MT_FLAG_PRELOAD),
  };
}

/* For a thread from mt_enter. `operation` must last until mt_operation_leave. */
void mt_operation_enter(struct mt_thread *thread, struct mt_operation *operation, enum mt_kind kind,
                        int flags, const struct mt_arguments *a);
MT_APART void mt_operation_leave(struct mt_thread *thread, int result);

/* Does mt_enter and mt_operation_enter for an ordinary call; else nothing, and returns false. */
MT_INLINE bool mt_operation_enter_quickly(struct mt_thread *thread, struct mt_operation *operation,
                                          enum mt_kind kind, int flags,
                                          const struct mt_arguments *a) {
  uint64_t now;
  if (MT_UNLIKELY(!mt_quick_now(thread, sizeof(struct mt_operation_record), &now))) return false;
  if (MT_UNLIKELY(thread->inside || MT_LOAD(mt_unmatched_needed))) return false;
  struct mt_lane *lane = thread->quick_lane;
  struct mt_comm *comm = mt_comm_hinted(a->comm);
  if (MT_UNLIKELY(!comm || !MT_LOAD(comm->examined))) return false;
  thread->inside = true;
  /* Nothing takes this copy's address, so what is constant in it costs no instruction. */
  struct mt_operation called = mt_operation_called(thread, comm, kind, flags, a);
  called.counter = mt_operation_counter(&called);
  called.id = mt_lane_new_id(lane, mt_comm_seat(comm));
  *operation = called;
  thread->operation = operation;
  mt_operation_append(lane, &called, now);
  mt_progress_add(thread, operation);
  mt_progress_call(thread, now);
  return true;
}

/* Only after mt_operation_enter_quickly. */
MT_INLINE void mt_operation_leave_quickly(struct mt_thread *thread,
                                          const struct mt_operation *operation, int result) {
  uint64_t now = mt_counter_ticks();
  struct mt_lane *lane = thread->quick_lane;
  const size_t stop_size = sizeof(struct mt_head);
  const size_t size = sizeof(struct mt_return_record);
  if (MT_UNLIKELY(result != MT_SUCCESS) ||
      MT_UNLIKELY(!mt_lane_ready(lane, stop_size + size, now))) {
    mt_operation_leave(thread, result);
    return;
  }
  char *at = lane->cursor;
  uint64_t group_api = thread->ends_with_call;
  bool last = MT_LIKELY(lane->last.id == operation->id);
  if (last && MT_LIKELY(group_api) && mt_brief_fits(lane, group_api, now)) {
    mt_brief_append(lane, 'F', group_api, now);
  } else if (group_api) {
    mt_head_fill((void *)at, 'e', stop_size, group_api, now);
    mt_return_fill((void *)(at + stop_size), operation->id, MT_SUCCESS, now);
    mt_lane_append_two(lane, at, stop_size, size);
  } else if (last && mt_brief_fits(lane, operation->id, now)) {
    mt_brief_append(lane, 'R', operation->id, now);
  } else {
    mt_return_fill((void *)at, operation->id, MT_SUCCESS, now);
    mt_lane_append(lane, at, size, MT_OTHERS);
  }
  mt_progress_return(thread, false);
  thread->ends_with_call = 0;
  thread->operation = NULL;
  thread->inside = false;
}

/* Any other call in progress. */
struct mt_frame {
  struct mt_call call;
  struct mt_thread *thread; /* NULL if it is not recorded as it happens */
  uint64_t id;              /* 0 if it has no record */
  uint64_t early_since;     /* ticks, if it was made before there was a queue */
  uintptr_t nccl;
  struct mt_keep keep;
};

void mt_group_enter(struct mt_frame *frame, int levels, const struct mt_arguments *a);
void mt_group_leave(struct mt_frame *frame, int result);
void mt_create_enter(struct mt_frame *frame, enum mt_creation how, const struct mt_arguments *a);
void mt_create_leave(struct mt_frame *frame, int result);
void mt_end_enter(struct mt_frame *frame, enum mt_ending how, const struct mt_arguments *a);
void mt_traffic_enter(struct mt_frame *frame, enum mt_trait trait, const struct mt_arguments *a);
void mt_call_enter(struct mt_frame *frame, uintptr_t caller, const struct mt_arguments *a);
void mt_call_leave(struct mt_frame *frame, int result);

#endif
