/* An NCCL that does nothing, so that all the time in a call is the tracer's. */
#include <stdlib.h>

#include "nccl_api.h"

#define EXPORT __attribute__((visibility("default")))
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* The original Megatrace reads a field deep inside the communicator. */
enum { COMM_BYTES = 16 << 20 };

EXPORT ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank) {
  *comm = calloc(1, COMM_BYTES);
  return ncclSuccess;
}

EXPORT ncclResult_t ncclAllReduce(const void *send, void *receive, size_t count,
                                  ncclDataType_t type, ncclRedOp_t reduction, ncclComm_t comm,
                                  cudaStream_t stream) {
  return ncclSuccess;
}
