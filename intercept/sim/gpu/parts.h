// What the parts of the simulated GPU share.
#ifndef SIM_GPU_PARTS_H
#define SIM_GPU_PARTS_H

#include <pthread.h>

#include "gpu_sim.h"

struct work_list {
  struct gpu_work *first;
  struct gpu_work *last;
};

static inline void work_append(struct work_list *list, struct gpu_work *work) {
  work->next = NULL;
  *(list->first ? &list->last->next : &list->first) = work;
  list->last = work;
}

struct gpu_stream {
  struct gpu_stream *next;
  struct gpu_context *context;
  CUstream handle;
  _Atomic bool destroyed;
  _Atomic bool abandoned;  // its context was destroyed, so what is left of its work never runs
  struct gpu_graph *_Atomic capture;
  pthread_mutex_t lock;
  pthread_cond_t work;
  pthread_cond_t progress;
  struct work_list queue;
  _Atomic uint64_t submitted;
  _Atomic uint64_t finished;
};

// Of every context, the destroyed ones included.
struct gpu_stream *all_streams(void);

void graph_add(struct gpu_graph *graph, struct gpu_work *work);

#endif
