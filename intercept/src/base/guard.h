/* A lock for slow paths on the job's threads: it keeps errno, and cannot be cancelled away. */
#ifndef MT_BASE_GUARD_H
#define MT_BASE_GUARD_H

#include <errno.h>
#include <pthread.h>

struct mt_guard {
  pthread_mutex_t *mutex;
  int saved_errno;
  int cancel_state;
};

/* The mutex may be NULL. */
static inline struct mt_guard mt_guard_enter(pthread_mutex_t *mutex) {
  struct mt_guard guard = {mutex, errno, 0};
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
  if (mutex) pthread_mutex_lock(mutex);
  return guard;
}

static inline void mt_guard_leave(const struct mt_guard *guard) {
  if (guard->mutex) pthread_mutex_unlock(guard->mutex);
  pthread_setcancelstate(guard->cancel_state, NULL);
  errno = guard->saved_errno;
}

/* Holds the mutex to the end of the block. */
#define MT_GUARDED(mutex) \
  __attribute__((cleanup(mt_guard_leave), unused)) struct mt_guard guard = mt_guard_enter(mutex)

#endif
