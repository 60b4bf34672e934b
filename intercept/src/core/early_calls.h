/*
 * Calls such as ncclGetVersion are made by launchers and tools too, and give no reason to start a
 * queue. They wait here until the process turns out to be a rank.
 */
#ifndef MT_CORE_EARLY_CALLS_H
#define MT_CORE_EARLY_CALLS_H

#include "core/records.h"

struct mt_early_call {
  struct mt_call call;
  uint64_t entered;
  uint64_t returned;
  int result;
};

/* False if too many are waiting already. */
bool mt_early_calls_hold(const struct mt_early_call *early);

/* Records those that this process holds. */
void mt_early_calls_flush(struct mt_thread *thread);

void mt_early_call_record(struct mt_thread *thread, const struct mt_early_call *early);

#endif
