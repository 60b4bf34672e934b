/* Puts marks on the streams around a launch, on the caller's thread and within a budget. */
#ifndef MT_PROGRESS_LAUNCHES_H
#define MT_PROGRESS_LAUNCHES_H

#include "core/comm.h"
#include "progress/driver.h"

MT_APART void mt_pending_add_further(struct mt_pending *pending, struct mt_comm *comm,
                                     const void *stream, uint64_t id);
MT_APART void mt_pending_mark(struct mt_thread *thread, struct mt_pending *pending);
MT_APART void mt_pending_end_generally(struct mt_thread *thread, struct mt_pending *pending,
                                       bool launched);

/* `id` is the operation's, or only its seat. */
MT_INLINE void mt_pending_add(struct mt_pending *pending, struct mt_comm *comm, const void *stream,
                              uint64_t id) {
  if (MT_UNLIKELY(pending->count)) {
    mt_pending_add_further(pending, comm, stream, id);
    return;
  }
  pending->parts[0] = (struct mt_part){comm, stream, id, id, NULL};
  pending->count = 1;
}

/* Just before the launch, since the job may put other work on the streams while a group is open. */
MT_INLINE void mt_pending_begin(struct mt_thread *thread, struct mt_pending *pending,
                                uint64_t now) {
  if (!pending->count || pending->began) return;
  pending->began = now;
  if (now >= thread->budget.next_mark) {
    mt_pending_mark(thread, pending);
  } else {
    thread->budget.skipped++;
  }
}

MT_INLINE void mt_part_is_tail(const struct mt_part *part, const void *stream, uint64_t ticks) {
  MT_STORE(part->comm->progress.tail_operation, part->last);
  MT_STORE(part->comm->progress.tail_stream, stream);
  MT_STORE(part->comm->progress.tail_at, ticks);
}

/* `launched` is false if NCCL may put the work on the streams only later. */
MT_INLINE void mt_pending_end(struct mt_thread *thread, struct mt_pending *pending, bool launched) {
  if (!pending->count) return;
  if (pending->count > 1 || pending->marked || !pending->began || !launched) {
    mt_pending_end_generally(thread, pending, launched);
    return;
  }
  mt_part_is_tail(pending->parts, pending->parts->stream, pending->began);
  pending->count = 0;
  pending->began = 0;
}

#endif
