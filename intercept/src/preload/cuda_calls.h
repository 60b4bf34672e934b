/* What is done around each intercepted function of the CUDA driver. */
#ifndef MT_PRELOAD_CUDA_CALLS_H
#define MT_PRELOAD_CUDA_CALLS_H

#include "base/base.h"

/*
 * They all take at most six pointers or integers, which travel in registers, so one type serves
 * for every function and every version of it.
 */
#define MT_CUDA_PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f
typedef int mt_cuda_function(MT_CUDA_PARAMETERS);

struct mt_cuda_call {
  mt_cuda_function *real;
  bool per_thread; /* a NULL stream is the thread's own, and not the legacy one */
  void *arguments[6];
};

MT_INLINE int mt_cuda_forward(const struct mt_cuda_call *call) {
  void *const *a = call->arguments;
  return call->real(a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* Each forwards the call and returns its result. */
typedef int mt_cuda_handler(const struct mt_cuda_call *call);
mt_cuda_handler mt_cuda_launch_graph, mt_cuda_copy_graph, mt_cuda_update_graph,
    mt_cuda_add_child_graph, mt_cuda_destroy_graph, mt_cuda_begin_capture, mt_cuda_end_capture,
    mt_cuda_create_stream, mt_cuda_destroy_stream, mt_cuda_destroy_context, mt_cuda_release_context;

#endif
