#include "comm.h"

#include <stdlib.h>
#include <string.h>

#include "group.h"
#include "proxy.h"
#include "util.h"

// The next communicator takes the last one's address, as it often does under NCCL's allocator.
static pthread_mutex_t free_lock = PTHREAD_MUTEX_INITIALIZER;
static ncclComm_t free_list;

ncclComm_t comm_new(int device, bool blocking) {
  pthread_mutex_lock(&free_lock);
  ncclComm_t comm = free_list;
  if (comm) free_list = comm->next_free;
  pthread_mutex_unlock(&free_lock);
  if (!comm) comm = allocate(sizeof *comm);
  memset(comm, 0, sizeof *comm);
  pthread_mutex_init(&comm->lock, NULL);
  pthread_cond_init(&comm->changed, NULL);
  comm->device = device;
  comm->blocking = blocking;
  comm->live = true;
  return comm;
}

static void drain(ncclComm_t comm) {
  pthread_mutex_lock(&comm->lock);
  while (comm->holds > 0) pthread_cond_wait(&comm->changed, &comm->lock);
  pthread_mutex_unlock(&comm->lock);
}

void comm_free(ncclComm_t comm) {
  drain(comm);
  comm->live = false;
  proxy_stop(comm);
  profiler_close(&comm->profiler);
  fabric_detach(comm->fabric);
  pthread_mutex_destroy(&comm->lock);
  pthread_cond_destroy(&comm->changed);
  pthread_mutex_lock(&free_lock);
  comm->next_free = free_list;
  free_list = comm;
  pthread_mutex_unlock(&free_lock);
}

bool comm_valid(ncclComm_t comm) {
  return comm && comm->live;
}

ncclResult_t comm_ready(ncclComm_t comm) {
  ncclResult_t state;
  if (!comm_valid(comm)) return ncclInvalidArgument;
  // Through the exported symbol, as in NCCL, so that a preload sees the inner call.
  ncclResult_t result = ncclCommGetAsyncError(comm, &state);
  if (result != ncclSuccess) return result;
  return state == ncclInProgress ? ncclInvalidArgument : state;
}

void comm_hold(ncclComm_t comm) {
  pthread_mutex_lock(&comm->lock);
  comm->holds++;
  pthread_mutex_unlock(&comm->lock);
}

void comm_release(ncclComm_t comm) {
  pthread_mutex_lock(&comm->lock);
  if (--comm->holds == 0) pthread_cond_broadcast(&comm->changed);
  pthread_mutex_unlock(&comm->lock);
}

static void stop(ncclComm_t comm) {
  comm->stopped = true;
  fabric_ring(comm->fabric);
}

static ncclResult_t run_free(struct job *job) {
  comm_free(job->argument);
  return ncclSuccess;
}

static ncclResult_t free_at_group_end(ncclComm_t comm) {
  group_start();
  group_add_job((struct job){.run = run_free, .argument = comm});
  return group_end();
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  if (!comm) return ncclSuccess;
  ncclResult_t result = comm_ready(comm);
  if (result == ncclSuccess) drain(comm);
  return result;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (!comm) return ncclSuccess;
  ncclResult_t result = comm_ready(comm);
  return result == ncclSuccess ? free_at_group_end(comm) : result;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (!comm) return ncclSuccess;
  if (!comm_valid(comm)) return ncclInvalidArgument;
  stop(comm);
  return free_at_group_end(comm);
}

ncclResult_t ncclCommRevoke(ncclComm_t comm, int flags) {
  if (!comm_valid(comm) || flags != 0) return ncclInvalidArgument;
  stop(comm);
  drain(comm);
  return ncclSuccess;
}
