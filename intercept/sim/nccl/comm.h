// A communicator, as one of its ranks holds it.
#ifndef SIM_COMM_H
#define SIM_COMM_H

#include <pthread.h>

#include "fabric.h"
#include "profiler.h"

enum { COLLECTIVE_KINDS = 5 };

struct ncclComm {
  _Atomic bool live;
  struct ncclComm *next_free;
  struct fabric *fabric;
  uint64_t hash;
  int rank;
  int size;
  int device;
  bool blocking;
  int children;  // Split and Grow calls so far
  uint64_t splits;
  uint64_t meetings;  // of the hosts, in calls such as ncclCommWindowRegister
  struct profiler_context profiler;
  struct proxy *proxy;
  _Atomic uint64_t seq[COLLECTIVE_KINDS];
  _Atomic ncclResult_t state;
  _Atomic bool stopped;  // aborted or revoked: every wait ends

  // Kernels run in the order of their tickets, whatever their streams.
  _Atomic uint64_t tickets;
  uint64_t serving;
  uint64_t rounds;  // owned by the kernel being served

  pthread_mutex_t lock;
  pthread_cond_t changed;
  int holds;  // kernels and creations under way
};

ncclComm_t comm_new(int device, bool blocking);
void comm_free(ncclComm_t comm);
bool comm_valid(ncclComm_t comm);

// Fails unless the communicator is valid and has nothing pending.
ncclResult_t comm_ready(ncclComm_t comm);

// A held communicator is not freed.
void comm_hold(ncclComm_t comm);
void comm_release(ncclComm_t comm);

#endif
