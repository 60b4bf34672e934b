// The calls that communicate. Each checks its arguments and adds tasks to the thread's group.
#include "group.h"

static bool is_rank(ncclComm_t comm, int rank) {
  return rank >= 0 && rank < comm->size;
}

static ncclResult_t check(ncclComm_t comm, const struct task *task) {
  ncclResult_t result = planted_failure();
  if (result == ncclSuccess) result = comm_ready(comm);
  if (result != ncclSuccess) return result;
  if (comm->stopped) return ncclInvalidUsage;
  bool valid = nccl_type_size(task->type) > 0 && task->op >= 0 && task->op < ncclNumOps &&
               is_rank(comm, task->peer);
  return valid ? ncclSuccess : ncclInvalidArgument;
}

static ncclResult_t end_call(ncclComm_t comm) {
  bool blocking = comm->blocking;
  ncclResult_t result = group_end();
  ncclResult_t state;
  if (!blocking) ncclCommGetAsyncError(comm, &state);  // an inner call that NCCL makes too
  return result;
}

static ncclResult_t enqueue(ncclComm_t comm, cudaStream_t stream, struct task task) {
  ncclResult_t result = check(comm, &task);
  if (result != ncclSuccess) return result;
  group_start();
  if (task.count > 0 || is_p2p(&task)) group_add_task(comm, stream, task);
  return end_call(comm);
}

static struct task task_of(enum func func, const void *send, void *recv, size_t count,
                           ncclDataType_t type, ncclRedOp_t op, int peer) {
  return (struct task){.func = func,
                       .send = send,
                       .recv = recv,
                       .count = count,
                       .type = type,
                       .op = op,
                       .peer = peer};
}

ncclResult_t ncclAllReduce(const void *send, void *recv, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return enqueue(comm, stream, task_of(ALL_REDUCE, send, recv, count, type, op, 0));
}

ncclResult_t ncclReduceScatter(const void *send, void *recv, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return enqueue(comm, stream, task_of(REDUCE_SCATTER, send, recv, count, type, op, 0));
}

ncclResult_t ncclReduce(const void *send, void *recv, size_t count, ncclDataType_t type,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
  return enqueue(comm, stream, task_of(REDUCE, send, recv, count, type, op, root));
}

ncclResult_t ncclAllGather(const void *send, void *recv, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream) {
  return enqueue(comm, stream, task_of(ALL_GATHER, send, recv, count, type, ncclSum, 0));
}

