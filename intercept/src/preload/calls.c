#include "preload/calls.h"

#include "core/early_calls.h"
#include "core/function_list.h"
#include "preload/real.h"

void mt_operation_enter(struct mt_thread *thread, struct mt_operation *operation, enum mt_kind kind,
                        int flags, const struct mt_arguments *a) {
  struct mt_comm *comm = mt_comm_find(a->comm);
  if (!comm || !MT_LOAD(comm->examined)) {
    comm = mt_comm_first_use(thread, a->comm, a->nccl);
    if (thread->stranger) return;
  }
  *operation = mt_operation_called(thread, comm, kind, flags, a);
  operation->id = mt_new_id(thread, mt_comm_seat(comm));
  uint64_t now = mt_ticks();
  if (comm || !a->comm) {
    mt_operation_record(thread, operation, now, now);
  } else {
    mt_record_refusal(thread, now);
  }
  thread->operation = operation;
  if (MT_LOAD(mt_unmatched_needed) && !mt_kind_is_composite(kind)) mt_unmatched_add(operation);
  mt_progress_add(thread, operation);
  mt_progress_call(thread, now);
}

void mt_operation_leave(struct mt_thread *thread, int result) {
  const struct mt_operation *operation = thread->operation;
  if (thread->ends_with_call) mt_record_bare(thread, 'e', thread->ends_with_call, MT_KEEP_NOWHERE);
  thread->ends_with_call = 0;
  if (operation) {
    mt_record_return(thread, operation->id, result, mt_ticks(), mt_comm_keep(operation->comm));
    if (mt_failed(result) && MT_LOAD(mt_unmatched_needed)) mt_unmatched_withdraw(operation);
  }
  mt_progress_return(thread, result == MT_IN_PROGRESS);
  thread->operation = NULL;
  thread->stranger = NULL;
  thread->inside = false;
}

/* Returns its ticks. */
static uint64_t record_entry(struct mt_frame *frame, const struct mt_comm *comm,
                             struct mt_keep keep) {
  frame->id = mt_new_id(frame->thread, mt_comm_seat(comm));
  frame->keep = keep;
  uint64_t now = mt_ticks();
  mt_record_call(frame->thread, frame->id, &frame->call, mt_comm_id(comm), now, keep);
  return now;
}

void mt_call_enter(struct mt_frame *frame, uintptr_t caller, const struct mt_arguments *a) {
  if (mt_real_is_caller(caller)) return;
  if (!mt_this_thread && mt_recorder_state() == MT_IDLE) {
    frame->early_since = mt_ticks();
    return;
  }
  frame->thread = mt_enter();
  /* A watchdog's polling must not push operations off the shelves. */
  if (frame->thread) record_entry(frame, mt_comm_find(a->comm), MT_KEEP_NOWHERE);
}

void mt_traffic_enter(struct mt_frame *frame, enum mt_trait trait, const struct mt_arguments *a) {
  frame->thread = mt_enter();
  if (!frame->thread) return;
  mt_nccl_note(trait);
  record_entry(frame, mt_comm_find(a->comm), MT_KEEP_NOWHERE);
}

static void leave_early_call(const struct mt_frame *frame, int result) {
  struct mt_early_call early = {frame->call, frame->early_since, mt_ticks(), result};
  bool held = mt_early_calls_hold(&early);
  if (held && mt_recorder_state() == MT_IDLE) return;
  /* Too many to hold, or another thread has started the recorder meanwhile. */
  struct mt_thread *thread = mt_thread();
  if (thread && !held) mt_early_call_record(thread, &early);
}

void mt_call_leave(struct mt_frame *frame, int result) {
  if (frame->early_since) leave_early_call(frame, result);
  if (!frame->thread) return;
  if (frame->id) mt_record_return(frame->thread, frame->id, result, mt_ticks(), frame->keep);
  frame->thread->inside = false;
}

void mt_group_enter(struct mt_frame *frame, int levels, const struct mt_arguments *a) {
  frame->nccl = a->nccl;
  struct mt_thread *thread = frame->thread = mt_enter();
  if (!thread) return;
  bool opens = levels > 0 && thread->group_depth == 0;
  if (thread->group_depth + levels >= 0) thread->group_depth += levels;
  if (opens || thread->group_depth == 0 || mt_wraps_everything)
    mt_progress_call(thread, record_entry(frame, NULL, MT_KEEP_GENERAL));
  if (opens) thread->group = frame->id;
}

void mt_group_leave(struct mt_frame *frame, int result) {
  struct mt_thread *thread = frame->thread;
  if (thread && thread->group_depth == 0) {
    if (thread->group_creates) mt_creation_settle(thread, frame->nccl, result);
    thread->group_creates = false;
    thread->group = 0;
    mt_progress_return(thread, result == MT_IN_PROGRESS);
  }
  mt_call_leave(frame, result);
}

void mt_create_enter(struct mt_frame *frame, enum mt_creation how, const struct mt_arguments *a) {
  mt_recorder_start();
  frame->thread = mt_enter();
  frame->nccl = a->nccl;
  frame->keep = MT_KEEP_GENERAL;
  if (!frame->thread) return;
  mt_nccl_identify(a->nccl);
  frame->id = mt_creation_begin(frame->thread, &frame->call, how, a);
}

void mt_create_leave(struct mt_frame *frame, int result) {
  if (frame->thread) mt_creation_settle(frame->thread, frame->nccl, result);
  mt_call_leave(frame, result);
}

void mt_end_enter(struct mt_frame *frame, enum mt_ending how, const struct mt_arguments *a) {
  frame->thread = mt_enter();
  if (!frame->thread) return;
  struct mt_comm *comm = mt_comm_recognise(a->comm);
  record_entry(frame, comm, mt_comm_keep(comm));
  if (!comm) return;
  if (how == MT_ABORT || how == MT_REVOKE) mt_progress_comm_ends(comm);
  mt_ending_begin(frame->thread, comm, how);
}
