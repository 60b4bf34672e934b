/* The recorder's life in a process. Nothing exists until there is something to record. */
#ifndef MT_CORE_RECORDER_H
#define MT_CORE_RECORDER_H

#include "core/thread.h"

enum mt_state {
  MT_IDLE, /* nothing to record so far */
  MT_RECORDING,
  MT_OFF, /* for good: calls are only forwarded */
};

MT_APART enum mt_state mt_recorder_state(void);

/* Starts recording unless it is off, and returns whether it is on. */
bool mt_recorder_start(void);

/* Starts recording as above, except in a rank's forked child, and gives this thread a lane. */
MT_COLD struct mt_thread *mt_recorder_admit_thread(void);

/* This thread, after starting the recorder if need be. NULL if nothing is to be recorded. */
MT_INLINE struct mt_thread *mt_thread(void) {
  struct mt_thread *thread = mt_this_thread;
  return MT_LIKELY(thread) ? thread : mt_recorder_admit_thread();
}

/* Notes the exit status, and returns whether this process records. Safe in a signal handler. */
bool mt_recorder_note_exit(int status);

/*
 * Whether this process is a worker of a traced rank, such as a data loader. It has the rank's
 * environment without being the rank, so only an NCCL call of its own should start its recorder.
 */
bool mt_recorder_in_worker(void);

#endif
