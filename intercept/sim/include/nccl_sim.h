// What the stand-in offers in place of the CUDA runtime, and for planting faults.
//
// A stream is any pointer value; it belongs to the calling thread's device and exists once used.
#ifndef SIM_NCCL_SIM_H
#define SIM_NCCL_SIM_H

#include <stdint.h>

#include "nccl_api.h"

#define NCCL_SIM_MAX_RANKS 64

// A buffer below this address has no content: the operation waits for its peers and moves nothing.
#define NCCL_SIM_HOLLOW_LIMIT 0x10000

typedef struct graph *ncclSimGraph_t;

// clang-format off
#define NCCL_SIM_FUNCTIONS(X) \
  X(ncclSimSetDevice, int device) \
  X(ncclSimStreamSynchronize, cudaStream_t stream) \
  X(ncclSimDeviceSynchronize, void) \
  /* Enqueues a compute kernel. A negative duration never ends. */ \
  X(ncclSimCompute, cudaStream_t stream, int64_t nanos) \
  X(ncclSimBeginCapture, cudaStream_t stream) \
  X(ncclSimEndCapture, cudaStream_t stream, ncclSimGraph_t *graph) \
  X(ncclSimGraphLaunch, ncclSimGraph_t graph, cudaStream_t stream) \
  X(ncclSimGraphDestroy, ncclSimGraph_t graph) \
  /* Makes this thread's next operation or creation return `result` and do nothing. */ \
  X(ncclSimFailNext, ncclResult_t result) \
  /* Succeeds while ranks can still join with this id. */ \
  X(ncclSimCheckId, const ncclUniqueId *id)
// clang-format on

NCCL_SIM_FUNCTIONS(NCCL_DECLARE)

#endif
