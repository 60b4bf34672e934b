/*
 * What an annotation costs, off and on, beside the time that tracing adds to an NCCL call.
 * annotations.sh runs it.
 */
#include <megatrace.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "nccl_api.h"

enum { ROUNDS = 41, CALLS = 1000 };

static megatrace_tracer tracer;
static megatrace_record on;
static megatrace_record off;
static char long_text[MEGATRACE_TEXT_LIMIT + 1];
static ncclComm_t comm;
static __typeof__(ncclAllReduce) *untraced_all_reduce;

/* Makes the compiler read the records again, as it must after any real work. */
#define FORGET() __asm__ volatile("" : : "r"(&on), "r"(&off) : "memory")
#define CASE(name, ...)               \
  static void name(void) {            \
    for (int i = 0; i < CALLS; i++) { \
      __VA_ARGS__;                    \
      FORGET();                       \
    }                                 \
  }

static void open_and_end_record(void) {
  megatrace_record record = megatrace_record_begin(&tracer, "step");
  megatrace_record_end(&record);
}

CASE(empty_loop, (void)0)
CASE(untraced, untraced_all_reduce(NULL, NULL, 0, 0, 0, comm, NULL))
CASE(traced, ncclAllReduce(NULL, NULL, 0, 0, 0, comm, NULL))
CASE(point_off, megatrace_point(&off, "batch ready", i, MEGATRACE_NO_PEER))
CASE(point_on, megatrace_point(&on, "batch ready", i, MEGATRACE_NO_PEER))
CASE(interval_on, megatrace_interval_begin(&on, "dataloader", i, MEGATRACE_NO_PEER);
     megatrace_interval_end(&on, "dataloader", i))
CASE(record_on, open_and_end_record())
CASE(number_on, megatrace_meta_int(on.mark, "n", i))
CASE(long_text_on, megatrace_meta(on.mark, "text", long_text))

static struct measurement {
  const char *label;
  void (*run)(void);
  int calls;
  double nanos[ROUNDS];
} cases[] = {
    {"an empty loop", empty_loop, 1, {0}},
    {"an NCCL call", untraced, 1, {0}},
    {"a traced NCCL call", traced, 1, {0}},
    {"off: a point", point_off, 1, {0}},
    {"on: a point", point_on, 1, {0}},
    {"on: an interval's begin or end", interval_on, 2, {0}},
    {"on: a record's begin or end", record_on, 2, {0}},
    {"on: a number as metadata", number_on, 1, {0}},
    {"on: 1 KiB of metadata", long_text_on, 1, {0}},
};
enum { EMPTY, UNTRACED, TRACED, FIRST_ANNOTATION, CASES = sizeof cases / sizeof *cases };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int ascending(const void *left, const void *right) {
  double difference = *(const double *)left - *(const double *)right;
  return (difference > 0) - (difference < 0);
}

static double median(struct measurement *measurement) {
  qsort(measurement->nanos, ROUNDS, sizeof *measurement->nanos, ascending);
  return measurement->nanos[ROUNDS / 2];
}

int main(void) {
  ncclUniqueId id;
  void *nccl = dlopen("libnccl.so.2", RTLD_LAZY);
  void *direct = nccl ? dlsym(nccl, "ncclAllReduce") : NULL;
  memcpy((void *)&untraced_all_reduce, (void *)&direct, sizeof direct);
  if (!megatrace_enabled() || !direct || ncclGetUniqueId(&id) ||
      ncclCommInitRank(&comm, 1, id, 0)) {
    (void)fputs("run this through annotations.sh\n", stderr);
    return 2;
  }
  memset(long_text, 'x', MEGATRACE_TEXT_LIMIT);
  tracer = megatrace_tracer_begin("bench");
  on = megatrace_record_begin(&tracer, "bench");
  for (int round = 0; round < ROUNDS; round++) {
    for (int i = 0; i < CASES; i++) {
      double start = now();
      cases[i].run();
      cases[i].nanos[round] = (now() - start) / CALLS;
    }
  }
  double tracing = median(&cases[TRACED]) - median(&cases[UNTRACED]);
  printf("%-32s %7.1f ns\n", "tracing adds to an NCCL call", tracing);
  for (int i = FIRST_ANNOTATION; i < CASES; i++) {
    double nanos = (median(&cases[i]) - median(&cases[EMPTY])) / cases[i].calls;
    printf("%-32s %7.1f ns %6.2f times that\n", cases[i].label, nanos, nanos / tracing);
  }
  return 0;
}
