/*
 * Detail `progress`: whether the GPU has not reached a launch, is inside it, or has done it. This
 * is what the two doors call. docs/contributing/queue.md has the records.
 */
#ifndef MT_PROGRESS_PROGRESS_H
#define MT_PROGRESS_PROGRESS_H

#include "progress/graphs.h"
#include "progress/launches.h"
#include "progress/streams.h"

/* Set once the detail asks for it and the job's driver is found. */
extern MT_HIDDEN _Atomic bool mt_progress_on;

/* NCCL is making the communicator on this thread, and has made its GPU current. */
void mt_progress_comm_made(struct mt_thread *thread, struct mt_comm *comm);

/* The preload has asked NCCL about the communicator. Its GPU's ordinal may be MT_UNKNOWN. */
void mt_progress_comm_examined(struct mt_thread *thread, const struct mt_comm *comm, int ordinal);

/* Only the plugin sees the calls, and its interface tells no stream. */
void mt_progress_without_streams(struct mt_thread *thread, const struct mt_comm *comm);

/* Before an abort or a revocation, and once the communicator is freed. */
void mt_progress_comm_ends(struct mt_comm *comm);

/* Ends the thread's awaited launch if it is on this communicator, which NCCL now says is ready. */
MT_APART void mt_progress_launched(struct mt_thread *thread, const struct mt_comm *comm);

MT_INLINE void mt_progress_join(struct mt_thread *thread, struct mt_comm *comm, const void *stream,
                                uint64_t id) {
  if (MT_UNLIKELY(thread->pending.awaited))
    mt_pending_end_generally(thread, &thread->pending, false);
  mt_pending_add(&thread->pending, comm, stream, id);
}

/* The operation, just recorded, joins the thread's next launch. */
MT_INLINE void mt_progress_add(struct mt_thread *thread, struct mt_operation *operation) {
  if (!MT_LOAD(mt_progress_on) || MT_UNLIKELY(!operation->comm)) return;
  if (MT_UNLIKELY(MT_LOAD(mt_open_captures)) && mt_graph_capture(thread, operation)) return;
  if (MT_UNLIKELY(operation->flags & MT_FLAG_CAPTURED)) return;
  mt_progress_join(thread, operation->comm, operation->stream, operation->id);
}

/* For a wrapper, before and after a call that may launch. */

MT_INLINE void mt_progress_call(struct mt_thread *thread, uint64_t now) {
  if (thread->pending.count && !thread->group_depth)
    mt_pending_begin(thread, &thread->pending, now);
}

MT_INLINE void mt_progress_return(struct mt_thread *thread, bool in_progress) {
  struct mt_pending *pending = &thread->pending;
  if (!pending->count || thread->group_depth) return;
  if (MT_UNLIKELY(pending->ends_with_span || pending->awaited)) return;
  if (MT_UNLIKELY(in_progress)) {
    pending->awaited = true;
  } else {
    mt_pending_end(thread, pending, true);
  }
}

/* Whether this thread has a launch for mt_progress_launched to end. */
MT_INLINE bool mt_progress_awaits_launch(void) {
  return mt_this_thread && mt_this_thread->pending.awaited;
}

/* For the plugin, where no wrapper sees the call. */

MT_INLINE void mt_progress_group_api(struct mt_thread *thread) {
  thread->pending.ends_with_span = thread->group_api_explicit && !thread->group_depth;
}

MT_INLINE void mt_progress_plan(struct mt_thread *thread) {
  thread->pending.launched = true;
}

MT_INLINE void mt_progress_add_uncaptured(struct mt_thread *thread, struct mt_comm *comm,
                                          const void *stream, uint64_t id) {
  if (!MT_LOAD(mt_progress_on)) return;
  thread->pending.ends_with_span = true;
  thread->pending.launched = false;
  mt_progress_join(thread, comm, stream, id);
}

MT_INLINE void mt_progress_add_unintercepted(struct mt_thread *thread,
                                             struct mt_operation *operation) {
  if (!operation->comm || !operation->id) return;
  if (operation->flags & MT_FLAG_CAPTURED) {
    mt_progress_add(thread, operation);
  } else {
    mt_progress_add_uncaptured(thread, operation->comm, operation->stream, operation->id);
  }
}

MT_INLINE bool mt_progress_launch_is_due(const struct mt_thread *thread) {
  return thread && thread->pending.count && !thread->pending.began;
}

/* Only if a launch is due. */
MT_INLINE void mt_progress_group_ending(struct mt_thread *thread) {
  struct mt_pending *pending = &thread->pending;
  bool just_recorded = thread->quick_lane && !thread->group_api_explicit &&
                       thread->quick_lane->last.id == pending->parts->last;
  mt_pending_begin(thread, pending, just_recorded ? thread->quick_lane->last.ticks : mt_ticks());
}

/* The plugin is not told whether a communicator blocks, but it shows once a plan is reported. */
MT_INLINE void mt_progress_span_stops(struct mt_thread *thread, uint64_t id) {
  struct mt_pending *pending = &thread->pending;
  if (!pending->ends_with_span || id != thread->group_api) return;
  pending->ends_with_span = false;
  if (!pending->count || pending->awaited) return;
  _Atomic bool *blocking = &pending->parts->comm->progress.blocking;
  if (pending->launched) MT_STORE(*blocking, true);
  mt_pending_end(thread, pending, MT_LOAD(*blocking));
}

#endif
