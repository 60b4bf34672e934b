// What the NCCL stand-in offers beyond NCCL's own functions.
#ifndef SIM_NCCL_SIM_H
#define SIM_NCCL_SIM_H

#include <stdint.h>

#include "nccl_api.h"

#define NCCL_SIM_MAX_RANKS 64

// A buffer below this address has no content: the operation waits for its peers and moves nothing.
#define NCCL_SIM_HOLLOW_LIMIT 0x10000

// The only configuration that the ...Config collectives take, so that a lost argument shows.
#define NCCL_SIM_COLL_CONFIG ((const void *)0xc0f19)

// clang-format off
#define NCCL_SIM_FUNCTIONS(X) \
  /* Makes this thread's next operation or creation return `result` and do nothing. */ \
  X(ncclSimFailNext, ncclResult_t result) \
  /* Gives the communicator an error and a warning, as one of NCCL's own threads would. */ \
  X(ncclSimBreak, ncclComm_t comm, ncclResult_t result, const char *warning) \
  /* Sets the profiler's mask for good, as an operator does through RAS. */ \
  X(ncclSimSetMask, int mask) \
  /* Succeeds while ranks can still join with this id. */ \
  X(ncclSimCheckId, const ncclUniqueId *id)
// clang-format on

NCCL_SIM_FUNCTIONS(NCCL_DECLARE)

#endif