ncclResult_t ncclBroadcast(const void *send, void *recv, size_t count, ncclDataType_t type,
                           int root, ncclComm_t comm, cudaStream_t stream) {
  return enqueue(comm, stream, task_of(BROADCAST, send, recv, count, type, ncclSum, root));
}

ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream) {
  return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

ncclResult_t ncclSend(const void *send, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
  return enqueue(comm, stream, task_of(SEND, send, NULL, count, type, ncclSum, peer));
}

ncclResult_t ncclRecv(void *recv, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return enqueue(comm, stream, task_of(RECV, NULL, recv, count, type, ncclSum, peer));
}

ncclResult_t ncclSendRecv(const void *send, size_t send_count, ncclDataType_t send_type, int to,
                          void *recv, size_t recv_count, ncclDataType_t recv_type, int from,
                          ncclComm_t comm, cudaStream_t stream) {
  struct task out = task_of(SEND, send, NULL, send_count, send_type, ncclSum, to);
  struct task in = task_of(RECV, NULL, recv, recv_count, recv_type, ncclSum, from);
  ncclResult_t result = check(comm, &out);
  if (result == ncclSuccess) result = check(comm, &in);
  if (result != ncclSuccess) return result;
  group_start();
  group_add_task(comm, stream, out);
  group_add_task(comm, stream, in);
  return end_call(comm);
}

// Adds the Send or Recv of the `block`th part of `whole`'s buffer.
static void add_part(ncclComm_t comm, cudaStream_t stream, struct task whole, enum func func,
                     int peer, int block) {
  size_t offset = (size_t)block * task_bytes(&whole);
  if (func == SEND && !is_hollow(whole.send)) whole.send += offset;
  if (func == RECV && !is_hollow(whole.recv)) whole.recv += offset;
  whole.func = func;
  whole.peer = peer;
  group_add_task(comm, stream, whole);
}

enum pattern { ALL_TO_ALL, GATHER, SCATTER };

static ncclResult_t enqueue_pattern(ncclComm_t comm, cudaStream_t stream, enum pattern pattern,
                                    struct task whole) {
  ncclResult_t result = check(comm, &whole);
  if (result != ncclSuccess || whole.count == 0) return result;
  int root = whole.peer;
  group_start();
  if (pattern == GATHER) add_part(comm, stream, whole, SEND, root, 0);
  for (int peer = 0; peer < comm->size && (pattern == ALL_TO_ALL || comm->rank == root); peer++) {
    if (pattern != GATHER) add_part(comm, stream, whole, SEND, peer, peer);
    if (pattern != SCATTER) add_part(comm, stream, whole, RECV, peer, peer);
  }
  if (pattern == SCATTER) add_part(comm, stream, whole, RECV, root, 0);
  return end_call(comm);
}

ncclResult_t ncclAlltoAll(const void *send, void *recv, size_t count, ncclDataType_t type,
                          ncclComm_t comm, cudaStream_t stream) {
  return enqueue_pattern(comm, stream, ALL_TO_ALL, task_of(SEND, send, recv, count, type, 0, 0));
}

ncclResult_t ncclGather(const void *send, void *recv, size_t count, ncclDataType_t type, int root,
                        ncclComm_t comm, cudaStream_t stream) {
  return enqueue_pattern(comm, stream, GATHER, task_of(SEND, send, recv, count, type, 0, root));
}

ncclResult_t ncclScatter(const void *send, void *recv, size_t count, ncclDataType_t type, int root,
                         ncclComm_t comm, cudaStream_t stream) {
  return enqueue_pattern(comm, stream, SCATTER, task_of(SEND, send, recv, count, type, 0, root));
}

// As in NCCL, these do not go through the plain functions' exports.
// clang-format off
#define CONFIGURED(name, body, ...)                                                            \
  ncclResult_t name(const void *send, void *recv, size_t count, __VA_ARGS__, ncclComm_t comm,  \
                    cudaStream_t stream, const void *config) {                                 \
    return config == NCCL_SIM_COLL_CONFIG ? (body) : ncclInvalidArgument;                      \
  }
#define TASK(func, op, root) enqueue(comm, stream, task_of(func, send, recv, count, type, op, root))
#define PATTERN(pattern, root) enqueue_pattern(comm, stream, pattern, task_of(SEND, send, recv, count, type, 0, root))

CONFIGURED(ncclAllReduceConfig, TASK(ALL_REDUCE, op, 0), ncclDataType_t type, ncclRedOp_t op)
CONFIGURED(ncclReduceScatterConfig, TASK(REDUCE_SCATTER, op, 0), ncclDataType_t type, ncclRedOp_t op)
CONFIGURED(ncclReduceConfig, TASK(REDUCE, op, root), ncclDataType_t type, ncclRedOp_t op, int root)
CONFIGURED(ncclAllGatherConfig, TASK(ALL_GATHER, ncclSum, 0), ncclDataType_t type)
CONFIGURED(ncclBroadcastConfig, TASK(BROADCAST, ncclSum, root), ncclDataType_t type, int root)
CONFIGURED(ncclAlltoAllConfig, PATTERN(ALL_TO_ALL, 0), ncclDataType_t type)
CONFIGURED(ncclGatherConfig, PATTERN(GATHER, root), ncclDataType_t type, int root)
CONFIGURED(ncclScatterConfig, PATTERN(SCATTER, root), ncclDataType_t type, int root)
// clang-format on
