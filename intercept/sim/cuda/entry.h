// How each function of the stand-in's libcuda.so.1 begins.
#ifndef SIM_CUDA_ENTRY_H
#define SIM_CUDA_ENTRY_H

#include "gpu_sim.h"

#define TRY(call)                            \
  do {                                       \
    CUresult tried = (call);                 \
    if (tried != CUDA_SUCCESS) return tried; \
  } while (0)

#define ENTER() TRY(gpu_driver_enter(__func__))

// Fails unless the context exists and none of its kernels has faulted.
CUresult context_usable(const struct gpu_context *context);

// Ends the process on a handle that the job has destroyed, where the real driver would crash.
CUresult stream_of(CUstream handle, struct gpu_stream **stream);

#endif
