// Compares the host time inside a 16 KiB ncclAllReduce under several profilers, on real NCCL with
// two ranks on GPU 0. Separate runs differ by more than the tracers do, so all of them are loaded
// into one run and take turns, in short blocks of random order. It needs no CUDA headers.
//
//   overhead PATH/libnccl.so.2 ROUNDS NAME:PLUGIN:MASK[:preload]...
//
// With `preload`, that arm's calls also go through its library's wrappers.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../sim/include/nccl_api.h"
#include "../sim/include/profiler_abi.h"

enum {
  RANKS = 2,
  COUNT = 4096,
  LEAD_IN = 4,
  BLOCK = 20,
  MOST_ROUNDS = 1000,
  MOST_ARMS = 16,
  DEADLINE_SECONDS = 500
};

// CUDA's driver API.
int cuInit(unsigned flags);
int cuDeviceGet(int *device, int ordinal);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(void **address, size_t bytes);
int cuStreamCreate(cudaStream_t *stream, unsigned flags);
int cuStreamSynchronize(cudaStream_t stream);

static struct arm {
  const char *name;
  void *library;
  const struct profiler_vtable *plugin;
  void *context;
  __typeof__(&ncclAllReduce) all_reduce;
  int mask;
  double first_call;
  double other_threads;  // processor time, in all
  double elapsed;
  double times[MOST_ROUNDS * BLOCK];
} arms[MOST_ARMS];
static int arm_count;
static struct arm *_Atomic current = arms;
static int *nccl_mask;
static void *nccl;
static void *wrappers;

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "overhead: %s failed\n", what);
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

#define FIND(library, name) ((__typeof__(&name))find(library, #name))
#define CALL(library, name, ...) require(FIND(library, name)(__VA_ARGS__) == 0, #name)

static int init(void **context, uint64_t hash, int *mask, const char *name, int nodes, int ranks,
                int rank, profiler_logger logger) {
  for (struct arm *arm = arms; arm < arms + arm_count; arm++) {
    const struct arm *first = arms;
    while (first->library != arm->library) first++;
    int ignored;
    if (first == arm)
      arm->plugin->init_v5(&arm->context, hash, &ignored, name, nodes, ranks, rank, logger);
    arm->context = first->context;
  }
  nccl_mask = mask;
  *context = arms;
  return 0;
}

static int start(void *context, void **handle, struct descriptor *event) {
  (void)context;
  const struct arm *arm = current;
  return arm->plugin->start(arm->context, handle, event);
}

static int stop(void *handle) {
  return current->mask ? current->plugin->stop(handle)
                       : 0;  // with no mask, NCCL stops stale handles
}

static int state(void *handle, int number, struct state_args *args) {
  return current->plugin->state(handle, number, args);
}

static int finalize(void *context) {
  (void)context;
  return 0;
}

const struct profiler_vtable ncclProfiler_v5 = {.name = "overhead",
                                                .init_v5 = init,
                                                .start = start,
                                                .stop = stop,
                                                .state = state,
                                                .finalize = finalize};

