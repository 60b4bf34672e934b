// The job's stand-in for the CUDA runtime: the driver's functions, found the way it finds them.
#ifndef SIM_RUNTIME_H
#define SIM_RUNTIME_H

#include "cuda_api.h"

#define RUNTIME_MEMBER(plain, suffix, ...) CUresult (*plain)(__VA_ARGS__);

struct runtime {
  CUDA_RUNTIME_FUNCTIONS(RUNTIME_MEMBER)
};

const struct runtime *runtime(void);

#endif
