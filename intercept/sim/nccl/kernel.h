// Moving a plan's data between ranks.
#ifndef SIM_KERNEL_H
#define SIM_KERNEL_H

#include "plan.h"

// Waits for the peers as long as it takes. Returns false if the communicator was stopped.
bool kernel_run(struct plan *plan);

#endif
