#include "preload/calls.h"

#include "core/early_calls.h"
#include "core/instance.h"
#include "core/recorder.h"
#include "preload/real.h"

static void record_entry(struct mt_frame *frame, const struct mt_comm *comm, struct mt_keep keep) {
  frame->id = mt_new_id(frame->thread, mt_comm_seat(comm));
  frame->keep = keep;
  mt_record_call(frame->thread, frame->id, &frame->call, mt_comm_id(comm), mt_ticks(), keep);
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

void mt_call_leave(struct mt_frame *frame, int result) {
  if (frame->early_since) mt_early_calls_add(&frame->call, frame->early_since, result);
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
    record_entry(frame, NULL, MT_KEEP_GENERAL);
  if (opens) thread->group = frame->id;
}

void mt_group_leave(struct mt_frame *frame, int result) {
  struct mt_thread *thread = frame->thread;
  if (thread && thread->group_depth == 0) {
    if (thread->group_creates) mt_creation_settle(thread, frame->nccl, result);
    thread->group_creates = false;
    thread->group = 0;
  }
  mt_call_leave(frame, result);
}

void mt_create_enter(struct mt_frame *frame, enum mt_creation how, const struct mt_arguments *a) {
  mt_recorder_start();
  frame->thread = mt_enter();
  frame->nccl = a->nccl;
  frame->keep = MT_KEEP_GENERAL;
  if (frame->thread) frame->id = mt_creation_begin(frame->thread, &frame->call, how, a);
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
  if (comm) mt_ending_begin(frame->thread, comm, how);
}
