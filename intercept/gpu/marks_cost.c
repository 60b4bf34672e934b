// Measures the time that detail `progress` adds to a job over `calls`, on real NCCL and one rank,
// in the jobs where its marks weigh most. Two copies of the library, one at each detail, take turns
// with one communicator and one stream, so that both meet the same machine.
//
//   marks_cost LIBNCCL LIBRARY ITS_COPY ROUNDS
#include "measure.h"

#include <glob.h>
#include <stdbool.h>

enum {
  COUNT = 4096,
  MOST_ROUNDS = 1000,
  LEAD_IN_MICROS = 4000,  // uses up the marks that the other copy's turn has earned
  TURN_MICROS = 20000,
  PACE_MICROS = 500,
  BATCH = 16,
  LAUNCHES_IN_GRAPH = 64,
};

int cuStreamBeginCapture_v2(cudaStream_t stream, int mode);
int cuStreamEndCapture(cudaStream_t stream, void **graph);
int cuGraphInstantiateWithFlags(void **executable, void *graph, unsigned long long flags);
int cuGraphLaunch(void *executable, cudaStream_t stream);

struct arm {
  __typeof__(&ncclGroupStart) group_start;
  __typeof__(&ncclGroupEnd) group_end;
  __typeof__(&ncclSend) send;
  __typeof__(&ncclRecv) receive;
  __typeof__(&cuGraphLaunch) launch;
};

static ncclComm_t comm;
static cudaStream_t stream;
static void *buffers[2];
static void *small_graph;
static void *large_graph;
static __typeof__(&cuStreamSynchronize) synchronize;

// A send to oneself is the only way to make one rank launch a kernel of NCCL's.
static void exchange(const struct arm *arm) {
  arm->group_start();
  arm->send(buffers[0], COUNT, ncclFloat32, 0, comm, stream);
  arm->receive(buffers[1], COUNT, ncclFloat32, 0, comm, stream);
  require(arm->group_end() == ncclSuccess, "ncclGroupEnd");
}

static void exchange_and_wait(const struct arm *arm) {
  exchange(arm);
  synchronize(stream);
}

static void replay_small(const struct arm *arm) {
  require(arm->launch(small_graph, stream) == 0, "cuGraphLaunch");
}

static void replay_large_and_wait(const struct arm *arm) {
  require(arm->launch(large_graph, stream) == 0, "cuGraphLaunch");
  synchronize(stream);
}

typedef void job(const struct arm *arm);

// Microseconds for each step of the job, the GPU's part included.
static double loop(job *step, const struct arm *arm, double length) {
  double began = micros();
  int steps = 0;
  for (; micros() - began < length; steps += BATCH) {
    for (int i = 0; i < BATCH; i++) step(arm);
  }
  require(synchronize(stream) == 0, "cuStreamSynchronize");
  return (micros() - began) / steps;
}

static double tight_turn(job *step, const struct arm *arm) {
  loop(step, arm, LEAD_IN_MICROS);
  return loop(step, arm, TURN_MICROS);
}

// The host works for a fixed time between launches, so all that a launch takes adds to the job.
static double paced_turn(job *step, const struct arm *arm) {
  double inside = 0;
  for (int i = 0; i < TURN_MICROS / PACE_MICROS; i++) {
    double began = micros();
    step(arm);
    inside += micros() - began;
    while (micros() - began < PACE_MICROS) continue;
  }
  return PACE_MICROS + inside * PACE_MICROS / TURN_MICROS;
}

static double watcher_micros(void) {
  glob_t threads;
  double nanos = 0;
  require(glob("/proc/self/task/*/stat", 0, NULL, &threads) == 0, "listing the threads");
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    char text[64] = "";
    int id;
    FILE *file = fopen(threads.gl_pathv[i], "r");
    bool found = file && fscanf(file, "%d %63s", &id, text) == 2 && strstr(text, "megatrace-gpu");
    if (file) fclose(file);
    if (!found) continue;
    snprintf(text, sizeof text, "/proc/self/task/%d/schedstat", id);
    file = fopen(text, "r");
    require(file && fscanf(file, "%lf", &nanos) == 1, "reading the watcher's time");
    fclose(file);
  }
  globfree(&threads);
  return nanos / 1e3;
}

