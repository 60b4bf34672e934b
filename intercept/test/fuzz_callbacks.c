/* Calls the plugin in any order, from several threads, with any handles: fuzz-callbacks SEED STEPS.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "profiler_driver.h"

enum { THREADS = 10, POOL = 64 };

static const struct profiler_vtable *plugin;
static int version;
static long steps;
static _Atomic(void *) handles[POOL];
static _Atomic(void *) contexts[POOL / 8];
static _Thread_local uint64_t seed;

static uint64_t draw(uint64_t bound) {
  seed = seed * 6364136223846793005 + 1442695040888963407;
  return bound ? (seed >> 33) % bound : seed;
}

/* Mostly a value that the plugin gave out; else that with a bit flipped, NULL or noise. */
static void *pick(_Atomic(void *) *pool, size_t size) {
  uintptr_t bits = (uintptr_t)pool[draw(size)];
  uint64_t way = draw(16);
  if (way == 0) bits ^= 1ULL << draw(64);
  if (way == 1) bits = draw(2) ? draw(0) : 0;
  return (void *)bits;  // NOLINT(performance-no-int-to-ptr)
}

static const char *name(void) {
  static const char *const names[] = {"AllReduce", "Send", "Recv",    "AlltoAll", "Broadcast",
                                      "ncclInt8",  "RING", "Unknown", "",         NULL};
  return names[draw(sizeof names / sizeof *names)];
}

/* Numbers are noise. Strings are strings or NULL, which is as far as a plugin can check. */
static void name_strings(struct descriptor *event) {
  struct coll_identity *coll = version < 4 ? &event->coll_v3.id : &event->coll.id;
  struct coll_tuning *tuning = version < 4 ? &event->coll_v3.tuning : &event->coll.tuning;
  struct p2p_identity *p2p = version < 4 ? &event->p2p_v3.id : &event->p2p.id;
  if (version == 2) tuning = &event->coll_v2.tuning;
  if (event->type == EVENT_P2P) {
    *p2p = (struct p2p_identity){
        name(), NULL, name(), draw(4), draw(8) ? (int)draw(4) : (int)draw(0), 1};
  } else if (event->type == EVENT_COLL_API || event->type == EVENT_P2P_API) {
    event->coll_api.func = name();
    event->coll_api.datatype = name();
    *(event->type == EVENT_COLL_API ? &event->coll_api.captured : &event->p2p_api.captured) =
        draw(3) == 0;
  } else if (event->type == EVENT_GROUP_API) {
    event->group_api.captured = draw(3) == 0;
  } else {
    coll->func = name();
    coll->datatype = name();
    tuning->algo = name();
    tuning->proto = name();
  }
}

static void start(void) {
  struct descriptor event;
  for (size_t at = 0; at < sizeof event; at += 8)
    memcpy((char *)&event + at, &(uint64_t){draw(0)}, 8);
  event.type = 1ULL << draw(version < 5 ? 8 : 16);
  event.parent = pick(handles, POOL);
  event.rank = (int)draw(4);
  name_strings(&event);
  void *handle = &handle;
  plugin->start(pick(contexts, POOL / 8), &handle, &event);
  require(handle != &handle, "start writes the handle");
  handles[draw(POOL)] = handle;
}

static void init(void) {
  void *context = NULL;
  int mask;
  int size = (int)draw(6) - 1;
  int rank = (int)draw(6) - 1;
  int result;
  if (version < 4) {
    result = plugin->init_v2(&context, &mask);
  } else if (version == 4) {
    result = plugin->init_v4(&context, &mask, name(), draw(8), 1, size, rank, NULL);
  } else {
    result = plugin->init_v5(&context, draw(8), &mask, name(), 1, size, rank, NULL);
  }
  require(result == 0 && context, "init gives a context");
  plugin->finalize(atomic_exchange(&contexts[draw(POOL / 8)], context));
}

static void *run(void *first_seed) {
  seed = *(uint64_t *)first_seed;
  for (long step = 0; step < steps; step++) {
    uint64_t action = step ? draw(1000) : 0;
    if (action < 2) {
      init();
    } else if (action < 3) {
      plugin->finalize(pick(contexts, POOL / 8));
    } else if (action < 600) {
      start();
    } else if (action < 800) {
      plugin->stop(pick(handles, POOL));
    } else {
      plugin->state(pick(handles, POOL), (int)draw(40) - 2,
                    draw(4) ? &(struct state_args){draw(0), 0} : NULL);
    }
  }
  return NULL;
}

int main(int argc, char **argv) {
  require(argc == 3, "usage: fuzz-callbacks SEED STEPS");
  uint64_t first = strtoull(argv[1], NULL, 10);
  steps = strtol(argv[2], NULL, 10);
  version = 2 + (int)(first % 5);
  plugin = interface(open_plugin(), version);
  pthread_t threads[THREADS];
  uint64_t seeds[THREADS];
  for (int i = 0; i < THREADS; i++) {
    seeds[i] = first * THREADS + (uint64_t)i;
    pthread_create(&threads[i], NULL, run, &seeds[i]);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  return 0;
}
