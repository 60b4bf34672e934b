// A unique id names a fabric, which the id's maker keeps alive until the ranks have joined.
#ifndef SIM_UNIQUE_ID_H
#define SIM_UNIQUE_ID_H

#include "fabric.h"

ncclResult_t id_create(uint64_t magic, ncclUniqueId *id);
uint64_t id_magic(const ncclUniqueId *id);
struct fabric *id_attach(const ncclUniqueId *id);

// Drops this process's hold on the fabric, if it made the id.
void id_release(uint64_t magic);

#endif
