#include "tape_nccl.h"

#include <stdatomic.h>

// The arguments came from the tape, so there is nothing to learn from them.
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MAX_COMMUNICATORS = 1024, RECORDED_RELEASE = 22809 };

static struct known {
  ncclComm_t comm;
  int size;
  int rank;
} known[MAX_COMMUNICATORS];
static _Atomic int known_count;
static tape_body play;

void tape_nccl_attach(tape_body body) {
  play = body;
}

void tape_nccl_describe(ncclComm_t comm, int size, int rank) {
  if (known_count == MAX_COMMUNICATORS) return;
  known[known_count] = (struct known){comm, size, rank};
  known_count++;
}

static const struct known *find(ncclComm_t comm) {
  for (int i = known_count - 1; i >= 0; i--) {
    if (known[i].comm == comm) return &known[i];
  }
  return NULL;
}

ncclResult_t ncclGetVersion(int *version) {
  *version = RECORDED_RELEASE;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *state) {
  *state = ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count) {
  if (!find(comm)) return ncclInvalidArgument;
  *count = find(comm)->size;
  return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
  if (!find(comm)) return ncclInvalidArgument;
  *rank = find(comm)->rank;
  return ncclSuccess;
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) {
  *device = 0;  // the recorded ranks shared one GPU
  return ncclSuccess;
}

// The tapes leave out the inner call that NCCL makes here.
static ncclResult_t play_on(ncclComm_t comm, ncclComm_t *out) {
  ncclResult_t state;
  ncclCommGetAsyncError(comm, &state);
  return play(out);
}

#define PLAYS(name, body, ...)     \
  ncclResult_t name(__VA_ARGS__) { \
    return body;                   \
  }
#define OPERATION(name, ...) \
  PLAYS(name, play_on(comm, NULL), __VA_ARGS__, ncclComm_t comm, cudaStream_t stream)
#define BUFFERS const void *send, void *recv, size_t count, ncclDataType_t type

// clang-format off
PLAYS(ncclCommInitRankConfig, play(out), ncclComm_t *out, int nranks, ncclUniqueId id, int rank, ncclConfig_t *config)
PLAYS(ncclCommSplit, play_on(comm, out), ncclComm_t comm, int color, int key, ncclComm_t *out, ncclConfig_t *config)
PLAYS(ncclCommFinalize, play_on(comm, NULL), ncclComm_t comm)
PLAYS(ncclCommDestroy, play_on(comm, NULL), ncclComm_t comm)
PLAYS(ncclCommAbort, play(NULL), ncclComm_t comm)
PLAYS(ncclGroupStart, play(NULL), void)
PLAYS(ncclGroupEnd, play(NULL), void)
OPERATION(ncclAllReduce, BUFFERS, ncclRedOp_t op)
OPERATION(ncclReduceScatter, BUFFERS, ncclRedOp_t op)
OPERATION(ncclReduce, BUFFERS, ncclRedOp_t op, int root)
OPERATION(ncclAllGather, BUFFERS)
OPERATION(ncclAlltoAll, BUFFERS)
OPERATION(ncclBroadcast, BUFFERS, int root)
OPERATION(ncclBcast, void *buffer, size_t count, ncclDataType_t type, int root)
OPERATION(ncclSend, const void *send, size_t count, ncclDataType_t type, int peer)
OPERATION(ncclRecv, void *recv, size_t count, ncclDataType_t type, int peer)
// clang-format on
