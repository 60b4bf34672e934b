#include "profiler.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util.h"

enum {
  OLDEST_VERSION = 2,
  BELOW_TASKS = EVENT_PROXY_OP | EVENT_PROXY_STEP | EVENT_KERNEL_CH | EVENT_NET_PLUGIN,
  API_EVENTS = EVENT_GROUP_API | EVENT_COLL_API | EVENT_P2P_API | EVENT_KERNEL_LAUNCH
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *library;
static const struct profiler_vtable *plugin;
static int version;
static bool hides_hash;  // NCCL's adapter from version 4 down to 3 and 2 drops the commHash
static int users;
static bool failed;  // NCCL never tries twice
static int event_mask;
static _Atomic int overriding_mask = -1;

int profiler_newest_version(void) {
  return (int)env_integer("NCCL_SIM_PROFILER_VERSION", 5, OLDEST_VERSION, 7);
}

static void *open_library(void) {
  const int flags = RTLD_NOW | RTLD_LOCAL;
  const char *name = getenv("NCCL_PROFILER_PLUGIN");
  if (!name || !*name) return dlopen("libnccl-profiler.so", flags);
  if (strcasecmp(name, "none") == 0) return NULL;
  if (strncasecmp(name, "STATIC_PLUGIN", strlen(name)) == 0) return dlopen(NULL, flags);
  void *opened = dlopen(name, flags);
  if (opened || strchr(name, '/')) return opened;
  char decorated[300];
  snprintf(decorated, sizeof decorated, "libnccl-profiler-%s.so", name);
  return dlopen(decorated, flags);
}

static void unload(void) {
  if (library) dlclose(library);
  library = NULL;
  plugin = NULL;
}

static bool load(void) {
  int newest = profiler_newest_version();
  library = env_integer("NCCL_SIM_PLUGIN", 1, 0, 1) ? open_library() : NULL;
  for (version = newest; library && version >= OLDEST_VERSION; version--) {
    char symbol[32];
    snprintf(symbol, sizeof symbol, "ncclProfiler_v%d", version);
    plugin = dlsym(library, symbol);
    hides_hash = newest >= 4;
    if (plugin) return true;
  }
  unload();
  return false;
}

__attribute__((format(printf, 5, 6))) static void log_line(int level, unsigned long flags,
                                                           const char *file, int line,
                                                           const char *format, ...) {
  (void)flags;
  if (!getenv("NCCL_DEBUG")) return;
  char message[1024];
  va_list args;
  va_start(args, format);
  vsnprintf(message, sizeof message, format, args);
  va_end(args);
  fprintf(stderr, "%s:%d NCCL %s %s\n", file, line, level == 2 ? "WARN" : "INFO", message);
}

void profiler_open(struct profiler_context *context, uint64_t hash, int nodes, int ranks,
                   int rank) {
  pthread_mutex_lock(&lock);
  if (!plugin && !failed) failed = !load();
  bool open = plugin && !failed;
  *context = (struct profiler_context){.hash = hash, .open = open};
  if (open) users++;
  pthread_mutex_unlock(&lock);
  if (!open) return;
  void **out = &context->plugin_context;
  if (version >= 5) {
    plugin->init_v5(out, hash, &event_mask, NULL, nodes, ranks, rank, log_line);
  } else if (version == 4) {
    plugin->init_v4(out, &event_mask, NULL, hash, nodes, ranks, rank, log_line);
  } else {
    plugin->init_v2(out, &event_mask);
  }
  if (overriding_mask >= 0) profiler_override_mask(overriding_mask);
}

void profiler_close(struct profiler_context *context) {
  if (!context->open) return;
  if (context->plugin_context) plugin->finalize(context->plugin_context);
  context->open = false;
  pthread_mutex_lock(&lock);
  if (--users == 0) unload();
  pthread_mutex_unlock(&lock);
}

int profiler_mask(void) {
  return __atomic_load_n(&event_mask, __ATOMIC_RELAXED);
}

void profiler_override_mask(int mask) {
  overriding_mask = mask;
  __atomic_store_n(&event_mask, mask, __ATOMIC_RELAXED);
}

static int enabling_bits(uint64_t type) {
  switch (type) {
    case EVENT_GROUP_API:
      return API_EVENTS | EVENT_GROUP | EVENT_COLL | EVENT_P2P | BELOW_TASKS;
    case EVENT_GROUP:
      return EVENT_GROUP | EVENT_COLL | EVENT_P2P | BELOW_TASKS;
    case EVENT_COLL_API:
      return EVENT_COLL_API | EVENT_COLL | BELOW_TASKS;
    case EVENT_P2P_API:
      return EVENT_P2P_API | EVENT_P2P | BELOW_TASKS;
    case EVENT_COLL:
      return EVENT_COLL | BELOW_TASKS;
    case EVENT_P2P:
      return EVENT_P2P | BELOW_TASKS;
    case EVENT_PROXY_OP:
      return EVENT_PROXY_OP | EVENT_PROXY_STEP | EVENT_NET_PLUGIN;
    case EVENT_PROXY_STEP:
      return EVENT_PROXY_STEP | EVENT_NET_PLUGIN;
    default:
      return (int)type;
  }
}

bool profiler_delivers(int mask, uint64_t type) {
  if (!(mask & enabling_bits(type))) return false;
  int unknown = version >= 5 ? 0 : API_EVENTS;
  if (version == 2) unknown |= EVENT_KERNEL_CH | EVENT_NET_PLUGIN;
  return !(type & (uint64_t)unknown) && (mask & ~unknown & enabling_bits(type));
}

static void downgrade_coll(struct descriptor *old, const struct descriptor *event,
                           struct comm_identity comm) {
  old->parent = event->coll.group;
  old->coll.group = NULL;
  if (version == 3) {
    old->coll_v3.comm = comm;
    old->coll_v3.id = event->coll.id;
    old->coll_v3.tuning = event->coll.tuning;
  } else if (version == 2) {
    old->coll_v2.comm = comm;
    old->coll_v2.id = event->coll.id;
    old->coll_v2.traffic_bytes = 0;
    old->coll_v2.tuning = event->coll.tuning;
  }
}

static void downgrade_p2p(struct descriptor *old, const struct descriptor *event,
                          struct comm_identity comm) {
  old->parent = event->p2p.group;
  old->p2p.group = NULL;
  if (version <= 3) {
    old->p2p_v3.comm = comm;
    old->p2p_v3.id = event->p2p.id;
    old->p2p_v3.id.channels = 0;
  }
}

static struct descriptor downgrade(const struct descriptor *event, uint64_t hash) {
  struct descriptor old = *event;
  struct comm_identity comm = {NULL, hides_hash ? 0 : hash};
  if (event->type == EVENT_COLL) downgrade_coll(&old, event, comm);
  if (event->type == EVENT_P2P) downgrade_p2p(&old, event, comm);
  if (event->type == EVENT_KERNEL_CH && version <= 3) old.kernel_ch.timer = 0;
  // These bytes are padding here, so a plugin that reads them as part of the type must fail.
  old.type |= UINT64_C(0xa5a5a5a5a5a5a500);
  return old;
}

void *profiler_start(const struct profiler_context *context, int mask, struct descriptor *event) {
  if (!context->open || !profiler_delivers(mask, event->type)) return NULL;
  void *handle = NULL;
  if (version >= 5) {
    plugin->start(context->plugin_context, &handle, event);
  } else {
    struct descriptor old = downgrade(event, context->hash);
    plugin->start(context->plugin_context, &handle, &old);
  }
  return handle;
}

void profiler_state(void *handle, int state, uint64_t value) {
  if (!handle || (version <= 3 && state >= STATE_PROXY_OP_IN_PROGRESS)) return;
  bool of_step = state >= STATE_SEND_GPU_WAIT && state <= STATE_RECV_GPU_WAIT;
  bool bare = state >= STATE_GROUP_START_API_STOP || (version <= 3 && of_step);
  struct state_args args = {.value = value};
  plugin->state(handle, state, bare ? NULL : &args);
}

void profiler_stop(void *handle) {
  if (handle) plugin->stop(handle);
}
