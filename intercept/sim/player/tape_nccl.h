// The libnccl.so.2 behind the player. Its functions do nothing but hand control back to the tape.
#ifndef SIM_TAPE_NCCL_H
#define SIM_TAPE_NCCL_H

#include "nccl_api.h"

// Plays what happened inside the call, and returns its result. `out` is NULL unless it creates.
typedef ncclResult_t (*tape_body)(ncclComm_t *out);

NCCL_EXPORT void tape_nccl_attach(tape_body body);

// Lets the library answer queries about a communicator.
NCCL_EXPORT void tape_nccl_describe(ncclComm_t comm, int size, int rank);

#endif
