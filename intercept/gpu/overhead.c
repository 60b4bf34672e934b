// Prints the median host time inside a 16 KiB ncclAllReduce, on real NCCL with two ranks on GPU 0.
// It starts both ranks itself, and needs neither CUDA's headers nor its runtime library.
//
//   gcc -O2 overhead.c -ldl -o overhead
//   ./overhead PATH/libnccl.so.2 [CALLS]
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../sim/include/nccl_api.h"

enum { RANKS = 2, COUNT = 4096, WARM_UP = 50, MAX_CALLS = 100000, DEADLINE_SECONDS = 300 };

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
  fprintf(stderr, "overhead: %s failed\n", what);
  exit(1);
}

// Everything is looked up in the global scope, where a preload comes first.
static void load(const char *library) {
  if (dlopen(library, RTLD_NOW | RTLD_GLOBAL)) return;
  fprintf(stderr, "overhead: %s\n", dlerror());
  exit(1);
}

static void *find(const char *name) {
  void *function = dlsym(RTLD_DEFAULT, name);
  require(function != NULL, name);
  return function;
}

#define FIND(name) ((__typeof__(&name))find(#name))
#define CALL(name, ...) require(FIND(name)(__VA_ARGS__) == 0, #name)

static double micros(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void use_gpu(void) {
  int device;
  void *context;
  CALL(cuInit, 0);
  CALL(cuDeviceGet, &device, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, device);
  CALL(cuCtxSetCurrent, context);
}

static ncclComm_t join(int rank, const int id_pipe[2]) {
  ncclUniqueId id;
  if (rank == 0) {
    CALL(ncclGetUniqueId, &id);
    require(write(id_pipe[1], &id, sizeof id) == sizeof id, "sending the id");
  } else {
    require(read(id_pipe[0], &id, sizeof id) == sizeof id, "receiving the id");
  }
  ncclComm_t comm;
  CALL(ncclCommInitRank, &comm, RANKS, id, rank);
  return comm;
}

static void measure(int rank, ncclComm_t comm, int calls) {
  static double times[MAX_CALLS];
  void *buffer;
  cudaStream_t stream;
  CALL(cuMemAlloc_v2, &buffer, COUNT * sizeof(float));
  CALL(cuStreamCreate, &stream, 1);
  __typeof__(&ncclAllReduce) all_reduce = FIND(ncclAllReduce);
  __typeof__(&cuStreamSynchronize) synchronize = FIND(cuStreamSynchronize);
  for (int i = -WARM_UP; i < calls; i++) {
    double began = micros();
    ncclResult_t result = all_reduce(buffer, buffer, COUNT, ncclFloat32, ncclSum, comm, stream);
    if (i >= 0) times[i] = micros() - began;
    require(result == ncclSuccess && synchronize(stream) == 0, "ncclAllReduce");
  }
  qsort(times, (size_t)calls, sizeof *times, ascending);
  printf("{\"rank\": %d, \"calls\": %d, \"median_us\": %.3f, \"p10_us\": %.3f, \"p90_us\": %.3f}\n",
         rank, calls, times[calls / 2], times[calls / 10], times[calls * 9 / 10]);
}

static void run_rank(int rank, const char *nccl, int calls, const int id_pipe[2]) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(DEADLINE_SECONDS);
  // Ranks may share a GPU only if they seem to be on different hosts.
  setenv("NCCL_HOSTID", rank == 0 ? "host0" : "host1", 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  setenv("NCCL_IB_DISABLE", "1", 0);
  load("libcuda.so.1");
  load(nccl);
  use_gpu();
  ncclComm_t comm = join(rank, id_pipe);
  measure(rank, comm, calls);
  CALL(ncclCommDestroy, comm);
}

int main(int argc, char **argv) {
  long calls = argc == 3 ? strtol(argv[2], NULL, 10) : 400;
  if (argc < 2 || argc > 3 || calls < 1 || calls > MAX_CALLS) {
    fprintf(stderr, "Usage: overhead PATH/libnccl.so.2 [CALLS, at most %d]\n", MAX_CALLS);
    return 2;
  }
  int id_pipe[2];
  require(pipe(id_pipe) == 0, "pipe");
  for (int rank = 0; rank < RANKS; rank++) {
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child > 0) continue;
    run_rank(rank, argv[1], (int)calls, id_pipe);
    return 0;
  }
  for (int status; wait(&status) > 0;) require(status == 0, "a rank");
  return 0;
}
