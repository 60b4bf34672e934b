// A profiler plugin that prints every callback, for all interface versions.
//
// It reads descriptors by byte offset, so it shares no declaration with the code under test.
// TEST_PLUGIN_MASK is its event mask.
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define FIELD(type, offset) (*(type const *)(event + (offset)))

static _Atomic int version;
static _Atomic uintptr_t last_id;

__attribute__((format(printf, 1, 2))) static void print(const char *format, ...) {
  char text[400];
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const char *rank = getenv("RANK");
  dprintf(STDOUT_FILENO, "%ld.%09ld r%s %s %s\n", now.tv_sec, now.tv_nsec, rank ? rank : "0",
          gettid() == getpid() ? "main" : "other", text);
}

__attribute__((destructor)) static void unloaded(void) {
  print("unloaded");
}

static int init(int interface, void **context, int *mask, uint64_t hash, int ranks, int rank) {
  const char *wanted = getenv("TEST_PLUGIN_MASK");
  __atomic_store_n(mask, wanted ? atoi(wanted) : 4095, __ATOMIC_RELAXED);
  version = interface;
  *context = (void *)++last_id;
  print("init v%d commId=0x%016" PRIx64 " nranks=%d rank=%d", interface, hash, ranks, rank);
  return 0;
}

static void print_task(const char *event, int type, uintptr_t id, uintptr_t parent) {
  int shift = version <= 3 ? 16 : 0;
  if (type == 4) {
    print("start P2p id=%zu parent=%zu func=%s count=%zu dtype=%s peer=%d", id, parent,
          FIELD(char *, 24 + shift), FIELD(size_t, 48 + shift), FIELD(char *, 40 + shift),
          FIELD(int, 56 + shift));
    return;
  }
  int tuning = version == 2 ? 24 : shift;
  print("start Coll id=%zu parent=%zu func=%s seq=%" PRIu64
        " count=%zu dtype=%s root=%d "
        "nChannels=%d nWarps=%d algo=%s proto=%s",
        id, parent, FIELD(char *, 32 + shift), FIELD(uint64_t, 24 + shift),
        FIELD(size_t, 56 + shift), FIELD(char *, 72 + shift), FIELD(int, 64 + shift),
        FIELD(uint8_t, 80 + tuning), FIELD(uint8_t, 81 + tuning), FIELD(char *, 88 + tuning),
        FIELD(char *, 96 + tuning));
}

static int start(void *context, void **handle, const char *event) {
  static const char *const names[] = {"Group",     "Coll",      "P2p",      "ProxyOp",
                                      "ProxyStep", "ProxyCtrl", "KernelCh", "NetPlugin",
                                      "GroupApi",  "CollApi",   "P2pApi",   "KernelLaunch"};
  (void)context;
  int type = version >= 5 ? (int)FIELD(uint64_t, 0) : FIELD(uint8_t, 0);
  uintptr_t id = ++last_id, parent = FIELD(uintptr_t, 8);
  *handle = (void *)id;
  if (type == 2 || type == 4) {
    print_task(event, type, id, parent);
  } else if (type == 64 && version >= 4) {
    print("start KernelCh id=%zu parent=%zu pTimer=%" PRIu64, id, parent, FIELD(uint64_t, 32));
  } else {
    print("start %s id=%zu parent=%zu", names[__builtin_ctz((unsigned)type)], id, parent);
  }
  return 0;
}

static int stop(void *handle) {
  print("stop id=%zu", (size_t)handle);
  return 0;
}

static int state(void *handle, int number, const uint64_t *args) {
  print("state id=%zu state=%d value=%" PRIu64, (size_t)handle, number, args ? *args : 0);
  return 0;
}

static int finalize(void *context) {
  print("finalize ctx=%zu", (size_t)context);
  return 0;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int init_v2(void **context, int *mask) {
  return init(2, context, mask, 0, 0, 0);
}

static int init_v3(void **context, int *mask) {
  return init(3, context, mask, 0, 0, 0);
}

static int init_v4(void **context, int *mask, const char *name, uint64_t hash, int nodes, int ranks,
                   int rank) {
  return init(4, context, mask, hash, ranks, rank);
}

static int init_v5(void **context, uint64_t hash, int *mask, const char *name, int nodes, int ranks,
                   int rank) {
  return init(5, context, mask, hash, ranks, rank);
}

// There is no version 6, so that the fall back to an older one is tested.
EXPORT const void *ncclProfiler_v2[] = {"test", init_v2, start, stop, state, finalize};
EXPORT const void *ncclProfiler_v3[] = {"test", init_v3, start, stop, state, finalize};
EXPORT const void *ncclProfiler_v4[] = {"test", init_v4, start, stop, state, finalize};
EXPORT const void *ncclProfiler_v5[] = {"test", init_v5, start, stop, state, finalize};
