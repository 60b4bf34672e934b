// A plan is one kernel: the tasks that a group holds for one communicator.
#ifndef SIM_PLAN_H
#define SIM_PLAN_H

#include "comm.h"
#include "gpu_sim.h"

enum func { ALL_REDUCE, REDUCE_SCATTER, REDUCE, ALL_GATHER, BROADCAST, SEND, RECV };
enum { MAX_CHANNELS = 2 };

struct task {
  enum func func;
  const char *send;
  char *recv;
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t op;
  int peer;  // or root
  int mask;  // sampled at the call
  void *api_handle;
  void *handle;
  // Progress of a Send or Recv.
  size_t moved;
  uint64_t last_message;
  bool done;
};

struct plan {
  struct gpu_work work;
  struct plan *next;
  ncclComm_t comm;
  struct gpu_stream *stream;
  bool captured;
  bool report_on_stream;  // a replay, whose events come from CUDA's callback thread
  void *group_api_handle;
  struct proxy_work *proxy_work;
  uint64_t ticket;
  int count;
  struct task *tasks;
};

static inline bool is_p2p(const struct task *task) {
  return task->func >= SEND;
}

static inline bool is_hollow(const void *buffer) {
  return (uintptr_t)buffer < NCCL_SIM_HOLLOW_LIMIT;
}

static inline size_t task_bytes(const struct task *task) {
  return task->count * nccl_type_size(task->type);
}

static inline int task_channels(const struct task *task) {
  return task_bytes(task) > STAGE_BYTES ? MAX_CHANNELS : 1;
}

// As the profiler spells them.
const char *func_name(enum func func);
const char *type_name(ncclDataType_t type);

struct plan *plan_new(ncclComm_t comm, cudaStream_t stream);
void plan_add(struct plan *plan, struct task task);

// On the host: reports the plan and hands it to its stream.
void plan_launch(struct plan *plan);

#endif
