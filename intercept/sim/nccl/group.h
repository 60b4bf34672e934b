// A thread's open group. Every call is at least a group of one, and nothing runs before it ends.
#ifndef SIM_GROUP_H
#define SIM_GROUP_H

#include "plan.h"

// Host work: creating or freeing a communicator, or launching on a non-blocking one.
struct job {
  ncclResult_t (*run)(struct job *job);
  void *argument;
  ncclComm_t owner;  // held while the job runs, and given its result; may be NULL
  bool background;   // the group returns InProgress and the owner is polled
  ncclResult_t result;
  pthread_t thread;
  struct job *next;
};

void group_start(void);
ncclResult_t group_end(void);
void group_add_job(struct job job);
void group_add_task(ncclComm_t comm, cudaStream_t stream, struct task task);

// Takes the result that ncclSimFailNext planted, or Success.
ncclResult_t planted_failure(void);

#endif
