// The job's communicators, by name and device.
#ifndef SIM_COMMUNICATORS_H
#define SIM_COMMUNICATORS_H

#include <limits.h>

#include "job.h"

struct communicator {
  struct communicator *next;
  const char *name;
  int slot;
  _Atomic ncclComm_t handle;
  bool nonblocking;
  int meetings;            // ids exchanged under this name so far
  char id_file[PATH_MAX];  // to remove, if this rank published it
  struct communicator *next_unsettled;
  bool unsettled;
};

// The one that the statement's `comm` option names. Its handle is NULL if it does not exist.
struct communicator *communicator_of(const struct context *context, const struct statement *s);

// After a call: polls a non-blocking communicator until it is ready, now or when the group ends.
void communicator_used(struct context *context, struct communicator *comm);
void communicators_settle(struct context *context);

// Destroys those that are left, newest first.
void communicators_destroy(struct context *context);

#endif
