/* Plays NCCL's side of the profiler interface, by hand. It loads $NCCL_PROFILER_PLUGIN. */
#ifndef TEST_PROFILER_DRIVER_H
#define TEST_PROFILER_DRIVER_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "profiler_abi.h"

static inline void require(bool holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "failed: %s\n", what);
  exit(1);
}

static inline void *open_plugin(void) {
  const char *path = getenv("NCCL_PROFILER_PLUGIN");
  require(path, "NCCL_PROFILER_PLUGIN is set");
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) require(false, dlerror());
  return library;
}

static inline const struct profiler_vtable *interface(void *library, int version) {
  char name[32];
  snprintf(name, sizeof name, "ncclProfiler_v%d", version);
  const struct profiler_vtable *plugin = dlsym(library, name);
  require(plugin, name);
  return plugin;
}

#endif