static double micros(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double other_threads_micros(void) {
  return micros(CLOCK_PROCESS_CPUTIME_ID) - micros(CLOCK_THREAD_CPUTIME_ID);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void add_arm(char *text) {
  struct arm *arm = &arms[arm_count++];
  arm->name = strsep(&text, ":");
  require(text != NULL, "reading NAME:PLUGIN:MASK");
  arm->library = load(strsep(&text, ":"), RTLD_LOCAL);
  require(text != NULL, "reading NAME:PLUGIN:MASK");
  arm->plugin = find(arm->library, "ncclProfiler_v5");
  arm->mask = (int)strtol(strsep(&text, ":"), NULL, 10);
  if (text) wrappers = arm->library;
  arm->all_reduce = FIND(text ? arm->library : nccl, ncclAllReduce);
}

static ncclComm_t join(int rank, const int id_pipe[2]) {
  int device;
  void *context;
  CALL(RTLD_DEFAULT, cuInit, 0);
  CALL(RTLD_DEFAULT, cuDeviceGet, &device, 0);
  CALL(RTLD_DEFAULT, cuDevicePrimaryCtxRetain, &context, device);
  CALL(RTLD_DEFAULT, cuCtxSetCurrent, context);
  ncclUniqueId id;
  if (rank == 0) {
    CALL(nccl, ncclGetUniqueId, &id);
    require(write(id_pipe[1], &id, sizeof id) == sizeof id, "sending the id");
  } else {
    require(read(id_pipe[0], &id, sizeof id) == sizeof id, "receiving the id");
  }
  ncclComm_t comm;
  CALL(wrappers ? wrappers : nccl, ncclCommInitRank, &comm, RANKS, id, rank);
  require(nccl_mask != NULL, "becoming NCCL's profiler (link with -rdynamic)");
  return comm;
}

// A block is enqueued at once: after a wait for the GPU, a call takes several times as long and
// varies more than any tracer costs. Round -1 warms up, and so do the first calls of each block.
static void run_block(struct arm *arm, int round, ncclComm_t comm, void *buffer,
                      cudaStream_t stream) {
  __typeof__(&cuStreamSynchronize) synchronize = FIND(RTLD_DEFAULT, cuStreamSynchronize);
  current = arm;
  __atomic_store_n(nccl_mask, arm->mask, __ATOMIC_SEQ_CST);
  double others = other_threads_micros();
  double block_began = micros(CLOCK_MONOTONIC);
  for (int i = -LEAD_IN; i < BLOCK; i++) {
    double began = micros(CLOCK_MONOTONIC);
    ncclResult_t result =
        arm->all_reduce(buffer, buffer, COUNT, ncclFloat32, ncclSum, comm, stream);
    double took = micros(CLOCK_MONOTONIC) - began;
    if (round < 0 && i == -LEAD_IN) arm->first_call = took;
    if (round >= 0 && i >= 0) arm->times[round * BLOCK + i] = took;
    require(result == ncclSuccess, "ncclAllReduce");
  }
  require(synchronize(stream) == 0, "cuStreamSynchronize");
  if (round >= 0) {
    arm->elapsed += micros(CLOCK_MONOTONIC) - block_began;
    arm->other_threads += other_threads_micros() - others;
  }
  usleep(5000);  // the proxy's last events belong to this arm
}

static void report(int rank, struct arm *arm, int calls) {
  qsort(arm->times, (size_t)calls, sizeof *arm->times, ascending);
  int spread = 1;  // the median's 95% interval is about the root of the count either way
  while (spread * spread < calls) spread++;
  printf(
      "rank %d %-20s median %7.3f us (%.3f to %.3f)  p90 %7.3f  round trip %6.0f  first call %7.0f "
      " "
      "other threads %.2f cores\n",
      rank, arm->name, arm->times[calls / 2], arm->times[calls / 2 - spread],
      arm->times[calls / 2 + spread], arm->times[calls * 9 / 10],
      arm->elapsed * BLOCK / (BLOCK + LEAD_IN) / calls, arm->first_call,
      arm->other_threads / arm->elapsed);
}

static void measure(int rank, ncclComm_t comm, int rounds) {
  void *buffer;
  cudaStream_t stream;
  CALL(RTLD_DEFAULT, cuMemAlloc_v2, &buffer, COUNT * sizeof(float));
  CALL(RTLD_DEFAULT, cuStreamCreate, &stream, 1);
  int order[MOST_ARMS];
  unsigned seed = 1;  // the same on both ranks
  for (int i = 0; i < arm_count; i++) order[i] = i;
  for (int round = -1; round < rounds; round++) {
    for (int i = 0; i < arm_count; i++) {
      int other = round < 0 ? i : i + rand_r(&seed) % (arm_count - i);
      int chosen = order[other];
      order[other] = order[i];
      order[i] = chosen;
      run_block(&arms[chosen], round, comm, buffer, stream);
    }
  }
  for (int i = 0; i < arm_count; i++) report(rank, &arms[i], rounds * BLOCK);
}

static void run_rank(int rank, int argc, char **argv, int rounds, const int id_pipe[2]) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(DEADLINE_SECONDS);
  // Ranks may share a GPU only if they seem to be on different hosts.
  setenv("NCCL_HOSTID", rank == 0 ? "host0" : "host1", 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  setenv("NCCL_IB_DISABLE", "1", 0);
  setenv("NCCL_PROFILER_PLUGIN", "STATIC_PLUGIN", 1);
  load("libcuda.so.1", RTLD_GLOBAL);
  nccl = load(argv[1], RTLD_LOCAL);
  for (int i = 3; i < argc; i++) add_arm(argv[i]);
  measure(rank, join(rank, id_pipe), rounds);
  fflush(stdout);
  _exit(0);  // no arm has seen the whole communicator, so none should be asked to end it
}

int main(int argc, char **argv) {
  long rounds = argc > 3 ? strtol(argv[2], NULL, 10) : 0;
  if (rounds < 1 || rounds > MOST_ROUNDS || argc - 3 > MOST_ARMS) {
    fprintf(stderr, "Usage: overhead PATH/libnccl.so.2 ROUNDS NAME:PLUGIN:MASK[:preload]...\n");
    return 2;
  }
  int id_pipe[2];
  require(pipe(id_pipe) == 0, "pipe");
  for (int rank = 0; rank < RANKS; rank++) {
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) run_rank(rank, argc, argv, (int)rounds, id_pipe);
  }
  for (int status; wait(&status) > 0;) require(status == 0, "a rank");
  return 0;
}
