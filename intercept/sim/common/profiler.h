// NCCL's side of the profiler interface: loading the plugin, and calling it in its own version.
// Callers always describe events as version 5 does.
#ifndef SIM_PROFILER_H
#define SIM_PROFILER_H

#include "profiler_abi.h"

// One communicator's use of the plugin.
struct profiler_context {
  void *plugin_context;
  uint64_t hash;
  bool open;
};

// The newest interface that the simulated release knows: NCCL_SIM_PROFILER_VERSION.
int profiler_newest_version(void);

// The first context loads the plugin and the last one unloads it.
void profiler_open(struct profiler_context *context, uint64_t hash, int nodes, int ranks, int rank);
void profiler_close(struct profiler_context *context);

// The plugin's event mask now; 0 without a plugin.
int profiler_mask(void);

// Sets the mask, which later calls of the plugin's init then cannot change.
void profiler_override_mask(int mask);

// Whether `mask` delivers events of `type`, asked for or as an ancestor.
bool profiler_delivers(int mask, uint64_t type);

// Returns the plugin's handle, or NULL if the event is not delivered. NULL handles are ignored.
void *profiler_start(const struct profiler_context *context, int mask, struct descriptor *event);
void profiler_state(void *handle, int state, uint64_t value);
void profiler_stop(void *handle);

#endif
