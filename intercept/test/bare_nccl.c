/* An NCCL that only tells its plugin of each call, and so can have any number of communicators and
 * of calls in a group. */
#include <stdlib.h>
#include <string.h>

#include "nccl_api.h"
#include "profiler.h"

#define EXPORT __attribute__((visibility("default")))
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MOST_TASKS = 1 << 16 };

struct ncclComm {
  struct profiler_context profiler;
};

/* Only one thread opens groups. */
static struct task {
  ncclComm_t comm;
  struct descriptor event;
} tasks[MOST_TASKS];
static int task_count;
static void *group_api;

static void *start(ncclComm_t comm, struct descriptor *event) {
  return profiler_start(&comm->profiler, profiler_mask(), event);
}

EXPORT ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank) {
  uint64_t hash;
  memcpy(&hash, &id, sizeof hash);
  *comm = calloc(1, sizeof **comm);
  profiler_open(&(*comm)->profiler, hash, 1, ranks, rank);
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  profiler_close(&comm->profiler);
  free(comm);
  return ncclSuccess;
}

EXPORT ncclResult_t ncclAllReduce(const void *send, void *receive, size_t count,
                                  ncclDataType_t type, ncclRedOp_t reduction, ncclComm_t comm,
                                  cudaStream_t stream) {
  if (!comm->profiler.open) return ncclSuccess;
  void *group = start(comm, &(struct descriptor){EVENT_GROUP_API, .group_api = {false, 1}});
  void *api = start(comm, &(struct descriptor){EVENT_COLL_API, group,
                                               .coll_api = {"AllReduce", count, "ncclFloat32"}});
  profiler_stop(api);
  struct descriptor coll = {
      EVENT_COLL, api,
      .coll = {{0, "AllReduce", send, receive, count, 0, "ncclFloat32"}, {1, 8, "RING", "LL"}}};
  profiler_stop(start(comm, &coll));
  profiler_stop(group);
  return ncclSuccess;
}

EXPORT ncclResult_t ncclGroupStart(void) {
  return ncclSuccess;
}

/* Only in a group. */
EXPORT ncclResult_t ncclSend(const void *send, size_t count, ncclDataType_t type, int peer,
                             ncclComm_t comm, cudaStream_t stream) {
  if (!comm->profiler.open) return ncclSuccess;
  if (task_count == MOST_TASKS) return ncclInvalidUsage;
  if (task_count == 0)
    group_api = start(comm, &(struct descriptor){EVENT_GROUP_API, .group_api = {false, 2}});
  void *api = start(comm, &(struct descriptor){EVENT_P2P_API, group_api,
                                               .p2p_api = {"Send", count, "ncclFloat32", stream}});
  profiler_stop(api);
  tasks[task_count++] =
      (struct task){comm, {EVENT_P2P, api, .p2p = {{"Send", send, "ncclFloat32", count, peer, 1}}}};
  return ncclSuccess;
}

EXPORT ncclResult_t ncclGroupEnd(void) {
  for (int i = 0; i < task_count; i++) profiler_stop(start(tasks[i].comm, &tasks[i].event));
  if (task_count) profiler_stop(group_api);
  task_count = 0;
  return ncclSuccess;
}