static void compare(const char *name, double (*turn)(job *, const struct arm *), job *step,
                    const struct arm *calls, const struct arm *progress, int rounds) {
  static double steps[MOST_ROUNDS];
  static double added[MOST_ROUNDS];
  for (int i = 0; i < rounds; i++) turn(step, progress);  // the watcher finds its pace
  double began = micros();
  double watched = watcher_micros();
  for (int i = 0; i < rounds; i++) turn(step, progress);
  double core = 100 * (watcher_micros() - watched) / (micros() - began);
  for (int round = 0; round < rounds; round++) {
    const struct arm *order[] = {round % 2 ? calls : progress, round % 2 ? progress : calls};
    double first = turn(step, order[0]);
    double second = turn(step, order[1]);
    steps[round] = round % 2 ? first : second;
    added[round] = 100 * ((first + second) / steps[round] - 2);
  }
  printf("%-26s", name);
  print_median(steps, rounds);
  print_median(added, rounds);
  printf("  %7.3f\n", core);
  fflush(stdout);
}

static void *capture(void *library, const struct arm *arm, int launches) {
  void *graph;
  void *executable;
  CALL(library, cuStreamBeginCapture_v2, stream, 0);
  while (launches-- > 0) exchange(arm);
  CALL(library, cuStreamEndCapture, stream, &graph);
  CALL(library, cuGraphInstantiateWithFlags, &executable, graph, 0);
  return executable;
}

// A copy reads its detail when it is first called. The graphs of the last one are kept.
static struct arm prepare(const char *path, const char *detail) {
  setenv("MEGATRACE_DETAIL", detail, 1);
  void *library = load(path, RTLD_LOCAL);
  struct arm arm = {FIND(library, ncclGroupStart), FIND(library, ncclGroupEnd),
                    FIND(library, ncclSend), FIND(library, ncclRecv), FIND(library, cuGraphLaunch)};
  exchange_and_wait(&arm);
  small_graph = capture(library, &arm, 1);
  large_graph = capture(library, &arm, LAUNCHES_IN_GRAPH);
  replay_small(&arm);
  return arm;
}

static void start_rank(void *nccl) {
  ncclUniqueId id;
  use_first_gpu();
  for (int i = 0; i < 2; i++) CALL(RTLD_DEFAULT, cuMemAlloc_v2, &buffers[i], COUNT * sizeof(float));
  CALL(RTLD_DEFAULT, cuStreamCreate, &stream, 1);
  CALL(nccl, ncclGetUniqueId, &id);
  CALL(nccl, ncclCommInitRank, &comm, 1, id, 0);
  synchronize = FIND(RTLD_DEFAULT, cuStreamSynchronize);
}

int main(int argc, char **argv) {
  int rounds = argc == 5 ? atoi(argv[4]) : 0;
  if (rounds < 10 || rounds > MOST_ROUNDS) {
    fprintf(stderr, "Usage: marks_cost LIBNCCL LIBRARY ITS_COPY ROUNDS\nwith 10 to %d rounds\n",
            MOST_ROUNDS);
    return 2;
  }
  setenv("NCCL_PROFILER_PLUGIN", "none", 1);
  load("libcuda.so.1", RTLD_GLOBAL);
  start_rank(load(argv[1], RTLD_LOCAL));
  struct arm calls = prepare(argv[2], "calls");
  struct arm progress = prepare(argv[3], "progress");
  printf("%-26s %16s %16s  %s\n", "", "a step, in µs", "added, in %", "watcher, % of a core");
  compare("2,000 launches a second", paced_turn, exchange, &calls, &progress, rounds);
  compare("tight loop", tight_turn, exchange, &calls, &progress, rounds);
  compare("launch and wait", tight_turn, exchange_and_wait, &calls, &progress, rounds);
  compare("graph of one launch", tight_turn, replay_small, &calls, &progress, rounds);
  compare("graph of 64, and wait", tight_turn, replay_large_and_wait, &calls, &progress, rounds);
  return 0;
}
