/* The recorder's life in a process. Nothing exists until there is something to record. */
#ifndef MT_CORE_RECORDER_H
#define MT_CORE_RECORDER_H

#include "base/base.h"

enum mt_state {
  MT_IDLE, /* nothing to record so far */
  MT_RECORDING,
  MT_OFF, /* for good: calls are only forwarded */
};

MT_APART enum mt_state mt_recorder_state(void);

/* Starts recording unless it is off, and returns whether it is on. */
bool mt_recorder_start(void);

/* Likewise, except in a forked child of a rank, which only a communicator of its own makes a rank.
 */
bool mt_recorder_start_unless_forked(void);

/*
 * Whether this process is a worker of a traced rank, such as a data loader. It has the rank's
 * environment without being the rank, so only an NCCL call of its own should start its recorder.
 */
bool mt_recorder_in_worker(void);

#endif
