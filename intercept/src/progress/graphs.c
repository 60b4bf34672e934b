#include "progress/graphs.h"

#include <stdlib.h>

#include "base/guard.h"
#include "base/spawn.h"
#include "core/settings.h"
#include "core/spans.h"
#include "progress/brackets.h"
#include "progress/launches.h"
#include "progress/streams.h"

enum { BUCKET_BITS = 10, FIRST_CAPACITY = 4, FEW = 4 };

struct captured {
  struct mt_operation operation;
  uint64_t comm_id; /* the slot may go to another communicator */
  bool counted;     /* NCCL does not report its replays */
};

struct graph {
  const void *handle;
  struct graph *next;
  struct captured *operations;
  size_t count;
  size_t capacity;
  size_t leading; /* so many hold the first operation of each communicator */
};

/* Never held during a call of the driver. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct graph *buckets[1 << BUCKET_BITS];
static _Thread_local const void *captured_last;

/* The child's communicators get ids of their own, so no entry matches them. */
MT_IN_FORKED_CHILD(unlock_graphs) {
  pthread_mutex_init(&mutex, NULL);
}

/* The link that points to the graph, or to NULL where it would go. */
static struct graph **link_to(const void *handle) {
  struct graph **link = &buckets[(uintptr_t)handle * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
  while (*link && (*link)->handle != handle) link = &(*link)->next;
  return link;
}

static void append(const void *handle, const struct captured *captured) {
  struct graph **link = link_to(handle);
  if (!*link) *link = calloc(1, sizeof **link);
  struct graph *graph = *link;
  if (!graph) return;
  graph->handle = handle;
  if (graph->count == graph->capacity) {
    size_t capacity = graph->capacity ? 2 * graph->capacity : FIRST_CAPACITY;
    struct captured *grown = realloc(graph->operations, capacity * sizeof *grown);
    if (!grown) return;
    graph->operations = grown;
    graph->capacity = capacity;
  }
  size_t same = 0;
  while (same < graph->leading && graph->operations[same].comm_id != captured->comm_id) same++;
  graph->operations[graph->count++] = *captured;
  if (same == graph->leading || graph->count <= FEW) graph->leading = graph->count;
}

/* NCCL reports the replays of plans that have work for its proxy thread. */
static bool nccl_reports_replays(const struct mt_comm *comm) {
  MT_GUARDED(&mt_comms_mutex);
  return comm->held_by_plugin &&
         (MT_LOAD(comm->nodes) != 1 || mt_settings.mask & 1 << MT_KERNEL_CH);
}

bool mt_graph_capture(struct mt_thread *thread, struct mt_operation *operation) {
  bool capturing;
  void *graph;
  if (mt_driver_capture(operation->stream, &capturing, &graph) || !capturing) return false;
  if (!graph) return true;
  struct captured captured = {*operation, mt_comm_id(operation->comm),
                              !nccl_reports_replays(operation->comm)};
  if (captured.counted) mt_operation_was_captured(thread, operation);
  captured.operation.flags = MT_FLAG_PRELOAD | MT_FLAG_REPLAY | (operation->flags & MT_FLAG_BCAST);
  captured_last = graph;
  MT_GUARDED(&mutex);
  append(graph, &captured);
  return true;
}

void mt_graph_learn_peer(uint64_t operation, int peer) {
  MT_GUARDED(&mutex);
  struct graph *graph = *link_to(captured_last);
  for (size_t i = graph ? graph->count : 0; i-- > 0;) {
    if (graph->operations[i].operation.id != operation) continue;
    graph->operations[i].operation.peer = peer;
    return;
  }
}

void mt_graph_include(const void *whole, const void *part) {
  MT_GUARDED(&mutex);
  const struct graph *from = whole == part ? NULL : *link_to(part);
  for (size_t i = 0; from && i < from->count; i++) append(whole, &from->operations[i]);
}

void mt_graph_forget(const void *graph) {
  MT_GUARDED(&mutex);
  struct graph **link = link_to(graph);
  struct graph *gone = *link;
  if (!gone) return;
  *link = gone->next;
  free(gone->operations);
  free(gone);
}

void mt_graph_capture_ended(bool succeeded) {
  if (!succeeded) mt_graph_forget(captured_last);
  captured_last = NULL;
}

static bool launch_is_captured(const void *graph, const void *stream) {
  bool capturing = false;
  void *whole;
  if (MT_LOAD(mt_open_captures)) mt_driver_capture(stream, &capturing, &whole);
  if (capturing && whole) mt_graph_include(whole, graph);
  return capturing;
}

static void record(struct mt_thread *thread, struct mt_replay *replay,
                   const struct captured *each) {
  struct mt_operation operation = each->operation;
  struct mt_comm *comm = operation.comm;
  if (mt_comm_id(comm) != each->comm_id) return;
  unsigned seat = mt_comm_seat(comm);
  operation.id = seat;
  if (each->counted && !(mt_kind_has_peer(operation.kind) && operation.peer == MT_UNKNOWN)) {
    if (operation.group != replay->captured_group)
      replay->group = operation.group ? mt_new_id(thread, seat) : 0;
    replay->captured_group = operation.group;
    operation.group = replay->group;
    operation.stream = replay->stream;
    operation.id = mt_new_id(thread, seat);
    MT_STORE(comm->progress.replays_counted, true);
    mt_operation_record(thread, &operation, replay->ticks, replay->ticks);
  }
  mt_pending_add(&replay->pending, comm, replay->stream, operation.id);
}

/* Returns whether operations are left. */
static bool record_some(struct mt_thread *thread, struct mt_replay *replay, bool all) {
  pthread_mutex_lock(&mutex);
  const struct graph *graph = *link_to(replay->graph);
  size_t end = !graph ? 0 : all ? graph->count : graph->leading;
  while (replay->recorded < end) record(thread, replay, &graph->operations[replay->recorded++]);
  bool left = graph && end < graph->count;
  pthread_mutex_unlock(&mutex);
  return left;
}

void mt_replay_begin(struct mt_thread *thread, struct mt_replay *replay, const void *graph,
                     const void *stream) {
  memset(replay, 0, offsetof(struct mt_replay, pending.parts));
  if (launch_is_captured(graph, stream)) return;
  replay->graph = graph;
  replay->stream = stream;
  replay->ticks = mt_ticks();
  replay->pending.flags = MT_OF_GRAPH;
  replay->unfinished = record_some(thread, replay, false);
  mt_pending_begin(thread, &replay->pending, replay->ticks);
}

void mt_replay_end(struct mt_thread *thread, struct mt_replay *replay) {
  if (replay->unfinished) record_some(thread, replay, true);
  mt_pending_end(thread, &replay->pending, true);
}
