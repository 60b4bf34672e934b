// Compares the host time inside a 16 KiB ncclAllReduce under several profilers, on real NCCL with
// two ranks on GPU 0. One millisecond differs from the next by more than the tracers do, so all are
// loaded into one run, and each takes turns with its base within a block of calls. It needs no CUDA
// headers.
//
//   overhead LIBNCCL ITS_COPY ROUNDS NAME:PLUGIN:MASK[:preload]...
//
// With `preload`, that arm's calls also go through its library's wrappers. An arm's base is the
// first arm with its mask, and that one's is the first of all. Bases must be the empty plugin.
//
// Two processes would take turns on the GPU, at 4.5 ms an operation, which leaves too few calls to
// tell a tenth of a microsecond. So the ranks are threads, each with a copy of NCCL.
#include "measure.h"

#include <pthread.h>

#include "../sim/include/profiler_abi.h"

enum {
  RANKS = 2,
  COUNT = 4096,
  TURNS = 5,  // one to warm up, then two each
  LEAD_IN = 2,
  TIMED = 6,
  BLOCK = TURNS * (LEAD_IN + TIMED),
  SAVED_AT_FIRST = 4096,
  SAVED_IN_A_BLOCK = 32,
  FEWEST_ROUNDS = 10,
  MOST_ROUNDS = 10000,
  MOST_ARMS = 24,
  SECONDS_TO_START = 30,
  ROUNDS_A_SECOND = 2  // at the least
};

static struct arm {
  const char *name;
  void *library;
  const struct profiler_vtable *plugin;
  void *context;
  __typeof__(&ncclAllReduce) all_reduce;
  int mask;
  const struct arm *base;
  double times[MOST_ROUNDS];
  double differences[MOST_ROUNDS];
} arms[MOST_ARMS];
static int arm_count;
static const struct arm *_Atomic tested = arms;
static _Thread_local const struct arm *calling;  // NULL on NCCL's own threads
static void *empty_handle;
static int *nccl_mask;
static void *wrappers;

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

// The proxy reports later, so its events go to the arm that made their parent.
static const struct arm *owner(const void *handle) {
  if (calling) return calling;
  return handle == empty_handle ? arms : tested;
}

static int start(void *context, void **handle, struct descriptor *event) {
  (void)context;
  const struct arm *arm = owner(event->parent);
  return arm->plugin->start(arm->context, handle, event);
}

static int stop(void *handle) {
  return owner(handle)->plugin->stop(handle);
}

