/*
 * Stands in front of the few functions of the CUDA driver that launch a graph, make one out of
 * another, or end what the watcher uses. Their arguments and results pass unchanged.
 */
#ifndef MT_PRELOAD_CUDA_H
#define MT_PRELOAD_CUDA_H

#include "base/base.h"

/* What to give a caller that looked up `name` and found `function`, which may be NULL. */
void *mt_cuda_intercept(const char *name, void *function);

#endif
