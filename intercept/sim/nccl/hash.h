// The commHash that NCCL gives a communicator, by release (its version code).
#ifndef SIM_HASH_H
#define SIM_HASH_H

#include <stdint.h>

#include "nccl_api.h"

uint64_t hash_of_id(int release, const ncclUniqueId *id);
uint64_t hash_of_split(int release, uint64_t parent, int32_t child_number, int32_t color);
uint64_t hash_of_pair(uint64_t first, uint64_t second);

#endif
