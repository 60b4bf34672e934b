/* Errors that NCCL meets on its own threads, and hands out when a communicator is polled. */
#ifndef MT_PRELOAD_ASYNC_ERRORS_H
#define MT_PRELOAD_ASYNC_ERRORS_H

#include "preload/lifetime.h"
#include "progress/progress.h"

/* Records the error with NCCL's text, unless the communicator's last one was the same. */
MT_COLD void mt_async_error(const void *handle, int error, uintptr_t nccl);

/* A poll has returned. NCCL makes one in every call and a watchdog many a second, so a poll that
 * finds nothing writes nothing. */
MT_INLINE void mt_polled(const struct mt_arguments *a, int result) {
  if (MT_UNLIKELY(result != MT_SUCCESS)) return;
  if (MT_LIKELY(*a->state == MT_SUCCESS)) mt_progress_polled(a->comm);
  if (MT_UNLIKELY(mt_failed(*a->state))) mt_async_error(a->comm, *a->state, a->nccl);
}

#endif
