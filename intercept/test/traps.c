/* What real NCCL does to a plugin and the stand-in does not: traps NAME. PluginTrapsIT reads the
 * result. */
#include <string.h>
#include <unistd.h>

#include "profiler_driver.h"

enum { EVENT_CE_COLL = 4096, EVENT_CE_SYNC = 8192, EVENT_CE_BATCH = 16384, MANY = 200000 };

static void *library;
static const struct profiler_vtable *plugin;
static void *context;
static int mask;

static void *init(uint64_t hash, const char *name) {
  void *made = NULL;
  require(plugin->init_v5(&made, hash, &mask, name, 2, 2, 0, NULL) == 0 && made,
          "init gives a context");
  return made;
}

static void *start_in(void *owner, struct descriptor event) {
  void *handle = &handle;
  plugin->start(owner, &handle, &event);
  require(handle != &handle, "start writes the handle");
  return handle;
}

static void *start(struct descriptor event) {
  return start_in(context, event);
}

static void *call(const char *function, size_t count, const char *type, bool captured) {
  void *group = start((struct descriptor){EVENT_GROUP_API, .group_api = {captured, 1}});
  void *api = start((struct descriptor){EVENT_COLL_API, group,
                                        .coll_api = {function, count, type, 0, NULL, captured}});
  plugin->stop(api);
  plugin->stop(group);
  return api;
}

static void *launch(void *api, const char *function, size_t count, const char *type) {
  void *coll = start((struct descriptor){
      EVENT_COLL, api, .coll = {{0, function, NULL, NULL, count, 0, type}, {1, 8, "RING", "LL"}}});
  plugin->stop(coll);
  return coll;
}

static void *all_reduce(size_t count) {
  return launch(call("AllReduce", count, "ncclFloat32", false), "AllReduce", count, "ncclFloat32");
}

static void *kernel(void *coll, uint8_t channel) {
  return start((struct descriptor){EVENT_KERNEL_CH, coll, .kernel_ch = {channel, 1000}});
}

static void finish(void *channel) {
  plugin->state(channel, STATE_KERNEL_CH_STOP, &(struct state_args){2000, 0});
  plugin->stop(channel);
}

/* One kernel event comes 100 operations late, and one so late that any table has been reused. */
static void late_children(void) {
  void *first = all_reduce(1);
  void *second = all_reduce(2);
  for (int i = 0; i < 100; i++) all_reduce(3);
  finish(kernel(first, 1));
  for (int i = 0; i < 40000; i++) all_reduce(3);
  finish(kernel(second, 2));
}

static void stale_stops(void) {
  void *api = call("AllReduce", 1, "ncclFloat32", false);
  void *old = kernel(launch(api, "AllReduce", 1, "ncclFloat32"), 0);
  finish(old);
  kernel(all_reduce(2), 0);
  finish(old);
  plugin->stop(api);
  plugin->state(old, STATE_KERNEL_CH_STOP, NULL);
}

/* Under PXN: pointers that would fault, and a process with our pid in another container. */
static void foreign_proxy(void) {
  void *own = all_reduce(1);
  void *wild = (void *)0x10;
  const struct {
    void *context;
    void *parent;
    int pid;
  } cases[] = {{wild, wild, 1}, {wild, own, getpid()}, {context, own, 1}, {context, own, getpid()}};
  for (int i = 0; i < 4; i++) {
    void *op = start_in(cases[i].context,
                        (struct descriptor){EVENT_PROXY_OP, cases[i].parent,
                                            .proxy_op = {cases[i].pid, (uint8_t)i, 1, 4, 512, 1}});
    plugin->stop(
        start_in(cases[i].context, (struct descriptor){EVENT_PROXY_STEP, op, .proxy_step = {i}}));
    plugin->stop(op);
  }
  plugin->stop(wild);
  plugin->finalize(wild);
}

static long resident_kib(void) {
  char line[128];
  long kib = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (status && fgets(line, sizeof line, status)) {
    if (strncmp(line, "RssAnon:", 8) == 0) kib = strtol(line + 8, NULL, 10);
  }
  if (status) fclose(status);
  return kib;
}

/* Prints the memory after each of two equal stretches of spans that never stop. */
static void never_stopped(void) {
  for (int stretch = 0; stretch < 2; stretch++) {
    for (int i = 0; i < MANY; i++) kernel(all_reduce(1), 0);
    printf("%ld\n", resident_kib());
  }
}

