/*
 * Makes calls in the usual way, and then at or past a table's limit: limits CASE BURSTS. It prints
 * the median ns of a call of each half, and the number of calls. LimitsIT counts them in the logs,
 * and CallBench compares the times.
 */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "nccl_api.h"

enum {
  MOST_COMMS = 8192,
  FURTHER_COMMS = 8,
  LANES = 16,
  BURST = 1000,
  LARGE_GROUP = 40000,
  MOST_BURSTS = 1000,
  REST_MICROS = 1000
};

static ncclComm_t comms[MOST_COMMS + FURTHER_COMMS];
static int comm_count;
static float data[LARGE_GROUP];
static long bursts;
static _Atomic long calls;
static int measurers = 1;
static double usual;
static double past;

/* What a burst does: all-reduces that go round these communicators, or sends in groups. */
static struct {
  int first_comm;
  int comms;
  int calls;
  int group;
} plan = {0, 1, BURST, 0};

static void create_up_to(int count) {
  for (; comm_count < count; comm_count++) {
    ncclUniqueId id = {0};
    memcpy(&id, &(int){comm_count + 1}, sizeof(int));
    ncclCommInitRank(&comms[comm_count], 2, id, 0);
  }
}

static void burst(int round) {
  for (int i = 0; !plan.group && i < plan.calls; i++) {
    ncclComm_t comm = comms[plan.first_comm + (round * plan.calls + i) % plan.comms];
    ncclAllReduce(data, data, 1, ncclFloat32, ncclSum, comm, NULL);
  }
  for (int i = 0; plan.group && i < plan.calls; i++) {
    if (i % plan.group == 0) ncclGroupStart();
    ncclSend(&data[i], 1, ncclFloat32, 1, comms[0], NULL);
    if ((i + 1) % plan.group == 0) ncclGroupEnd();
  }
  calls += plan.calls;
}

static double nanos(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A burst is over in the time that it takes to wake a thread, so nobody sleeps here. */
static void start_together(int round) {
  static _Atomic int arrivals;
  if (measurers == 1) return;
  arrivals++;
  while (arrivals < (round + 1) * measurers) {
  }
}

static void *measure(void *median) {
  double each[MOST_BURSTS];
  for (int round = 0; round < bursts; round++) {
    usleep(REST_MICROS * measurers);
    start_together(round);
    double began = nanos();
    burst(round);
    each[round] = (nanos() - began) / plan.calls;
  }
  qsort(each, (size_t)bursts, sizeof *each, ascending);
  *(double *)median = each[bursts / 2];
  return NULL;
}

static void many_communicators(void) {
  measure(&usual);
  create_up_to(8000);
  plan.comms = 8000;
  measure(&past);
}

static void too_many_communicators(void) {
  measure(&usual);
  create_up_to(MOST_COMMS + FURTHER_COMMS);
  plan.first_comm = MOST_COMMS;
  plan.comms = FURTHER_COMMS;
  measure(&past);
}

/* One is refused, and then one takes the place of another. */
static void freed_communicator(void) {
  create_up_to(MOST_COMMS + 1);
  ncclCommDestroy(comms[1]);
  create_up_to(MOST_COMMS + 2);
  plan.first_comm = MOST_COMMS + 1;
  measure(&past);
}

static void *hold_lane(void *held) {
  ncclAllReduce(data, data, 1, ncclFloat32, ncclSum, comms[0], NULL);
  calls++;
  pthread_barrier_wait(held);
  pause();
  return NULL;
}

static void *measure_on_own_core(void *median) {
  static _Atomic int taken;
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  int wanted = taken++ % CPU_COUNT(&allowed);
  for (int core = 0; core < CPU_SETSIZE; core++) {
    if (CPU_ISSET(core, &allowed) && wanted-- != 0) CPU_CLR(core, &allowed);
  }
  sched_setaffinity(0, sizeof allowed, &allowed);
  return measure(median);
}

/* Two further threads call at once. */
static void too_many_threads(void) {
  static pthread_barrier_t held;
  pthread_t threads[2];
  double medians[2];
  measure(&usual);
  pthread_barrier_init(&held, NULL, LANES + 1);
  for (int i = 0; i < LANES; i++) pthread_create(threads, NULL, hold_lane, &held);
  pthread_barrier_wait(&held);
  measurers = 2;
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, measure_on_own_core, &medians[i]);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  past = (medians[0] + medians[1]) / 2;
}

/* With no daemon, and more communicators than shelves. */
static void full_queue(void) {
  measure(&usual);
  create_up_to(100);
  plan.comms = 100;
  for (int round = 0; round < MOST_BURSTS; round++) burst(round);
  measure(&past);
}

static void large_group(void) {
  plan.calls = LARGE_GROUP;
  plan.group = 100;
  measure(&usual);
  plan.group = LARGE_GROUP;
  measure(&past);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*play)(void);
  } cases[] = {{"many-communicators", many_communicators},
               {"too-many-communicators", too_many_communicators},
               {"freed-communicator", freed_communicator},
               {"too-many-threads", too_many_threads},
               {"full-queue", full_queue},
               {"large-group", large_group}};
  bursts = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (bursts < 1 || bursts > MOST_BURSTS || strcmp(argv[1], cases[i].name) != 0) continue;
    create_up_to(1);
    cases[i].play();
    printf("usual=%.1f past=%.1f calls=%ld\n", usual, past, (long)calls);
    return 0;
  }
  fprintf(stderr, "Usage: limits CASE BURSTS\n");
  return 2;
}
