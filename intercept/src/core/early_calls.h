/*
 * Calls such as ncclGetVersion are made by launchers and tools too, and give no reason to start a
 * queue. They wait here until the process turns out to be a rank.
 */
#ifndef MT_CORE_EARLY_CALLS_H
#define MT_CORE_EARLY_CALLS_H

#include "core/records.h"

void mt_early_calls_add(const struct mt_call *call, uint64_t entered, int result);

void mt_early_calls_flush(struct mt_thread *thread);

#endif
