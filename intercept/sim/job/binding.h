// How the job reaches NCCL. Each variant of the program links one definition of `bind_nccl`.
#ifndef SIM_BINDING_H
#define SIM_BINDING_H

#include "nccl_sim.h"

#define BINDING_FUNCTIONS(X) NCCL_FUNCTIONS(X) NCCL_OPTIONAL_FUNCTIONS(X) NCCL_SIM_FUNCTIONS(X)
#define BINDING_MEMBER(name, ...) ncclResult_t (*name)(__VA_ARGS__);

// An optional function that the library lacks is NULL.
struct binding {
  BINDING_FUNCTIONS(BINDING_MEMBER)
};

NCCL_EXPORT const struct binding *bind_nccl(void);

// Looks every function up on NCCL's own handle, which bypasses a preload.
const struct binding *bind_by_dlsym(void);

#endif
