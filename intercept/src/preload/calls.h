/* What a wrapper does before and after the real function, for each kind in functions.def. */
#ifndef MT_PRELOAD_CALLS_H
#define MT_PRELOAD_CALLS_H

#include "core/unmatched.h"
#include "preload/lifetime.h"

/* Enters a call of the application. NULL if NCCL itself made it, or nothing is being recorded. */
MT_INLINE struct mt_thread *mt_enter(void) {
  struct mt_thread *thread = mt_thread();
  if (MT_UNLIKELY(!thread || thread->inside)) return NULL;
  thread->inside = true;
  return thread;
}

MT_INLINE void mt_operation_enter(struct mt_thread *thread, struct mt_operation *operation,
                                  enum mt_kind kind, int flags, const struct mt_arguments *a) {
  struct mt_comm *comm = mt_comm_find(a->comm);
  if (MT_UNLIKELY(!comm || !MT_LOAD(comm->examined))) {
    comm = mt_comm_first_use(thread, a->comm, a->nccl);
    if (thread->stranger) return;
  }
  *operation = (struct mt_operation){
      .id = mt_new_id(thread, mt_comm_seat(comm)),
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
  uint64_t now = mt_ticks();
  mt_operation_record(thread, operation, now, now);
  thread->operation = operation;
  if (MT_UNLIKELY(MT_LOAD(mt_unmatched_needed)) && !mt_kind_is_composite(kind))
    mt_unmatched_add(operation);
}

MT_INLINE void mt_operation_leave(struct mt_thread *thread, int result) {
  const struct mt_operation *operation = thread->operation;
  if (MT_LIKELY(operation)) {
    mt_record_return(thread, operation->id, result, mt_ticks(), mt_comm_keep(operation->comm));
    if (MT_UNLIKELY(mt_failed(result)) && MT_LOAD(mt_unmatched_needed))
      mt_unmatched_withdraw(operation->id);
  }
  thread->operation = NULL;
  thread->stranger = NULL;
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
void mt_call_enter(struct mt_frame *frame, uintptr_t caller, const struct mt_arguments *a);
void mt_call_leave(struct mt_frame *frame, int result);

#endif
