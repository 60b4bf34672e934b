/* Errors that NCCL meets on its own threads, and hands out when a communicator is polled. */
#ifndef MT_PRELOAD_ASYNC_ERRORS_H
#define MT_PRELOAD_ASYNC_ERRORS_H

#include "preload/lifetime.h"
#include "progress/progress.h"

/* Ends an awaited launch, or records a new error with NCCL's text. Returns MT_SUCCESS. */
MT_APART int mt_poll_tells(const void *handle, int state, uintptr_t nccl);

/* A poll has returned `result`, which this returns too. NCCL makes one in every call and a watchdog
 * many a second, so a poll that finds nothing writes nothing. */
MT_INLINE int mt_polled(const struct mt_arguments *a, int result) {
  if (MT_UNLIKELY(result != MT_SUCCESS)) return result;
  if (MT_LIKELY(*a->state == MT_SUCCESS && !mt_progress_awaits_launch())) return MT_SUCCESS;
  return mt_poll_tells(a->comm, *a->state, a->nccl);
}

#endif
