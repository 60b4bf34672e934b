// Reductions on the host, always in rank order, so every run gives the same bits.
#ifndef SIM_REDUCE_H
#define SIM_REDUCE_H

#include "fabric.h"

// Floats narrower than 32 bits have no arithmetic here: the result is rank 0's data.
void reduce(void *into, const struct stage *stages, int ranks, size_t bytes, ncclDataType_t type,
            ncclRedOp_t op);

#endif
