// Passes a unique id from the rank that made it to the others, through a file.
#ifndef SIM_MEETING_H
#define SIM_MEETING_H

#include "binding.h"

void meeting_publish(const char *path, const ncclUniqueId *id);

// Waits for an id that can still be joined, so a file left by an earlier job does no harm.
void meeting_await(const char *path, const struct binding *nccl, ncclUniqueId *id);

#endif
