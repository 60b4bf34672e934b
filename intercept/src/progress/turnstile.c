#include "progress/turnstile.h"

#include "base/clock.h"
#include "base/guard.h"

enum { PATIENCE_NANOS = 250 * MT_MILLISECOND, NAP_NANOS = 100000 };

bool mt_turnstile_enter(struct mt_turnstile *turnstile) {
  atomic_fetch_add(&turnstile->steps, 1);
  if (!atomic_load(&turnstile->closers)) return true;
  mt_turnstile_leave(turnstile);
  return false;
}

void mt_turnstile_leave(struct mt_turnstile *turnstile) {
  atomic_fetch_add(&turnstile->steps, 1);
}

static void await_step(struct mt_turnstile *turnstile, uint64_t wanted) {
  MT_GUARDED(NULL);
  int64_t deadline = mt_nanos(CLOCK_MONOTONIC) + PATIENCE_NANOS;
  for (;;) {
    uint64_t step = atomic_load(&turnstile->steps);
    if (step >= wanted || (step && step == MT_LOAD(turnstile->stuck_at))) return;
    if (mt_nanos(CLOCK_MONOTONIC) > deadline) {
      MT_STORE(turnstile->stuck_at, step);
      return;
    }
    nanosleep(&(struct timespec){0, NAP_NANOS}, NULL);
  }
}

/* The step at which the watcher will have left, if it is inside now. */
static uint64_t next_outside(struct mt_turnstile *turnstile) {
  return (atomic_load(&turnstile->steps) + 1) & ~1ULL;
}

void mt_turnstile_close(struct mt_turnstile *turnstile) {
  atomic_fetch_add(&turnstile->closers, 1);
  await_step(turnstile, next_outside(turnstile));
}

void mt_turnstile_open(struct mt_turnstile *turnstile) {
  atomic_fetch_sub(&turnstile->closers, 1);
}

void mt_turnstile_await_round(struct mt_turnstile *turnstile) {
  await_step(turnstile, next_outside(turnstile) + 2);
}