static void reload(void) {
  void *coll = all_reduce(1);
  void *old = context;
  plugin->finalize(old);
  dlclose(library);
  plugin = interface(open_plugin(), 6);
  context = init(0x2222, NULL);
  finish(start_in(old, (struct descriptor){EVENT_KERNEL_CH, coll, .kernel_ch = {0, 1000}}));
  plugin->finalize(old);
  all_reduce(2);
}

static void fields(void) {
  char name[] = "tensor \"parallel\"";
  context = init(0x3333, name);
  memset(name, 'x', sizeof name - 1);
  launch(call("AllGather", 10, "ncclFloat32", false), "AllGather", 40, "ncclInt8");
  launch(call("AllReduce", 7, "Unknown", false), "AllReduce", 7, "Unknown");
  call("Broadcast", 5, "ncclBfloat16", false); /* from 2.29.2 no Coll follows */
  kernel(NULL, 3);
}

static void graphs(void) {
  void *group = start((struct descriptor){EVENT_GROUP_API, .group_api = {true, 1}});
  void *api = start((struct descriptor){
      EVENT_COLL_API, group, .coll_api = {"AllGather", 10, "ncclFloat32", 0, NULL, true}});
  plugin->stop(api);
  launch(api, "AllGather", 40, "ncclInt8"); /* reported at its capture */
  plugin->stop(group);
  for (int i = 0; i < 40000; i++) all_reduce(3);
  for (int i = 0; i < 2; i++) launch(api, "AllGather", 40, "ncclInt8");
}

/* The stand-in's descriptor has no names for these, so they are written at their offsets. */
static void *start_raw(uint64_t type, void *parent, const uint64_t *words, size_t count) {
  struct descriptor event = {type, parent, .rank = 0};
  memcpy((char *)&event + 24, words, count * sizeof *words);
  return start(event);
}

static void other_types(void) {
  void *api = call("AlltoAll", 64, "ncclInt32", false);
  const uint64_t ce[] = {9, (uintptr_t) "AlltoAll",  0, 0,           64,
                         0, (uintptr_t) "ncclInt32", 0, 11ULL << 32, 12};
  void *coll = start_raw(EVENT_CE_COLL, api, ce, 10);
  start_raw(EVENT_CE_SYNC, coll, (uint64_t[]){2ULL << 32 | 1}, 1);
  start_raw(EVENT_CE_BATCH, coll, (uint64_t[]){13, 14, 1}, 3);
  start_raw(EVENT_NET_PLUGIN, NULL, (uint64_t[]){15, 0x10}, 2);
  start_raw(EVENT_KERNEL_LAUNCH, NULL, (uint64_t[]){16}, 1);
  void *phase = start((struct descriptor){.type = EVENT_PROXY_CTRL});
  plugin->state(phase, STATE_CTRL_APPEND_END, &(struct state_args){0xdead00000011, 0});
  require(!start((struct descriptor){.type = 1 << 20}), "an unknown type gets no handle");
}

static void many_ranks(void) {
  void *ranks[66];
  for (int rank = 0; rank < 66; rank++) {
    require(plugin->init_v5(&ranks[rank], 0x7777, &mask, NULL, 1, 66, rank, NULL) == 0,
            "init succeeds");
  }
  for (int rank = 0; rank < 66; rank++) {
    context = ranks[rank];
    all_reduce(100 + (size_t)rank);
  }
}

static void many_communicators(void) {
  for (uint64_t hash = 0x10000; hash < 0x10000 + 8200; hash++) {
    require(plugin->init_v5(&context, hash, &mask, NULL, 1, 2, 0, NULL) == 0, "init succeeds");
  }
  all_reduce(5);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*play)(void);
  } traps[] = {{"late-children", late_children},
               {"stale-stops", stale_stops},
               {"foreign-proxy", foreign_proxy},
               {"never-stopped", never_stopped},
               {"reload", reload},
               {"fields", fields},
               {"graphs", graphs},
               {"other-types", other_types},
               {"many-ranks", many_ranks},
               {"many-communicators", many_communicators}};
  library = open_plugin();
  plugin = interface(library, 6);
  context = init(0x1111, NULL);
  printf("mask %d\n", mask);
  for (size_t i = 0; i < sizeof traps / sizeof *traps; i++) {
    if (argc < 2 || strcmp(argv[1], traps[i].name) == 0) traps[i].play();
  }
  return 0;
}
