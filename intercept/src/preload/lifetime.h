/* Follows communicators from the calls that make and end them. */
#ifndef MT_PRELOAD_LIFETIME_H
#define MT_PRELOAD_LIFETIME_H

#include "core/comm.h"
#include "preload/arguments.h"

enum { MT_SUCCESS = 0, MT_SYSTEM_ERROR = 2, MT_IN_PROGRESS = 7 };

MT_INLINE bool mt_failed(int result) {
  return result != MT_SUCCESS && result != MT_IN_PROGRESS;
}

/* Records the call and the communicators that it sets out to make. Returns the call's id. */
uint64_t mt_creation_begin(struct mt_thread *thread, const struct mt_call *call,
                           enum mt_creation how, const struct mt_arguments *arguments);

/* A creating call, or the group around some, has returned. */
void mt_creation_settle(struct mt_thread *thread, uintptr_t nccl, int result);

/* Records the end of a communicator. Call it before NCCL can reuse the address. */
void mt_ending_begin(struct mt_thread *thread, struct mt_comm *comm, enum mt_ending how);

/* The communicator of a handle that may have come from a creation still in progress, or NULL. */
struct mt_comm *mt_comm_recognise(const void *handle);

/*
 * The communicator for an operation on a handle that is new to operations. One that was made out of
 * the preload's sight is adopted, unless the plugin may know it: then `stranger` is set on the
 * thread, and the plugin records the operation and learns the handle. While the table is full, an
 * unknown handle gives NULL at once.
 */
MT_COLD struct mt_comm *mt_comm_first_use(struct mt_thread *thread, const void *handle,
                                          uintptr_t nccl);

#endif
