/*
 * Measures what a preload adds to an empty ncclAllReduce: call-cost MODE THREADS BURSTS.
 *
 * Each round times a burst of direct calls, one of wrapped calls and one of clock reads, so all
 * three see the same machine. Modes: `paced` rests between rounds, to stay near a million calls a
 * second; `flood` does not; `tail` is paced and times each call alone.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "nccl_api.h"

enum { BURST = 1000, MOST_THREADS = 16, REST_NANOS = 1000000 };

typedef __typeof__(&ncclAllReduce) all_reduce;

struct worker {
  pthread_t thread;
  ncclComm_t comm;
  int64_t direct, wrapped, clock;  // NOLINT(readability-isolate-declaration)
  int32_t *direct_calls;
  int32_t *wrapped_calls;
};

static all_reduce direct_function;
static all_reduce wrapped_function;
static const char *mode;
static long bursts;
static int threads;
static pthread_barrier_t together;

static int64_t nanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static __attribute__((noinline)) int64_t burst(all_reduce function, ncclComm_t comm,
                                               int32_t *each) {
  int64_t began = nanos();
  for (size_t i = 0; !each && i < BURST; i++)
    function(&began, &began, i, ncclFloat32, ncclSum, comm, NULL);
  for (size_t i = 0; each && i < BURST; i++) {
    int64_t before = nanos();
    function(&began, &began, i, ncclFloat32, ncclSum, comm, NULL);
    each[i] = (int32_t)(nanos() - before);
  }
  return nanos() - began;
}

static int64_t clock_burst(void) {
  int64_t began = nanos();
  for (int i = 1; i < BURST; i++) nanos();
  return nanos() - began;
}

static void *work(void *argument) {
  struct worker *worker = argument;
  bool tail = worker->wrapped_calls != NULL;
  burst(wrapped_function, worker->comm, NULL); /* makes the thread's first segment */
  for (long round = 0; round < bursts; round++) {
    if (strcmp(mode, "flood") != 0)
      nanosleep(&(struct timespec){0, (long)REST_NANOS * threads}, NULL);
    pthread_barrier_wait(&together);
    worker->clock += clock_burst();
    worker->direct +=
        burst(direct_function, worker->comm, tail ? worker->direct_calls + round * BURST : NULL);
    worker->wrapped +=
        burst(wrapped_function, worker->comm, tail ? worker->wrapped_calls + round * BURST : NULL);
  }
  return NULL;
}

static int ascending(const void *a, const void *b) {
  return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

static void print_tail(struct worker *worker) {
  size_t calls = (size_t)bursts * BURST;
  qsort(worker->direct_calls, calls, sizeof(int32_t), ascending);
  qsort(worker->wrapped_calls, calls, sizeof(int32_t), ascending);
  int32_t floor = worker->direct_calls[calls / 2];
  printf("p50=%d p99=%d p999=%d p9999=%d ", worker->wrapped_calls[calls / 2] - floor,
         worker->wrapped_calls[calls - calls / 100] - floor,
         worker->wrapped_calls[calls - calls / 1000] - floor,
         worker->wrapped_calls[calls - 1 - calls / 10000] - floor);
}

int main(int argc, char **argv) {
  static struct worker workers[MOST_THREADS];
  mode = argc == 4 ? argv[1] : "";
  threads = argc == 4 ? (int)strtol(argv[2], NULL, 10) : 0;
  bursts = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
  if (threads < 1 || threads > MOST_THREADS || bursts < 1) {
    fprintf(stderr, "Usage: call-cost paced|flood|tail THREADS BURSTS\n");
    return 2;
  }
  direct_function =
      (all_reduce)dlsym(dlopen("libnccl.so.2", RTLD_NOW | RTLD_NOLOAD), "ncclAllReduce");
  wrapped_function = (all_reduce)dlsym(RTLD_DEFAULT, "ncclAllReduce");
  pthread_barrier_init(&together, NULL, (unsigned)threads);
  for (int i = 0; i < threads; i++) {
    ncclUniqueId id;
    memset(&id, i, sizeof id);
    ncclCommInitRank(&workers[i].comm, 1, id, 0);
    if (strcmp(mode, "tail") != 0) continue;
    workers[i].direct_calls = calloc((size_t)bursts * BURST, sizeof(int32_t));
    workers[i].wrapped_calls = calloc((size_t)bursts * BURST, sizeof(int32_t));
  }
  for (int i = 0; i < threads; i++) pthread_create(&workers[i].thread, NULL, work, &workers[i]);
  double added = 0;
  double clock = 0;
  for (int i = 0; i < threads; i++) {
    pthread_join(workers[i].thread, NULL);
    added += (double)(workers[i].wrapped - workers[i].direct);
    clock += (double)workers[i].clock;
  }
  double calls = (double)threads * (double)bursts * BURST;
  if (workers[0].wrapped_calls) print_tail(&workers[0]);
  printf("added=%.2f clock=%.2f calls=%ld\n", added / calls, clock / calls,
         threads * (bursts + 1) * BURST);
  return 0;
}
