// A version 5 profiler plugin that does nothing: the floor under any plugin's overhead.
// With -DSTAMPING it reads the cycle counter at each start and stop, and keeps only that: the floor
// under any plugin that times its events.
#include "../sim/include/profiler_abi.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

// NCCL skips the stop and the states of a NULL handle, which would flatter the figures.
static char token;

#ifdef STAMPING
static _Thread_local volatile uint64_t stamp __attribute__((tls_model("initial-exec")));
#define STAMP() (stamp = __builtin_ia32_rdtsc())
#else
#define STAMP()
#endif

static int init(void **context, uint64_t hash, int *mask, const char *name, int nodes, int ranks,
                int rank, profiler_logger logger) {
  *mask = EVENT_COLL | EVENT_P2P;
  *context = &token;
  return 0;
}

static int start(void *context, void **handle, struct descriptor *event) {
  STAMP();
  *handle = &token;
  return 0;
}

static int state(void *handle, int number, struct state_args *args) {
  return 0;
}

static int end(void *handle_or_context) {
  STAMP();
  return 0;
}

const struct profiler_vtable ncclProfiler_v5 = {
    .name = "empty", .init_v5 = init, .start = start, .stop = end, .state = state, .finalize = end};
