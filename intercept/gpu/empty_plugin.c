// A version 5 profiler plugin that does nothing: the floor under any plugin's overhead.
// With -DSTAMPING it reads the cycle counter at each start and stop, and keeps only that: the floor
// under any plugin that times its events. With -DSTORING it also appends the time and the
// callback's first argument to a ring: the floor under any that keeps them.
#include "../sim/include/profiler_abi.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

// NCCL skips the stop and the states of a NULL handle, which would flatter the figures.
static char token;

#define OWN _Thread_local __attribute__((tls_model("initial-exec")))

#if defined(STORING)
enum { RING_WORDS = 1 << 20, AHEAD = 64 };
static volatile uint64_t ring[RING_WORDS];
static OWN unsigned written;

// A page fault is no part of the floor.
__attribute__((constructor)) static void touch_ring(void) {
  for (int at = 0; at < RING_WORDS; at++) ring[at] = 0;
}

static inline void keep(const void *what) {
  unsigned at = written;
  written = (at + 2) % RING_WORDS;
  __builtin_prefetch((const void *)&ring[(at + AHEAD) % RING_WORDS]);
  ring[at] = (uintptr_t)what;
  ring[at + 1] = __builtin_ia32_rdtsc();
}
#define STAMP(what) keep(what)
#elif defined(STAMPING)
static OWN volatile uint64_t stamp;
#define STAMP(what) (stamp = __builtin_ia32_rdtsc())
#else
#define STAMP(what)
#endif

static int init(void **context, uint64_t hash, int *mask, const char *name, int nodes, int ranks,
                int rank, profiler_logger logger) {
  *mask = EVENT_COLL | EVENT_P2P;
  *context = &token;
  return 0;
}

static int start(void *context, void **handle, struct descriptor *event) {
  STAMP(context);
  *handle = &token;
  return 0;
}

static int state(void *handle, int number, struct state_args *args) {
  return 0;
}

static int end(void *handle_or_context) {
  STAMP(handle_or_context);
  return 0;
}

const struct profiler_vtable ncclProfiler_v5 = {
    .name = "empty", .init_v5 = init, .start = start, .stop = end, .state = state, .finalize = end};
