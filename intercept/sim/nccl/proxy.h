// A communicator's proxy thread, which reports kernel and network events to the profiler.
#ifndef SIM_PROXY_H
#define SIM_PROXY_H

#include "plan.h"

// These do nothing for a plan whose mask asks for no such event.
void proxy_post(struct plan *plan);
void proxy_kernel_started(struct plan *plan);

// Returns once the proxy is done with the plan. An unfinished kernel's events never stop.
void proxy_kernel_ended(struct plan *plan, bool finished);

void proxy_stop(ncclComm_t comm);

#endif
