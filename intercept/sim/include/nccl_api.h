// The part of NCCL's public ABI that the stand-in implements. It is declared apart from the
// tracer's own view of that ABI on purpose: a mistake in either shows up as a failing test.
#ifndef SIM_NCCL_API_H
#define SIM_NCCL_API_H

#include <stddef.h>

typedef struct ncclComm *ncclComm_t;
typedef void *cudaStream_t;
typedef int ncclResult_t;
typedef int ncclDataType_t;
typedef int ncclRedOp_t;

typedef struct {
  char bytes[128];
} ncclUniqueId;

// Only the prefix that every release shares.
typedef struct {
  size_t size;
  unsigned magic;
  unsigned version;
  int blocking;
} ncclConfig_t;

#define NCCL_CONFIG_MAGIC 0xcafebeefU

enum {
  ncclSuccess,
  ncclUnhandledCudaError,
  ncclSystemError,
  ncclInternalError,
  ncclInvalidArgument,
  ncclInvalidUsage,
  ncclRemoteError,
  ncclInProgress
};

enum {
  ncclInt8,
  ncclUint8,
  ncclInt32,
  ncclUint32,
  ncclInt64,
  ncclUint64,
  ncclFloat16,
  ncclFloat32,
  ncclFloat64,
  ncclBfloat16,
  ncclFloat8e4m3,
  ncclFloat8e5m2,
  ncclNumTypes
};

enum { ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg, ncclNumOps };

static inline size_t nccl_type_size(ncclDataType_t type) {
  static const unsigned char sizes[ncclNumTypes] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  return type >= 0 && type < ncclNumTypes ? sizes[type] : 0;
}

// clang-format off
// Functions that every variant of the stand-in has.
#define NCCL_FUNCTIONS(X) \
  X(ncclGetVersion, int *version) \
  X(ncclGetUniqueId, ncclUniqueId *id) \
  X(ncclCommInitRank, ncclComm_t *out, int nranks, ncclUniqueId id, int rank) \
  X(ncclCommInitRankConfig, ncclComm_t *out, int nranks, ncclUniqueId id, int rank, ncclConfig_t *config) \
  X(ncclCommInitRankScalable, ncclComm_t *out, int nranks, int rank, int nids, ncclUniqueId *ids, ncclConfig_t *config) \
  X(ncclCommInitAll, ncclComm_t *out, int ndev, const int *devices) \
  X(ncclCommSplit, ncclComm_t comm, int color, int key, ncclComm_t *out, ncclConfig_t *config) \
  X(ncclCommFinalize, ncclComm_t comm) \
  X(ncclCommDestroy, ncclComm_t comm) \
  X(ncclCommAbort, ncclComm_t comm) \
  X(ncclCommCount, ncclComm_t comm, int *count) \
  X(ncclCommCuDevice, ncclComm_t comm, int *device) \
  X(ncclCommUserRank, ncclComm_t comm, int *rank) \
  X(ncclCommGetAsyncError, ncclComm_t comm, ncclResult_t *state) \
  X(ncclCommRegister, ncclComm_t comm, void *buffer, size_t size, void **handle) \
  X(ncclCommDeregister, ncclComm_t comm, void *handle) \
  X(ncclMemAlloc, void **buffer, size_t size) \
  X(ncclMemFree, void *buffer) \
  X(ncclGroupStart, void) \
  X(ncclGroupEnd, void) \
  X(ncclAllReduce, const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) \
  X(ncclReduceScatter, const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) \
  X(ncclReduce, const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) \
  X(ncclAllGather, const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) \
  X(ncclBroadcast, const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) \
  X(ncclBcast, void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) \
  X(ncclSend, const void *send, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) \
  X(ncclRecv, void *recv, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream)

// Functions that some variant lacks.
#define NCCL_OPTIONAL_FUNCTIONS(X) \
  X(ncclAlltoAll, const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream) \
  X(ncclGather, const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) \
  X(ncclScatter, const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream) \
  X(ncclSendRecv, const void *send, size_t send_count, ncclDataType_t send_type, int to, void *recv, size_t recv_count, ncclDataType_t recv_type, int from, ncclComm_t comm, cudaStream_t stream) \
  X(ncclAllReduceConfig, const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream, const void *config) \
  X(ncclReduceScatterConfig, const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream, const void *config) \
  X(ncclReduceConfig, const void *send, void *recv, size_t count, ncclDataType_t type, ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream, const void *config) \
  X(ncclAllGatherConfig, const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream, const void *config) \
  X(ncclBroadcastConfig, const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream, const void *config) \
  X(ncclAlltoAllConfig, const void *send, void *recv, size_t count, ncclDataType_t type, ncclComm_t comm, cudaStream_t stream, const void *config) \
  X(ncclGatherConfig, const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream, const void *config) \
  X(ncclScatterConfig, const void *send, void *recv, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream, const void *config) \
  X(ncclPutSignal, const void *send, size_t count, ncclDataType_t type, int peer, void *window, size_t offset, int signal, int context, unsigned flags, ncclComm_t comm, cudaStream_t stream) \
  X(ncclSignal, int peer, int signal, int context, unsigned flags, ncclComm_t comm, cudaStream_t stream) \
  X(ncclWaitSignal, int count, const void *signals, ncclComm_t comm, cudaStream_t stream) \
  X(ncclCommWindowRegister, ncclComm_t comm, void *buffer, size_t size, void **window, int flags) \
  X(ncclDevCommCreate, ncclComm_t comm, const void *requirements, void *out) \
  X(ncclCommSuspend, ncclComm_t comm, int flags) \
  X(ncclCommResume, ncclComm_t comm) \
  X(ncclCommShrink, ncclComm_t comm, int *excluded, int nexcluded, ncclComm_t *out, ncclConfig_t *config, int flags) \
  X(ncclCommGetUniqueId, ncclComm_t comm, ncclUniqueId *id) \
  X(ncclCommGrow, ncclComm_t comm, int nranks, const ncclUniqueId *id, int rank, ncclComm_t *out, ncclConfig_t *config) \
  X(ncclCommRevoke, ncclComm_t comm, int flags)
// clang-format on

#define NCCL_EXPORT __attribute__((visibility("default")))
#define NCCL_DECLARE(name, ...) NCCL_EXPORT ncclResult_t name(__VA_ARGS__);

NCCL_FUNCTIONS(NCCL_DECLARE)
NCCL_OPTIONAL_FUNCTIONS(NCCL_DECLARE)
NCCL_EXPORT const char *ncclGetErrorString(ncclResult_t result);
NCCL_EXPORT const char *ncclGetLastError(ncclComm_t comm);

#endif