static int state(void *handle, int number, struct state_args *args) {
  return owner(handle)->plugin->state(handle, number, args);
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

static void add_arm(char *text, void *nccl) {
  struct arm *arm = &arms[arm_count++];
  arm->name = strsep(&text, ":");
  require(text != NULL, "reading NAME:PLUGIN:MASK");
  arm->library = load(strsep(&text, ":"), RTLD_LOCAL);
  require(text != NULL, "reading NAME:PLUGIN:MASK");
  arm->plugin = find(arm->library, "ncclProfiler_v5");
  arm->mask = (int)strtol(strsep(&text, ":"), NULL, 10);
  arm->base = arms;
  while (arm->base->mask != arm->mask) arm->base++;
  if (arm->base == arm) arm->base = arms;
  require(arm->base->library == arms->library, "finding an empty plugin with that mask");
  if (text) wrappers = arm->library;
  arm->all_reduce = FIND(text ? arm->library : nccl, ncclAllReduce);
}

// A rank, with an NCCL of its own.
struct rank {
  void *nccl;
  ncclComm_t comm;
  void *buffer;
  cudaStream_t stream;
};

static struct rank timed;
static struct rank peer;
static ncclUniqueId unique_id;
static void *gpu;
static pthread_barrier_t in_step;

static void join(struct rank *rank, void *door, int number) {
  CALL(RTLD_DEFAULT, cuCtxSetCurrent, gpu);
  CALL(RTLD_DEFAULT, cuMemAlloc_v2, &rank->buffer, COUNT * sizeof(float));
  CALL(RTLD_DEFAULT, cuStreamCreate, &rank->stream, 1);
  CALL(door, ncclCommInitRank, &rank->comm, RANKS, unique_id, number);
  pthread_barrier_wait(&in_step);  // a kernel that waits for its peer would block the peer's set-up
}

static void all_reduce(__typeof__(&ncclAllReduce) function, const struct rank *rank) {
  require(function(rank->buffer, rank->buffer, COUNT, ncclFloat32, ncclSum, rank->comm,
                   rank->stream) == ncclSuccess,
          "ncclAllReduce");
}

// The peer answers a block only once it is enqueued, so the two never contend for CUDA's locks.
static void *answer(void *unused) {
  __typeof__(&ncclAllReduce) function = FIND(peer.nccl, ncclAllReduce);
  join(&peer, peer.nccl, 1);
  for (;;) {
    pthread_barrier_wait(&in_step);
    for (int i = 0; i < BLOCK; i++) all_reduce(function, &peer);
  }
  return unused;
}

// Ranks may share a GPU only if they seem to be on different hosts. Each copy of NCCL reads its
// host and its plugin once, for its first communicator.
static void start_ranks(void) {
  gpu = use_first_gpu();
  setenv("NCCL_HOSTID", "peer", 1);
  setenv("NCCL_PROFILER_PLUGIN", "none", 1);
  ncclComm_t first;
  CALL(peer.nccl, ncclGetUniqueId, &unique_id);
  CALL(peer.nccl, ncclCommInitRank, &first, 1, unique_id, 0);
  setenv("NCCL_HOSTID", "timed", 1);
  setenv("NCCL_PROFILER_PLUGIN", "STATIC_PLUGIN", 1);
  CALL(timed.nccl, ncclGetUniqueId, &unique_id);
  pthread_barrier_init(&in_step, NULL, RANKS);
  pthread_t thread;
  require(pthread_create(&thread, NULL, answer, NULL) == 0, "pthread_create");
  join(&timed, wrappers ? wrappers : timed.nccl, 0);
  require(nccl_mask != NULL, "becoming NCCL's profiler (link with -rdynamic)");
}

static void take_turn(const struct arm *arm, double times[TIMED]) {
  calling = arm;
  __atomic_store_n(nccl_mask, arm->mask, __ATOMIC_SEQ_CST);
  for (int i = -LEAD_IN; i < TIMED; i++) {
    double began = micros();
    all_reduce(arm->all_reduce, &timed);
    times[i < 0 ? 0 : i] = micros() - began;
  }
}

// A tight loop has used up the budget for marks. This one pauses, so empty calls do that for it.
static void spend_budget(int calls) {
  __typeof__(&ncclAllReduce) function = FIND(wrappers ? wrappers : timed.nccl, ncclAllReduce);
  while (calls-- > 0) function(NULL, NULL, 0, ncclFloat32, ncclSum, timed.comm, timed.stream);
}

// A block is enqueued at once: after a wait for the GPU, a call takes several times as long and
// varies more than any tracer costs. It gives two turns' times for each of the pair.
static void run_block(const struct arm *pair[2], int outer, double *times[2]) {
  __typeof__(&cuStreamSynchronize) synchronize = FIND(RTLD_DEFAULT, cuStreamSynchronize);
  spend_budget(SAVED_IN_A_BLOCK);
  take_turn(pair[outer], times[outer]);
  take_turn(pair[outer], times[outer]);
  take_turn(pair[!outer], times[!outer]);
  take_turn(pair[!outer], times[!outer] + TIMED);
  take_turn(pair[outer], times[outer] + TIMED);
  pthread_barrier_wait(&in_step);
  require(synchronize(timed.stream) == 0, "cuStreamSynchronize");
}

// The mean of calls, of which an interrupted one counts as twice the median.
static double clipped_mean(double *times, int count) {
  double most = 2 * sorted_median(times, count);
  double sum = 0;
  for (int i = 0; i < count; i++) sum += times[i] < most ? times[i] : most;
  return sum / count;
}

// A call's place in its block affects its time, so arm and base swap places for a second block.
// Round -1 warms up, and so do each block's first turn and each turn's first calls.
static void run_round(struct arm *arm, int round) {
  const struct arm *pair[] = {arm, arm->base};
  double own[4 * TIMED];
  double base[4 * TIMED];
  tested = arm;
  for (int outer = 0; outer < 2; outer++)
    run_block(pair, outer, (double *[]){own + outer * 2 * TIMED, base + outer * 2 * TIMED});
  if (round >= 0) {
    arm->times[round] = clipped_mean(own, 4 * TIMED);
    arm->differences[round] = arm->times[round] - clipped_mean(base, 4 * TIMED);
  }
  usleep(1000);  // the proxy's last events belong to this arm
}

static void measure(int rounds) {
  int order[MOST_ARMS];
  unsigned seed = 1;
  for (int i = 0; i < arm_count; i++) order[i] = i;
  spend_budget(SAVED_AT_FIRST);
  for (int round = -1; round < rounds; round++) {
    for (int i = 0; i < arm_count; i++) {
      int other = round < 0 ? i : i + rand_r(&seed) % (arm_count - i);
      int chosen = order[other];
      order[other] = order[i];
      order[i] = chosen;
      run_round(&arms[chosen], round);
    }
  }
}

static void report(int rounds) {
  printf("%-18s %16s %16s\n", "microseconds", "in the call", "above its base");
  for (struct arm *arm = arms; arm < arms + arm_count; arm++) {
    printf("%-18s", arm->name);
    print_median(arm->times, rounds);
    print_median(arm->differences, rounds);
    printf("\n");
  }
}

int main(int argc, char **argv) {
  long rounds = argc > 4 ? strtol(argv[3], NULL, 10) : 0;
  if (rounds < FEWEST_ROUNDS || rounds > MOST_ROUNDS || argc - 4 > MOST_ARMS) {
    fprintf(stderr,
            "Usage: overhead LIBNCCL ITS_COPY ROUNDS NAME:PLUGIN:MASK[:preload]...\n"
            "with %d to %d rounds\n",
            FEWEST_ROUNDS, MOST_ROUNDS);
    return 2;
  }
  alarm(SECONDS_TO_START + (unsigned)rounds / ROUNDS_A_SECOND);
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  setenv("NCCL_IB_DISABLE", "1", 0);
  setenv("NCCL_RAS_ENABLE", "0", 1);               // two copies would want one port
  setenv("NCCL_RUNTIME_CONNECT", "0", 1);          // a first call would wait for the peer's
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1);  // neither rank may queue behind the other
  load("libcuda.so.1", RTLD_GLOBAL);
  timed.nccl = load(argv[1], RTLD_LOCAL);
  peer.nccl = load(argv[2], RTLD_LOCAL);
  require(peer.nccl != timed.nccl, "loading a second NCCL (it must be a copy, not a link)");
  for (int i = 4; i < argc; i++) add_arm(argv[i], timed.nccl);
  arms->plugin->start(NULL, &empty_handle, &(struct descriptor){0});
  start_ranks();
  measure((int)rounds);
  report((int)rounds);
  fflush(stdout);
  _exit(0);  // no arm has seen the whole communicator, so none should be asked to end it
}
