// What the benchmarks on real NCCL share. They load everything by name, so need no CUDA headers.
#ifndef MEASURE_H
#define MEASURE_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../sim/include/nccl_api.h"

// CUDA's driver API.
int cuInit(unsigned flags);
int cuDeviceGet(int *device, int ordinal);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(void **address, size_t bytes);
int cuStreamCreate(cudaStream_t *stream, unsigned flags);
int cuStreamSynchronize(cudaStream_t stream);

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "%s: %s failed\n", program_invocation_short_name, what);
  exit(1);
}

static void *load(const char *library, int scope) {
  void *handle = dlopen(library, RTLD_NOW | scope);
  if (!handle) require(0, dlerror());
  return handle;
}

static void *find(void *library, const char *name) {
  void *function = dlsym(library, name);
  require(function != NULL, name);
  return function;
}

#define FIND(library, name) ((__typeof__(&(name)))find(library, #name))
#define CALL(library, name, ...) require(FIND(library, name)(__VA_ARGS__) == 0, #name)

// Returns its context.
static void *use_first_gpu(void) {
  void *gpu;
  int device;
  CALL(RTLD_DEFAULT, cuInit, 0);
  CALL(RTLD_DEFAULT, cuDeviceGet, &device, 0);
  CALL(RTLD_DEFAULT, cuDevicePrimaryCtxRetain, &gpu, device);
  CALL(RTLD_DEFAULT, cuCtxSetCurrent, gpu);
  return gpu;
}

static double micros(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double sorted_median(double *values, int count) {
  qsort(values, (size_t)count, sizeof *values, ascending);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

// Prints the median of the rounds, and its 95% interval.
static void print_median(double *values, int rounds) {
  double median = sorted_median(values, rounds);
  int spread = 1;  // about the root of the count either way
  while (spread * spread < rounds) spread++;
  printf("  %7.3f ± %.3f", median, (values[rounds / 2 + spread] - values[rounds / 2 - spread]) / 2);
}

#endif
