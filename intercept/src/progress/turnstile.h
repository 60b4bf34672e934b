/*
 * Keeps the watcher out of the driver while the job does what would make that unsafe. Unlike with a
 * lock, the job waits only briefly, and only once, for a watcher whose call never returns.
 */
#ifndef MT_PROGRESS_TURNSTILE_H
#define MT_PROGRESS_TURNSTILE_H

#include "base/base.h"

struct mt_turnstile {
  _Atomic int closers;
  _Atomic uint64_t steps;    /* odd while the watcher is inside */
  _Atomic uint64_t stuck_at; /* the step for which a wait ran out */
};

/* For the watcher. It may go on, and must then leave, if this returns true. */
bool mt_turnstile_enter(struct mt_turnstile *turnstile);
void mt_turnstile_leave(struct mt_turnstile *turnstile);

/* For the job's threads. */
void mt_turnstile_close(struct mt_turnstile *turnstile);
void mt_turnstile_open(struct mt_turnstile *turnstile);

/* Waits until the watcher has been through once more, from the start. */
void mt_turnstile_await_round(struct mt_turnstile *turnstile);

#endif
