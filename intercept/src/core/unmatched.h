/*
 * Before interface 5, NCCL reports an operation only at its launch: reordered, maybe on another
 * thread, and with no tie to the call. Intercepted operations wait here to be recognised.
 */
#ifndef MT_CORE_UNMATCHED_H
#define MT_CORE_UNMATCHED_H

#include "core/operation.h"

/* Set once NCCL has chosen such an interface. */
extern MT_HIDDEN _Atomic bool mt_unmatched_needed;

MT_APART void mt_unmatched_add(const struct mt_operation *operation);

/* The call failed, so it will never be launched. */
MT_APART void mt_unmatched_withdraw(const struct mt_operation *operation);

/*
 * Takes the oldest operation of the same kind, buffers and peer, on the same communicator unless
 * `launched` names none. Sets its id and communicator in `launched`. In a group too large for the
 * table, some are only known to have been intercepted, and get no id.
 */
bool mt_unmatched_take(struct mt_operation *launched);

#endif
