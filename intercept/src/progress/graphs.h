/*
 * The operations that were captured into each CUDA graph. A replay makes no NCCL call, so the
 * preload catches the graph's launch and looks them up here. The graph itself is never changed.
 */
#ifndef MT_PROGRESS_GRAPHS_H
#define MT_PROGRESS_GRAPHS_H

#include "core/operation.h"

/* If the operation's stream is being captured, notes it for that graph and returns true. */
MT_APART bool mt_graph_capture(struct mt_thread *thread, struct mt_operation *operation);

/* NCCL tells the plugin the peer of a captured send or receive only after the call. */
void mt_graph_learn_peer(uint64_t operation, int peer);

/* The driver frees the graph of a failed capture, and may use its address again. */
void mt_graph_capture_ended(bool succeeded);

/* Each handle is a graph's or an executable graph's. */
void mt_graph_include(const void *whole, const void *part);
void mt_graph_forget(const void *graph);

struct mt_replay {
  const void *graph;
  const void *stream;
  uint64_t ticks;
  size_t recorded;
  bool unfinished;
  uint64_t captured_group;   /* of the operation recorded last */
  uint64_t group;            /* what stands for that in this replay */
  struct mt_pending pending; /* not the thread's own, which may hold an open group */
};

/*
 * Before and after the driver launches a graph. Each communicator's first operation is recorded
 * before, in case the launch never returns; most others after, while the GPU is already at work.
 */
void mt_replay_begin(struct mt_thread *thread, struct mt_replay *replay, const void *graph,
                     const void *stream);
void mt_replay_end(struct mt_thread *thread, struct mt_replay *replay);

#endif
